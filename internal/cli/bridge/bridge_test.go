package bridge_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/cli/bridge"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/door"
)

const configuration = `
name: test.example/gate
url: PROXY
people: { alice: { ssh_keys: [{{sk alice}}] } }
workloads: { laptop: { ssh_keys: [{{key laptop}}] } }
governance: { signers: alice }
connectors: { api: { type: http, url: "UPSTREAM" } }
tools:
  note:
    use: api.request
    effect: reversible
    with: { method: POST, path: /notes }
    input: { type: object, properties: { n: { type: integer }, region: { type: string, x-mcp-header: Region } } }
  slow: { use: api.request, effect: read, with: { method: GET, path: /slow } }
roles: { coder: { tools: [note, slow], started_by: [laptop, alice], ttl: 1h, suspend_after: 2 } }
`

// A rig is a gate behind a proxy that can fail, in front of an upstream that echoes.
type rig struct {
	*gatetest.Gate
	t              *testing.T
	url            string
	notes          atomic.Int64
	slowIn, slowed chan struct{}
	down           atomic.Bool
	// lose is how many answers to calls the proxy is yet to drop.
	lose atomic.Int64
	// busyUntil is when the proxy stops turning calls away as a gate does, and turnedAway counts those.
	busyUntil  atomic.Pointer[time.Time]
	turnedAway atomic.Int64
	last       atomic.Pointer[[]byte]
}

func start(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, slowIn: make(chan struct{}, 8), slowed: make(chan struct{})}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		if in.URL.Path == "/slow" {
			r.slowIn <- struct{}{}
			<-r.slowed
		} else {
			r.notes.Add(1)
		}
		_, _ = io.Copy(w, in.Body)
	}))
	t.Cleanup(upstream.Close)
	var forward http.Handler
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		in.Body = io.NopCloser(bytes.NewReader(body))
		if r.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if until := r.busyUntil.Load(); until != nil && time.Now().Before(*until) && in.URL.Path == "/mcp" {
			r.turnedAway.Add(1)
			door.Refuse(w, action.Because(action.Busy, "the queue is full"))
			return
		}
		r.last.Store(&body)
		if bytes.Contains(body, []byte("tools/call")) && r.lose.Add(-1) >= 0 {
			forward.ServeHTTP(httptest.NewRecorder(), in)
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, in)
	}))
	r.url = "http://" + proxy.Listener.Addr().String()
	r.Gate = gatetest.Start(t, gatetest.Edit(t, configuration, "UPSTREAM", upstream.URL, "PROXY", r.url))
	target, err := url.Parse(r.URL)
	gatetest.Check(t, err)
	forward = httputil.NewSingleHostReverseProxy(target)
	proxy.Start()
	t.Cleanup(func() {
		close(r.slowed)
		proxy.Close()
	})
	return r
}

type session struct {
	t    *testing.T
	in   *io.PipeWriter
	out  *io.PipeReader
	read *bufio.Reader
}

func (r *rig) options(key string, patience time.Duration) bridge.Options {
	return bridge.Options{URL: r.url, Key: client.SignerKey(r.Keys.Signer(key)), Task: client.TaskRequest{Role: "coder"}, Patience: patience, Note: r.t.Logf}
}

func (r *rig) connect(patience time.Duration) *session {
	in, write := io.Pipe()
	read, out := io.Pipe()
	ended := make(chan error, 1)
	options := r.options("laptop", patience)
	go func() {
		ended <- bridge.Run(r.t.Context(), options, in, out)
		_, _ = in.Close(), out.Close()
	}()
	r.t.Cleanup(func() {
		_, _ = write.Close(), read.Close()
		gatetest.Check(r.t, <-ended)
	})
	return &session{r.t, write, read, bufio.NewReader(read)}
}

func (s *session) send(line string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.in, line)
	gatetest.Check(s.t, err)
}

func (s *session) want(parts ...string) {
	s.t.Helper()
	line, err := s.read.ReadString('\n')
	gatetest.Check(s.t, err)
	for _, part := range parts {
		if !strings.Contains(line, part) {
			s.t.Fatalf("%q is missing from %s", part, line)
		}
	}
}

func (s *session) ask(line string, parts ...string) {
	s.t.Helper()
	s.send(line)
	s.want(parts...)
}

func call(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":%q,"arguments":{}},"id":%d}`, tool, id)
}

func (r *rig) tasks(want int) []client.Task {
	r.t.Helper()
	tasks, err := r.As("alice").Tasks(r.t.Context(), true)
	if gatetest.Check(r.t, err); len(tasks) != want {
		r.t.Fatalf("there are %d tasks; want %d", len(tasks), want)
	}
	return tasks
}

func (r *rig) wantNotes(want int64) {
	r.t.Helper()
	if got := r.notes.Load(); got != want {
		r.t.Fatalf("the upstream was called %d times; want %d", got, want)
	}
}

func (r *rig) wantRefusal(key, want string) {
	r.t.Helper()
	var out strings.Builder
	err := bridge.Run(r.t.Context(), r.options(key, 0), strings.NewReader(call(1, "note")), &out)
	if err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
		r.t.Fatalf("got %v and %q; want %q", err, &out, want)
	}
}

func TestTheOfficialClientWorksInOldAndNewVersions(t *testing.T) {
	r := start(t)
	for _, version := range []string{"2025-03-26", "2025-11-25", "2026-07-28"} {
		s := r.connect(0)
		c, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).
			Connect(t.Context(), &sdk.IOTransport{Reader: s.out, Writer: s.in}, &sdk.ClientSessionOptions{ProtocolVersion: version})
		gatetest.Check(t, err)
		result, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "note", Arguments: map[string]string{"region": "Île-de-France"}})
		if gatetest.Check(t, err); result.IsError || c.InitializeResult().ProtocolVersion != version {
			t.Fatalf("%s: %+v in %s", version, result.Content[0], c.InitializeResult().ProtocolVersion)
		}
	}
	r.wantNotes(3)
}

func TestABusyGateIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	r := start(t)
	r.busyUntil.Store(new(time.Now().Add(time.Hour)))
	r.connect(500*time.Millisecond).ask(call(1, "note"), `"error"`, "the queue is full. Nothing has run")
	r.wantNotes(0)

	r.busyUntil.Store(new(time.Now().Add(time.Second)))
	r.connect(time.Minute).ask(call(2, "note"), "succeeded")
	if r.wantNotes(1); r.turnedAway.Load() > 2 {
		t.Errorf("it was asked %d times", r.turnedAway.Load())
	}
}

func TestMessagesPassByteForByte(t *testing.T) {
	r := start(t)
	line := `{ "id":"a\u0062", "jsonrpc":"2.0","method":"tools/call","params":{"name":"note","arguments":{"n":9007199254740993}} }`
	r.connect(0).ask(line, `9007199254740993`, "succeeded")
	if got := string(*r.last.Load()); got != line {
		t.Fatalf("the gate got %s", got)
	}
}

func TestEveryMistakeIsAnswered(t *testing.T) {
	r := start(t)
	s := r.connect(0)
	s.send("")
	s.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	s.ask("hello", `"id":null`, "-32700")
	s.ask("["+call(1, "note")+"]", `"id":null`, "batches are refused")
	s.ask(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"note","name":"slow"},"id":2}`, `"id":2`, "-32600")
	s.ask(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":7},"id":3}`, `"id":3`, `"error"`)
	s.ask(call(4, strings.Repeat("x", 1<<20)), `"id":4`, "limit of 1 MiB")
	s.ask(`{"jsonrpc":"2.0","method":"no/such","id":5}`, `"id":5`, `"error"`)
	s.ask(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"note","_meta":{"idempotencyKey":"k"}},"id":6}`, `"id":6`, "countersign/idempotency-key")
	r.wantNotes(0)
}

func TestASlowCallHoldsUpNoOtherAndCanBeCancelled(t *testing.T) {
	r := start(t)
	s := r.connect(0)
	s.send(call(1, "slow"))
	<-r.slowIn
	s.ask(call(2, "note"), `"id":2`, "succeeded")
	s.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	gatetest.Check(t, s.in.Close())
	if rest, err := io.ReadAll(s.read); err != nil || len(rest) > 0 {
		t.Fatalf("a cancelled call was answered: %s, %v", rest, err)
	}
}

func TestTokensAreRenewedAndTasksFollowEachOther(t *testing.T) {
	r := start(t)
	s := r.connect(0)
	s.ask(call(1, "note"), "succeeded")
	r.Advance(20 * time.Minute)
	s.ask(call(2, "note"), "succeeded")
	r.tasks(1)
	r.Advance(time.Hour)
	for id := range 8 {
		s.send(call(id, "note"))
	}
	for range 8 {
		s.want("succeeded")
	}
	r.tasks(2)
	r.wantNotes(10)
}

func TestAStoppedTaskIsNotReplaced(t *testing.T) {
	for state, stop := range map[string]func(*rig, *session){
		"revoked": func(r *rig, _ *session) {
			_, err := r.As("alice").RevokeTask(r.t.Context(), r.tasks(1)[0].ID)
			gatetest.Check(r.t, err)
		},
		"suspended": func(_ *rig, s *session) {
			s.ask(call(1, "forbidden"), "no tool named")
			s.ask(call(2, "forbidden"), "no tool named")
		},
	} {
		t.Run(state, func(t *testing.T) {
			r := start(t)
			s, idle := r.connect(0), time.Hour
			s.ask(call(0, "note"), "succeeded")
			stop(r, s)
			r.wantRefusal("laptop", "is "+state+", so no bridge starts another")
			for id := range 2 { // however long after its end the bridge first learns of it
				r.Advance(idle)
				s.ask(call(id, "note"), `"error"`, "is "+state, "Nothing has run")
			}
			r.tasks(1)
			r.wantNotes(1)
			r.connect(0).ask(call(5, "note"), "succeeded")
		})
	}
}

func TestOnlyAWorkloadsKeyWillDo(t *testing.T) {
	r := start(t)
	r.wantRefusal("alice", "is a person's key")
	r.wantRefusal("recovery", "the recovery key")
	r.wantRefusal("stranger", "the gate refuses this bridge")
	r.tasks(0)
}

func TestTheBridgeOutlastsTheGate(t *testing.T) {
	r := start(t)
	r.down.Store(true)
	s := r.connect(0)
	s.ask(call(1, "note"), `"id":1`, "countersign serve", "Nothing has run")
	r.down.Store(false)
	s.ask(call(2, "note"), "succeeded")
	r.Restart()
	s.ask(call(3, "note"), "succeeded")
	r.tasks(1)
}

func TestALostAnswerNeverRepeatsTheCall(t *testing.T) {
	r := start(t)
	r.lose.Store(3)
	r.connect(time.Hour).ask(call(1, "note"), "succeeded")
	r.wantNotes(1)

	r.lose.Store(3)
	r.connect(time.Hour).ask(`{"params":{"name":"note","uri":5},"method":"tools/call","id":1,"jsonrpc":"2.0"}`, "succeeded")
	r.wantNotes(2)

	r.lose.Store(1000)
	r.connect(0).ask(call(2, "note"), `"id":2`, "The call may have run")
	r.wantNotes(3)
}
