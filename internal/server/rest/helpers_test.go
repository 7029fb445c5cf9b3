package rest_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/rest"
)

// A fixture is a gate for paying invoices, with two tools on an upstream besides.
type fixture struct {
	*gatetest.Gate
	// posts counts what reached the upstream through the tool post.
	posts atomic.Int64
	// during, if set, runs while the upstream has such a request in hand.
	during atomic.Pointer[func()]
}

func start(t *testing.T, edits ...string) *fixture {
	t.Helper()
	f := new(fixture)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /missing", http.NotFound)
	mux.HandleFunc("POST /notes", func(w http.ResponseWriter, _ *http.Request) {
		n := f.posts.Add(1)
		if during := f.during.Load(); during != nil {
			(*during)()
		}
		fmt.Fprintf(w, `{"note":%d}`, n)
	})
	upstream := httptest.NewServer(mux)
	t.Cleanup(upstream.Close)
	f.Gate = gatetest.StartPayables(t, append(edits,
		"\ntools:\n", `
  notes: { type: http, url: "`+upstream.URL+`" }
tools:
  missing: { use: notes.request, effect: read, with: { method: GET, path: /missing } }
  post:
    use: notes.request
    effect: reversible
    with: { method: POST, path: /notes }
    input: { type: object, properties: { text: { type: string }, size: { type: number } } }
`,
		"add_payee, pay]", "add_payee, pay, missing, post]")...)
	return f
}

func (f *fixture) token(t *testing.T, key string) string {
	t.Helper()
	session, err := f.As(key).Session(t.Context())
	gatetest.Check(t, err)
	return session.Token
}

func (f *fixture) logSize(t *testing.T) int64 {
	t.Helper()
	log, err := f.As("alice").Log(t.Context())
	gatetest.Check(t, err)
	return log.Size
}

func (f *fixture) failCommits() {
	f.AroundCommit(func(func() error) error { return errors.New("the disk is full") })
}

func hold(agent *gatetest.Agent, invoice string) string {
	return agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", invoice)).ID
}

// An answer has its body read as an action, of which an error is the reason alone.
type answer struct {
	client.Action
	status int
	header http.Header
	body   []byte
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func host(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }

func (f *fixture) request(t *testing.T, token, line, body string, edits ...func(*http.Request)) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, f.URL+path, strings.NewReader(body))
	gatetest.Check(t, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for _, edit := range edits {
		edit(r)
	}
	return r
}

var transport = new(http.Transport)

// send makes a request like "GET /healthz", and holds the answer to the OpenAPI document.
func (f *fixture) send(t *testing.T, token, line, body string, edits ...func(*http.Request)) *answer {
	t.Helper()
	r := f.request(t, token, line, body, edits...)
	response, err := transport.RoundTrip(r)
	gatetest.Check(t, err)
	defer response.Body.Close()
	a := &answer{status: response.StatusCode, header: response.Header}
	a.body, err = io.ReadAll(response.Body)
	gatetest.Check(t, err)
	if err := conforms(t, r, a); err != nil {
		t.Errorf("%.80s answered %d %.300s, against the document: %.600v", line, a.status, a.body, err)
	}
	_ = json.Unmarshal(a.body, &a.Action) // other bodies are read with into
	return a
}

// want ends the test unless the status is this one, and the body is an action as
// for gatetest.Want or, where it has no state, an error as for gatetest.WantError.
func (a *answer) want(t *testing.T, status int, want string) *answer {
	t.Helper()
	switch {
	case a.status != status:
		t.Fatalf("got %d %.300s; want %d %s", a.status, a.body, status, want)
	case want == "":
	case a.State == "" && a.Reason != nil:
		gatetest.WantError(t, &client.Error{Reason: *a.Reason}, want)
	default:
		gatetest.Want(t, &a.Action, want)
	}
	return a
}

func into[T any](t *testing.T, a *answer) (v T) {
	t.Helper()
	gatetest.Check(t, json.Unmarshal(a.body, &v))
	return v
}

func encode(t *testing.T, v any) string {
	t.Helper()
	encoded, err := json.Marshal(v)
	gatetest.Check(t, err)
	return string(encoded)
}

var loadDocument = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(rest.OpenAPI) })

func document(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := loadDocument()
	gatetest.Check(t, err)
	return doc
}

// operations returns the document's operations by pattern.
func operations(t *testing.T) map[string]*openapi3.Operation {
	t.Helper()
	all := map[string]*openapi3.Operation{}
	for path, item := range document(t).Paths.Map() {
		for method, operation := range item.Operations() {
			all[method+" "+path] = operation
		}
	}
	return all
}

func patternOf(t *testing.T, r *http.Request) string {
	t.Helper()
	mux := http.NewServeMux()
	for pattern := range operations(t) {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	_, pattern := mux.Handler(r)
	return pattern
}

func conforms(t *testing.T, r *http.Request, a *answer) error {
	t.Helper()
	operation := operations(t)[patternOf(t, r)]
	if operation == nil || operation.Responses.Status(a.status) == nil {
		return errors.New("it has no such route or status")
	}
	described := operation.Responses.Status(a.status).Value
	for name := range described.Headers {
		if a.header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	mediaType, _, _ := strings.Cut(a.header.Get("Content-Type"), ";")
	switch content := described.Content[mediaType]; {
	case described.Content == nil && len(a.body) == 0:
		return nil
	case content == nil:
		return fmt.Errorf("it has no content of type %q", mediaType)
	case mediaType != "application/json":
		return nil
	default:
		var value any
		if err := json.Unmarshal(a.body, &value); err != nil {
			return err
		}
		return content.Schema.Value.VisitJSON(value, openapi3.EnableFormatValidation())
	}
}
