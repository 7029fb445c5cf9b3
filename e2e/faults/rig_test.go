//go:build e2e

package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A setup says how a rig differs from one release binary on the suite's database.
type setup struct {
	program program
	// replicated asks for three processes where the database allows them.
	replicated bool
	// database is a PostgreSQL URL of the test's own.
	database string
	// disk, if set, is mounted for the gate's processes. It may hold the folder data, or bank.
	disk *disk
	dir  string
	// edits are pairs of old and new text in the configuration.
	edits []string
	bug   string
}

// A rig is a gate and the world around it.
type rig struct {
	setup
	t        *testing.T
	keys     gatetest.Keys
	logKey   string
	replicas []*replica
	balancer *balancer
	people   map[string]*client.Client
	journal  *journal
	upstream *upstream
	bank     *bank
	checker  *checker
}

// newRig founds a gate, serves it, and lists a payee.
func newRig(t *testing.T, s setup) *rig {
	t.Helper()
	r := &rig{setup: s, t: t, journal: newJournal()}
	if r.program == nil {
		r.program = release
	}
	if r.database == "" {
		r.database = gatetest.Database(t)
	}
	r.dir = cmp.Or(r.dir, t.TempDir())
	r.upstream = startUpstream(t, r.journal)
	r.bank = startBank(t, r.journal, r.disk.outside(r.path("bank", "outbox")), r.path("statements"))
	r.checker = newChecker(r)
	r.balancer = newBalancer(r)
	r.found()
	r.replicas = []*replica{r.newReplica("data")}
	for i := 1; i < 3 && s.replicated && r.database != ""; i++ {
		data := fmt.Sprint("data", i)
		gatetest.Check(t, os.CopyFS(r.path(data), os.DirFS(r.path("data"))))
		r.replicas = append(r.replicas, r.newReplica(data))
	}
	for _, p := range r.replicas {
		p.start()
	}
	r.signIn()
	r.govern(t.Context(), "gate.list_add.payees", `{"iban":"`+gatetest.Northwind+`","name":"Northwind"}`)
	return r
}

func (r *rig) found() {
	text := strings.ReplaceAll(r.keys.Fill(gatetest.Edit(r.t, configuration, r.edits...)), "{{upstream}}", r.upstream.url)
	gatetest.Check(r.t, os.WriteFile(r.path("gate.yaml"), []byte(text), 0o600))
	gatetest.Check(r.t, os.Mkdir(r.path("traps"), 0o700))
	var complaint bytes.Buffer
	cmd := r.command(release, "init", "gate.yaml", "--json", "--data", "data", "--database", r.database, "--recovery-key", "recovery")
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("init: %v\n%s", err, &complaint)
	}
	var log client.Log
	gatetest.Check(r.t, json.Unmarshal(out, &log))
	r.logKey = log.Key
}

func (r *rig) path(name ...string) string { return filepath.Join(r.dir, filepath.Join(name...)) }

// command prepares a countersign that sees nothing of the tester's own.
func (r *rig) command(p program, args ...string) *exec.Cmd {
	cmd := r.disk.command(r.dir, slices.Concat([]string{p()}, args)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "WEBHOOK_SECRET=whsec_" + strings.Repeat("A", 43) + "=",
		"COUNTERSIGN_FAULT_TRAPS=" + r.path("traps"), "COUNTERSIGN_FAULT_BUG=" + r.bug,
	}
	return cmd
}

// signIn gives everyone a new client, which takes a session when it is first used.
func (r *rig) signIn() {
	r.people = map[string]*client.Client{}
	for _, name := range []string{"alice", "bob", "erin"} {
		r.people[name] = must(client.WithKey(gateURL, client.SignerKey(r.keys.Signer(name))))
		r.people[name].Transport = r.balancer
	}
}

// govern has erin call one of the gate's own tools, and sign if need be. No fault may be under way.
func (r *rig) govern(ctx context.Context, tool, arguments string) {
	r.t.Helper()
	made, err := r.people["erin"].Call(ctx, tool, []byte(arguments))
	gatetest.Check(r.t, err)
	if r.journal.told(*made); made.State == client.Held {
		signed, err := r.decide(ctx, "erin", approve, made.ID)
		gatetest.Check(r.t, err)
		made = &signed[0]
	}
	gatetest.Want(r.t, made, "succeeded")
}
