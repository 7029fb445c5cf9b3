package http_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// configuration takes the connector's settings.
const configuration = `
name: test.example/gate
people:
  alice: { groups: [admins], ssh_keys: [{{sk alice}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
connectors:
  api: { type: http, %s }
tools:
  get:
    use: api.request
    effect: read
    with: { method: GET, path: "/items/{id}" }
    input: &item { type: object, required: [id], properties: { id: {}, q: {} } }
  pair:
    use: api.request
    effect: read
    with: { method: GET, path: "/{a}/{b}" }
    input: { type: object, required: [a, b], properties: { a: { type: string }, b: { type: string } } }
  search:
    use: api.request
    effect: read
    with: { method: GET, path: /search, query: { tenant: acme }, headers: { X-Tenant: acme } }
    input: { type: object, additionalProperties: true }
  file:
    use: api.request
    effect: reversible
    with: { method: POST, path: /files, body: { owner: acme }, query: { tenant: acme } }
    input: { type: object, additionalProperties: true }
  post:   { use: api.request, effect: reversible, with: { method: POST, path: "/items/{id}" }, input: *item, unique: [id] }
  put:    { use: api.request, effect: reversible, with: { method: PUT, path: "/items/{id}" }, input: *item, unique: [id] }
  delete: { use: api.request, effect: reversible, with: { method: DELETE, path: "/items/{id}" }, input: *item, unique: [id] }
  poke:   { use: api.request, effect: reversible, with: { method: GET, path: "/items/{id}" }, input: *item, unique: [id] }
  keyed:  { use: api.request, effect: reversible, with: { method: POST, path: "/items/{id}", headers: { Idempotency-Key: k } }, input: *item, unique: [id] }
  signed: { use: api.request, with: { method: GET, path: "/items/{id}" }, input: *item, unique: [id] }
roles:
  agent: { tools: [get, pair, search, file, post, put, delete, poke, keyed, signed], started_by: [nightly] }
`

// writes are the tools that are not reads. Some are of a kind that net/http would repeat by itself.
var writes = []string{"post", "put", "delete", "poke", "keyed", "signed"}

type fixture struct {
	*gatetest.Gate
	agent *gatetest.Agent
	t     *testing.T
}

func start(t *testing.T, url string, settings ...string) *fixture {
	t.Helper()
	g := gatetest.Start(t, fmt.Sprintf(configuration, strings.Join(append(settings, fmt.Sprintf("url: %q", url)), ", ")))
	return &fixture{g, g.Agent("agent"), t}
}

// startTools has the given tools, each written "NAME: { … }", in place of the usual ones.
func startTools(t *testing.T, settings string, tools ...string) *fixture {
	t.Helper()
	text, _, _ := strings.Cut(fmt.Sprintf(configuration, settings), "tools:\n")
	text += "tools:\n  " + strings.Join(tools, "\n  ") + "\nroles:\n  agent:\n    started_by: [nightly]\n    tools:\n"
	for _, tool := range tools {
		name, _, _ := strings.Cut(tool, ":")
		text += "      - " + name + "\n"
	}
	g := gatetest.Start(t, text)
	return &fixture{g, g.Agent("agent"), t}
}

// run calls a tool, has the action signed if it is held, and ends the test unless it is then as wanted.
func (f *fixture) run(want, tool, arguments string) *client.Action {
	f.t.Helper()
	made := f.call(tool, arguments)
	if made.State == client.Held {
		return &f.Sign(want, "alice", made.ID)[0]
	}
	gatetest.Want(f.t, made, want)
	return made
}

func (f *fixture) call(tool, arguments string) *client.Action {
	f.t.Helper()
	made, err := f.agent.Call(f.t.Context(), tool, []byte(arguments))
	gatetest.Check(f.t, err)
	return made
}

// settled returns an action once it is neither submitted nor unknown, or after a minute.
func (f *fixture) settled(id string) *client.Action {
	f.t.Helper()
	alice := f.As("alice")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		a, err := alice.Action(f.t.Context(), id, 0)
		gatetest.Check(f.t, err)
		if a.State != "submitted" && a.State != "unknown" || time.Now().After(deadline) {
			return a
		}
	}
}

// An upstream keeps what it is sent.
type upstream struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, handler http.HandlerFunc) *upstream {
	t.Helper()
	u := new(upstream)
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		u.mu.Lock()
		u.requests = append(u.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		u.mu.Unlock()
		if handler != nil {
			handler(w, r)
		}
	}))
	t.Cleanup(u.Close)
	return u
}

// take returns the requests since it was last called, each as "METHOD URI BODY".
func (u *upstream) take() (requests []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	requests, u.requests = u.requests, nil
	return requests
}

func (u *upstream) want(t *testing.T, want ...string) {
	t.Helper()
	if got := u.take(); !slices.Equal(got, want) {
		t.Errorf("the upstream got %q; want %q", got, want)
	}
}
