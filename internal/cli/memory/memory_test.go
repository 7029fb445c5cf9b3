package memory_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/cli/memory"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

var check = gatetest.Check

// A desk runs commands against a gate whose answers a test can alter.
type desk struct {
	*gatetest.Gate
	t *testing.T
	// alter, if set, edits the body of each answer.
	alter func(path string, body []byte) []byte

	mu    sync.Mutex
	asked []string
	notes string
}

func start(t *testing.T) *desk {
	t.Setenv("COUNTERSIGN_STATE", t.TempDir())
	return &desk{Gate: gatetest.StartPayables(t), t: t}
}

func (d *desk) RoundTrip(r *http.Request) (*http.Response, error) {
	d.mu.Lock()
	d.asked = append(d.asked, r.URL.Path)
	d.mu.Unlock()
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || d.alter == nil {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	altered := httptest.NewRecorder()
	altered.WriteHeader(response.StatusCode)
	altered.Body.Write(d.alter(r.URL.Path, body))
	return altered.Result(), err
}

// as returns the client of one command. Every gate of a test has the same URL in its memory.
func (d *desk) as(key string) *client.Client {
	c := d.As(key)
	c.Transport, c.Memory = d, &memory.Gate{URL: "http://localhost:8470", Kinds: app.Kinds, Note: func(format string, args ...any) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.notes += fmt.Sprintf(format+"\n", args...)
	}}
	return c
}

func (d *desk) command(key string) error {
	_, err := d.as(key).Tools(d.t.Context())
	return err
}

// wantRefused returns the refusal's text.
func (d *desk) wantRefused(err error, words string) string {
	d.t.Helper()
	if !errors.Is(err, memory.ErrContradiction) || !strings.Contains(err.Error(), words) {
		d.t.Fatalf("got %v; want a contradiction: %s", err, words)
	}
	return err.Error()
}

func (d *desk) wantNoted(words string) {
	d.t.Helper()
	if !strings.Contains(d.notes, words) {
		d.t.Fatalf("the notes are %q; want %q", d.notes, words)
	}
	d.notes = ""
}

