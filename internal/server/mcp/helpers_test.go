package mcp_test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const newest = "2026-07-28"

// The empty version stands for a client that sends no version header.
var versions = []string{newest, "2025-11-25", "2025-06-18", "2025-03-26", ""}

// A fixture is a gate for paying invoices, with a tool named echo on an upstream besides.
type fixture struct {
	*gatetest.Gate
	agent *gatetest.Agent
	alice *client.Client
	// echoes counts what reached the upstream.
	echoes atomic.Int64
	// during, if set, runs while the upstream has a request in hand.
	during atomic.Pointer[func()]
}

func start(t *testing.T) *fixture {
	t.Helper()
	f := new(fixture)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.echoes.Add(1)
		if during := f.during.Load(); during != nil {
			(*during)()
		}
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(upstream.Close)
	f.Gate = gatetest.StartPayables(t,
		"\ntools:\n", `
  mirror: { type: http, url: "`+upstream.URL+`" }
tools:
  echo:
    use: mirror.request
    effect: reversible
    with: { method: POST, path: /echo }
    input: { type: object, properties: { id: { type: integer, maximum: 9007199254740993 }, size: { type: number }, text: { type: string }, region: { type: string, x-mcp-header: Region } } }
`,
		"add_payee, pay]", "add_payee, pay, echo]")
	f.agent, f.alice = f.Agent("payables"), f.As("alice")
	return f
}

func eachVersion(t *testing.T, test func(*testing.T, *fixture, string)) {
	t.Parallel()
	for _, version := range versions {
		t.Run("version "+version, func(t *testing.T) {
			t.Parallel()
			test(t, start(t), version)
		})
	}
}

// A post is one raw request. In its body, META stands where the newest protocol wants _meta.
type post struct {
	version, token     string
	method, name, body string
	contentType        string
	query, key         string
}

func rpc(version, method string) post {
	return post{version: version, method: method, body: `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{META"cursor":""}}`}
}

func call(version, tool, arguments string) post {
	return post{version: version, method: "tools/call", name: tool,
		body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{META"name":"` + tool + `","arguments":` + arguments + `}}`}
}

// with returns the post with the first from in its body replaced.
func (p post) with(from, to string) post {
	p.body = strings.Replace(p.body, from, to, 1)
	return p
}

func (f *fixture) request(t *testing.T, p post) *http.Request {
	t.Helper()
	headers := map[string]string{
		"Authorization": "Bearer " + cmp.Or(p.token, f.agent.Grant.Token), "Mcp-Protocol-Version": p.version, "Idempotency-Key": p.key,
		"Content-Type": cmp.Or(p.contentType, "application/json"), "Accept": "application/json, text/event-stream",
	}
	meta := ""
	if p.version == newest {
		headers["Mcp-Method"], headers["Mcp-Name"] = p.method, p.name
		meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + newest + `","io.modelcontextprotocol/clientCapabilities":{}},`
	}
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.URL+"/mcp"+p.query, strings.NewReader(strings.ReplaceAll(p.body, "META", meta)))
	gatetest.Check(t, err)
	for name, value := range headers {
		if value != "" {
			r.Header.Set(name, value)
		}
	}
	return r
}

type reply struct {
	status int
	body   string
	Error  struct {
		Code int `json:"code"`
	} `json:"error"`
	Result struct {
		ResultType string   `json:"resultType"`
		TaskID     string   `json:"taskId"`
		TTL        *int     `json:"ttlMs"`
		CacheScope string   `json:"cacheScope"`
		Versions   []string `json:"supportedVersions"`
		Tools      []struct {
			Name  string         `json:"name"`
			Input jsontext.Value `json:"inputSchema"`
		} `json:"tools"`
		IsError bool `json:"isError"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Action client.Action `json:"structuredContent"`
	} `json:"result"`
}

func (f *fixture) send(t *testing.T, p post) *reply {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(f.request(t, p))
	gatetest.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	gatetest.Check(t, err)
	r := &reply{status: response.StatusCode, body: string(body)}
	if response.Header.Get("Content-Type") == "application/json" && len(body) > 0 {
		gatetest.Check(t, json.Unmarshal(body, r))
	}
	return r
}

// says ends the test unless this is a tool result, marked as an error or not, whose first text has these words.
func (r *reply) says(t *testing.T, isError bool, words string) *client.Action {
	t.Helper()
	if r.status != http.StatusOK || r.Result.IsError != isError || len(r.Result.Content) == 0 || !strings.Contains(r.Result.Content[0].Text, words) {
		t.Fatalf("got %d %.500s; want a result with isError %t that says %q", r.status, r.body, isError, words)
	}
	return &r.Result.Action
}

// denied sends a post, and ends the test unless all that came of it is one entry, a denial as wanted.
func (f *fixture) denied(t *testing.T, p post, want string) *reply {
	t.Helper()
	size, echoes := f.logSize(t), f.echoes.Load()
	r := f.send(t, p)
	if added, sent := f.logSize(t)-size, f.echoes.Load()-echoes; added != 1 || sent != 0 {
		t.Fatalf("%d entries were recorded and %d requests sent; want 1 and 0. The answer was %d %.300s", added, sent, r.status, r.body)
	}
	gatetest.Want(t, &f.actions(t)[0].Action, "denied "+want)
	return r
}

func (f *fixture) logSize(t *testing.T) int64 {
	t.Helper()
	log, err := f.alice.Log(t.Context())
	gatetest.Check(t, err)
	return log.Size
}

// actions returns the newest two.
func (f *fixture) actions(t *testing.T) []client.Detail {
	t.Helper()
	actions, err := f.alice.Actions(t.Context(), client.Filter{Limit: 2})
	gatetest.Check(t, err)
	return actions
}
