package gatetest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/rail"
	"github.com/countersign-gate/countersign/internal/verify"
)

// A Rail is a real rail beside a gate. It writes to the gate's folder named outbox, so WantPaid sees its files.
type Rail struct {
	URL     string
	LogKey  string
	Options rail.Options

	t       testing.TB
	gate    *Gate
	serving sync.RWMutex
	rail    *rail.Rail
	// hangUp ends the waits of the requests under way.
	alive     context.Context
	hangUp    context.CancelFunc
	around    atomic.Pointer[func(commit func() error) error]
	intercept atomic.Pointer[func(r *http.Request, serve func()) bool]
	said      lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// NewRail gives a rail its URL. Until Found it answers nothing.
func NewRail(t testing.TB) *Rail {
	r := &Rail{t: t, hangUp: func() {}}
	t.TempDir() // so that the test's folders go only after the rail has stopped
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	r.URL = server.URL
	t.Cleanup(func() {
		server.Close()
		r.Stop()
	})
	return r
}

// Edits returns the edits that put the bank of Payables behind the rail.
func (r *Rail) Edits() []string {
	return []string{"    outbox: outbox\n", "    outbox: outbox\n    rail: " + r.URL + "\n"}
}

// StartBehindRail is StartPayables, with the bank behind a rail.
func StartBehindRail(t testing.TB, edits ...string) (*Gate, *Rail) {
	t.Helper()
	r := NewRail(t)
	g := StartPayables(t, append(r.Edits(), edits...)...)
	r.Found(g)
	return g, r
}

// Found makes a new rail from what alice exports of a gate, and starts it. Its clock moves with the gate's.
func (r *Rail) Found(g *Gate) {
	r.t.Helper()
	r.Stop()
	r.gate, r.Options = g, rail.Options{
		Data: filepath.Join(r.t.TempDir(), "rail"), Log: slog.New(slog.NewTextHandler(io.MultiWriter(r.t.Output(), &r.said), nil)),
		Now: g.Now,
		AroundCommit: func(commit func() error) error {
			if around := r.around.Load(); around != nil && *around != nil {
				return (*around)(commit)
			}
			return commit()
		},
	}
	export, _ := g.Export("alice")
	var err error
	r.LogKey, err = rail.Init(r.t.Context(), rail.Founding{Export: os.DirFS(export), URL: r.URL, Key: g.Core().View().OwnKeys().Log}, r.Options)
	Check(r.t, err)
	r.Restart()
	g.Advance(10 * time.Second) // a gate that has found no rail tries again only after a while
}

func (r *Rail) serve(w http.ResponseWriter, request *http.Request) {
	r.serving.RLock()
	defer r.serving.RUnlock()
	if r.rail == nil {
		panic(http.ErrAbortHandler)
	}
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	defer context.AfterFunc(r.alive, cancel)()
	request = request.WithContext(ctx)
	unheard := func() { r.rail.Handler.ServeHTTP(httptest.NewRecorder(), request) }
	if intercept := r.intercept.Load(); intercept != nil && *intercept != nil && (*intercept)(request, unheard) {
		panic(http.ErrAbortHandler)
	}
	r.rail.Handler.ServeHTTP(w, request)
}

// Intercept cuts the connection of each request for which lose is true. It may first have the rail serve it.
func (r *Rail) Intercept(lose func(r *http.Request, serve func()) bool) { r.intercept.Store(&lose) }

// Stop closes the rail, if it is open.
func (r *Rail) Stop() {
	r.hangUp()
	r.serving.Lock()
	defer r.serving.Unlock()
	if running := r.rail; running != nil {
		r.rail = nil
		Check(r.t, running.Close())
	}
}

// Restart opens the rail anew, with nothing kept in memory.
func (r *Rail) Restart() {
	r.t.Helper()
	r.Stop()
	opened, err := rail.Open(r.t.Context(), r.Options)
	Check(r.t, err)
	r.serving.Lock()
	defer r.serving.Unlock()
	r.rail = opened
	r.alive, r.hangUp = context.WithCancel(context.Background())
}

// AroundCommit hands each of the rail's later commits to around, or to nobody if it is nil.
func (r *Rail) AroundCommit(around func(commit func() error) error) { r.around.Store(&around) }

// Said returns all that the rail has written to its own log output.
func (r *Rail) Said() string {
	r.said.mu.Lock()
	defer r.said.mu.Unlock()
	return r.said.text.String()
}

// As returns a client by which the holder of a key reaches the rail directly.
func (r *Rail) As(key string) *client.Client {
	r.t.Helper()
	c, err := client.WithKey(r.URL, client.SignerKey(r.gate.Keys.Signer(key)))
	Check(r.t, err)
	return c
}

// Post speaks to the rail as whoever has stolen the gate's keys could.
func (r *Rail) Post(route string, content any) (reply link.Reply) {
	r.t.Helper()
	body, err := op.Encode(content)
	Check(r.t, err)
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL+route, bytes.NewReader(body))
	Check(r.t, err)
	digest := action.Sum(body).String()
	vouch := ed25519.Sign(ed25519.NewKeyFromSeed(r.gate.Steal("token")), gate.Vouched(link.Message(r.URL+route, digest)))
	request.Header.Set(link.DigestHeader, digest)
	request.Header.Set(link.VouchHeader, base64.StdEncoding.EncodeToString(vouch))
	response, err := http.DefaultClient.Do(request)
	Check(r.t, err)
	defer response.Body.Close()
	Check(r.t, json.UnmarshalRead(response.Body, &reply))
	return reply
}

// Verify has a person export the rail's log, and ends the test unless it verifies.
func (r *Rail) Verify(person string) *verify.Report {
	r.t.Helper()
	dir := r.t.TempDir()
	log, err := r.As(person).Export(r.t.Context(), dir)
	Check(r.t, err)
	report, err := verify.Export(os.DirFS(dir), app.Kinds, r.LogKey, []byte(log.Checkpoint))
	Check(r.t, err)
	return report
}