func (d *desk) held() []client.Detail {
	details, err := d.As("alice").Details(d.t.Context(), []string{d.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A")).ID})
	check(d.t, err)
	return details
}

// showing has the gate give this head of its log.
func (d *desk) showing(log *client.Log) {
	d.alter = func(path string, body []byte) []byte {
		if path == "/v1/log" {
			body, _ = json.Marshal(log)
		}
		return body
	}
}

func (d *desk) head() *client.Log {
	log, err := d.As("alice").Log(d.t.Context())
	check(d.t, err)
	return log
}

func newSigner(t *testing.T, name string, seed []byte) (note.Signer, string) {
	signer, key, err := audit.NewSigner(name, ed25519.NewKeyFromSeed(seed))
	check(t, err)
	return signer, key
}

func resigned(t *testing.T, checkpoint string, signer note.Signer) string {
	lines := strings.SplitAfter(checkpoint, "\n")
	signed, err := note.Sign(&note.Note{Text: signer.Name() + "\n" + lines[1] + lines[2]}, signer)
	check(t, err)
	return string(signed)
}

// takeKey has the gate sign its checkpoints with a new key of this name, whatever its log says.
func (d *desk) takeKey(name string) string {
	signer, key := newSigner(d.t, name, bytes.Repeat([]byte{7}, ed25519.SeedSize))
	d.alter = func(_ string, body []byte) []byte {
		body = regexp.MustCompile(`"key":"test.example[^"]*"`).ReplaceAllLiteral(body, fmt.Appendf(nil, `"key":%q`, key))
		return regexp.MustCompile(`"checkpoint":"[^"]*"`).ReplaceAllFunc(body, func(member []byte) []byte {
			return fmt.Appendf(nil, `"checkpoint":%q`, resigned(d.t, strings.ReplaceAll(string(member), `\n`, "\n"), signer))
		})
	}
	return key
}

func TestAGrowingLogCostsOneRequestAndCommandsTakeTurns(t *testing.T) {
	d := start(t)
	c := d.as("nightly")
	for range 2 {
		_, err := c.Tools(t.Context())
		check(t, err)
	}
	if got := strings.Join(d.asked, " "); got != "/v1/challenge /v1/sessions /v1/log /v1/tools /v1/tools" {
		t.Errorf("it asked for %s", got)
	}
	var commands sync.WaitGroup
	for range 8 {
		commands.Go(func() {
			for range 4 {
				if _, err := d.as("nightly").StartTask(t.Context(), client.TaskRequest{Role: "reader"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	if commands.Wait(); d.notes != "" {
		t.Errorf("it noted %s", d.notes)
	}
}

func TestARollbackStopsAllButAFreeze(t *testing.T) {
	d := start(t)
	details := d.held()
	unsigned := d.head()
	_, err := d.as("alice").Sign(t.Context(), details)
	check(t, err)

	d.showing(unsigned)
	refusal := d.wantRefused(d.command("nightly"), "rolled back")
	kept, err := os.ReadFile(regexp.MustCompile(`\S+\.checkpoint`).FindString(refusal))
	check(t, err)
	if head, err := audit.Open(kept, d.LogKey); err != nil || head.Size <= unsigned.Size {
		t.Errorf("the kept checkpoint is %s: %v", kept, err)
	}
	check(t, memory.Expect(d.LogKey))
	d.wantRefused(d.command("alice"), "rolled back")
	frozen, err := d.as("alice").Call(t.Context(), "gate.freeze", []byte(`{}`))
	check(t, err)
	gatetest.Want(t, frozen, "succeeded")

	check(t, os.Remove(regexp.MustCompile(`delete (\S+)`).FindStringSubmatch(refusal)[1]))
	check(t, d.command("alice"))
}

func TestAForkIsFoundJustBeforeSigning(t *testing.T) {
	d := start(t)
	details, c := d.held(), d.as("alice")
	log, err := c.Log(t.Context())
	check(t, err)
	signer, _ := newSigner(t, log.Name, d.Steal("log"))
	for range 2 { // at the same size, and longer
		log.Checkpoint = resigned(t, fmt.Sprintf("\n%d\n%s\n", log.Size, base64.StdEncoding.EncodeToString(make([]byte, 32))), signer)
		d.showing(log)
		_, err = c.Sign(t.Context(), details)
		d.wantRefused(err, "not the ones that it had")
		log.Size++
	}
	if slices.Contains(d.asked, "/v1/signatures") {
		t.Error("a signature was sent")
	}
}

func TestAnotherGateMustBeExpected(t *testing.T) {
	d := start(t)
	check(t, d.command("alice"))
	first, second := d.Gate, gatetest.StartPayables(t)
	d.Gate = second
	d.wantRefused(d.command("alice"), "audit accept "+second.LogKey)
	check(t, memory.Expect(second.LogKey))
	check(t, d.command("alice"))
	d.wantNoted("as you expected")

	d.Gate = first
	d.wantRefused(d.command("alice"), "another gate")
	check(t, memory.Expect(first.LogKey))
	check(t, d.command("alice"))
	d.Gate = second
	d.wantRefused(d.command("alice"), "another gate")
}

func TestASuccessorMustBeExpected(t *testing.T) {
	d := start(t)
	check(t, d.command("alice"))
	key := d.takeKey("test.example/gate/2")
	d.wantRefused(d.command("alice"), "restored from a backup")
	check(t, memory.Expect(key))
	check(t, d.command("alice"))
}

func TestOnlyASignedRotationChangesTheKey(t *testing.T) {
	d := start(t)
	details := d.held()
	check(t, d.command("alice"))
	d.takeKey("test.example/gate")
	d.wantRefused(d.command("alice"), "its key has changed")
	d.wantRefused(d.command("nightly"), "no signed rotation")

	d.alter = nil
	rotation, err := d.As("erin").RotateKeys(t.Context())
	check(t, err)
	_, _ = d.TrySign("erin", rotation.ID) // the signer's session ends with it
	d.Await("succeeded", "erin", rotation.ID)
	key := d.Core().View().OwnKeys().Log
	check(t, d.command("nightly"))
	d.wantNoted("Only with a person's key")
	forWorkloads, err := d.as("nightly").Rotations(t.Context())
	if check(t, err); bytes.Contains(forWorkloads, []byte("hash_key")) || bytes.Contains(forWorkloads, []byte("FR76")) {
		t.Error("a workload is given the configuration")
	}

	// What will do for a workload will not do for a signature.
	d.alter = func(path string, body []byte) []byte {
		if path == "/v1/log/rotations" {
			return forWorkloads
		}
		return body
	}
	_, err = d.as("alice").Sign(t.Context(), details)
	d.wantRefused(err, "will not show who signed")
	d.alter = nil
	_, err = d.as("alice").Sign(t.Context(), details)
	check(t, err)
	d.wantNoted("with the signatures that this needs")

	file, err := d.as("alice").Bundle(t.Context(), details[0].ID, false)
	check(t, err)
	_, err = bundle.Verify(file, app.Kinds, key)
	check(t, err)
	if _, err := bundle.Verify(file, app.Kinds, d.LogKey); err == nil {
		t.Error("the old key vouches for a checkpoint that it did not sign")
	}
}

func TestAFolderThatCannotBeWrittenIsSaid(t *testing.T) {
	d := start(t)
	t.Setenv("COUNTERSIGN_STATE", d.Path("gate.yaml", "state"))
	check(t, d.command("alice"))
	d.wantNoted("cannot be remembered")
}

func TestADamagedMemoryIsNotTakenForNone(t *testing.T) {
	d := start(t)
	check(t, d.command("alice"))
	files, err := filepath.Glob(filepath.Join(os.Getenv("COUNTERSIGN_STATE"), "gate-*"))
	check(t, errors.Join(err, os.Truncate(files[0], 0)))
	if err := d.command("alice"); err == nil || !strings.Contains(err.Error(), "delete "+files[0]) {
		t.Errorf("got %v", err)
	}
}
