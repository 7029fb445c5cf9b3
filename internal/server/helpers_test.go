package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/server/metrics"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/tracing"
)

const (
	// canary is in every secret and payload of these tests.
	canary      = "canary"
	scrapeToken = canary + "-of-the-scraper"

	evaluation = `{"subject":{"type":"a","id":"1"},"action":{"name":"health"},"resource":{"type":"b","id":"2"}}`
	decision   = `{"agentName":"soc-agent","toolName":"Sentinel Health Query","operation":"sentinel.health.query","workspace":"prod",` +
		`"queryId":"sentinel_health_query_weekly_v1","inputs":{}}`
)

func mcpCall(tool, arguments, meta string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{%s},"name":%q,"arguments":%s}}`, meta, tool, arguments)
}

// agentDoors has a good request for each of the doors that agents use.
var agentDoors = map[string]string{
	"POST /v1/tools/health":      `{}`,
	"POST /mcp":                  mcpCall("health", `{}`, ""),
	"POST /access/v1/evaluation": evaluation,
	"POST /api/pep_evaluate":     decision,
}

// A journal is text that several goroutines write.
type journal struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

// A site is a SOC's gate as `serve` runs it, with metrics and traces. Its tool note goes to an upstream that echoes.
type site struct {
	*gatetest.SOC
	t       *testing.T
	desk    *admission.Desk
	metrics http.Handler
	// stop ends the serving, and sends the last spans.
	stop func()
	// logged is the process log, spans is what the collector got, and heard is the upstream's requests in full.
	logged, spans, heard journal
	// during, if set, runs while the upstream has a request in hand.
	during atomic.Pointer[func()]
}

func start(t *testing.T, rate int) *site {
	t.Parallel()
	s := &site{t: t}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(&s.heard, r.URL, r.Header, string(body[:min(len(body), 200)]))
		if during := s.during.Load(); during != nil {
			(*during)()
		}
		switch {
		case bytes.Contains(body, []byte("fail")):
			w.WriteHeader(http.StatusBadRequest)
		case bytes.Contains(body, []byte("much")):
			body = bytes.Repeat([]byte("a"), 1<<20)
		}
		_, _ = w.Write(body)
	}))
	t.Cleanup(upstream.Close)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&s.spans, r.Body) }))
	t.Cleanup(collector.Close)
	secret := t.TempDir() + "/secret"
	gatetest.Check(t, os.WriteFile(secret, []byte(scrapeToken+"\n"), 0o600))

	listener, err := port.Listen("127.0.0.1:0", "", "")
	gatetest.Check(t, err)
	url := "http://" + strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1)
	s.SOC = gatetest.StartSOC(t, "{{url}}", url, ", suspend_after: 3", ", suspend_after: 1000", "incident, isolate]", "incident, isolate, note]", "\ntools:\n", `
  notes: { type: http, url: "`+upstream.URL+`", bearer: { file: "`+secret+`" } }
tools:
  note: { use: notes.request, effect: reversible, with: { method: POST, path: /notes }, input: { type: object, properties: { text: { type: string } } } }
`)
	logger := slog.New(slog.NewJSONHandler(&s.logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.URL, s.Origin, s.Options.Log, s.desk = url, url, logger, admission.NewDesk(rate, logger)
	s.Restart()
	tracer, err := tracing.New(tracing.Options{Collector: collector.URL, Sample: 1, Log: logger})
	gatetest.Check(t, err)
	shown := metrics.New(metrics.Sources{Gate: s.Core(), Desk: s.desk, Listener: listener, Tracer: tracer})
	s.metrics = shown.Handler(secret, logger)

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() {
		served <- port.Serve(ctx, listener, server.Handler(s.Core(), port.Options{Log: logger, Desk: s.desk, Observe: shown.Observe, Tracer: tracer}))
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		tracer.Close()
	})
	t.Cleanup(s.stop)
	return s
}

func (s *site) token() string { return s.Agent("soc").Grant.Token }

// cookie signs alice in to the console, without using up any of her passkey's rate.
func (s *site) cookie() string {
	token, err := s.SessionToken(s.Enrol("alice", gatetest.NewPasskey(s.Origin), "alice"))
	gatetest.Check(s.t, err)
	return "countersign=" + token
}

func (s *site) askMetrics(url, token string, headers ...string) gatetest.Reply {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.metrics.ServeHTTP(w, r)
	return gatetest.Reply{Status: w.Code, Body: w.Body.String()}
}

func (s *site) scrape() string {
	return s.askMetrics("http://localhost/metrics", scrapeToken).Want(s.t, 200).Body
}

// wantMetrics waits, since a request is counted after it is answered.
func (s *site) wantMetrics(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		s.eventually(line, func() bool { return strings.Contains(s.scrape(), "\ncountersign_"+line+"\n") })
	}
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("never: %s\n%s", what, s.scrape())
		}
	}
}

// hold has the upstream keep every request until release is called.
func (s *site) hold() (arrived *atomic.Int64, release func()) {
	arrived, released := new(atomic.Int64), make(chan struct{})
	s.during.Store(new(func() {
		arrived.Add(1)
		<-released
	}))
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	return arrived, release
}

func wantLater(t *testing.T, what string, r gatetest.Reply, status int) {
	t.Helper()
	if r.Status != status || r.Header.Get("Retry-After") == "" || strings.Contains(r.Body, `"state"`) || strings.Contains(r.Body, ":true") {
		t.Errorf("%s: got %d, Retry-After %q, %.300s; want %d", what, r.Status, r.Header.Get("Retry-After"), r.Body, status)
	}
}

func (s *site) sign(held *client.Action) {
	s.t.Helper()
	s.Sign("succeeded", "alice", held.ID)
}

// page asks as a browser does.
func (s *site) page(path, cookie string) gatetest.Reply {
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+path, nil)
	gatetest.Check(s.t, err)
	r.Header.Set("Cookie", cookie)
	response, err := new(http.Transport).RoundTrip(r)
	gatetest.Check(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	gatetest.Check(s.t, err)
	return gatetest.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

func encode(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	gatetest.Check(t, err)
	return string(text)
}
