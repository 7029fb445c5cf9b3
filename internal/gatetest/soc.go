package gatetest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

// soc has a managed identity with one role, a Kubernetes pod with two, and a GitHub workflow. alice governs.
const soc = `
name: test.example/soc
url: {{url}}
people:
  alice: { groups: [admins], ssh_keys: [{{sk alice}}] }
workloads:
  logic_app: { entra: {{entra}} }
  pod: { oidc: { issuer: "{{issuer}}", audience: gate, subject: "system:serviceaccount:soc:triage" } }
  ci:
    oidc: { issuer: "{{issuer}}", audience: gate, subject: "repo:acme/soc:ref:refs/heads/main", claims: { repository_id: "74" } }
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
connectors:
  siem: { type: http, url: "{{upstream}}" }
tools:
  health:
    use: siem.request
    effect: read
    with: { method: GET, path: /health }
    pep: { agentName: soc-agent, toolName: Sentinel Health Query, operation: sentinel.health.query, workspace: prod, queryId: sentinel_health_query_weekly_v1 }
  incident:
    use: siem.request
    effect: read
    with: { method: GET, path: "/incidents/{id}" }
    input: { type: object, required: [id], properties: { id: { type: integer } } }
  isolate: { use: siem.request, with: { method: POST, path: /isolate } }
roles:
  soc: { tools: [health, incident, isolate], started_by: [logic_app, pod, nightly, admins], ttl: 1h, suspend_after: 3 }
  triage: { tools: [incident], started_by: [pod, ci], ttl: 1h }
`

// A SOC is a gate for workloads that an issuer vouches for.
type SOC struct {
	*Gate
	Issuer *issuertest.Issuer
	// Upstream counts the requests that reached the one upstream.
	Upstream atomic.Int64
}

// StartSOC starts a SOC. Edits are as for StartPayables.
func StartSOC(t testing.TB, edits ...string) *SOC {
	t.Helper()
	s := &SOC{Issuer: issuertest.Start()}
	t.Cleanup(s.Issuer.Close)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, s.Upstream.Add(1)) }))
	t.Cleanup(upstream.Close)
	s.Gate = Start(t, strings.NewReplacer("{{entra}}", s.Issuer.Entra(), "{{issuer}}", s.Issuer.URL, "{{upstream}}", upstream.URL).Replace(editAll(t, soc, edits)))
	return s
}

// LogicApp returns the managed identity's token.
func (s *SOC) LogicApp() string { return s.Issuer.V1(s.Now()).Token() }

// Pod returns the claims of a Kubernetes service account's token.
func (s *SOC) Pod() issuertest.Claims {
	return issuertest.Claims{
		"iss": s.Issuer.URL, "aud": []string{"gate"}, "sub": "system:serviceaccount:soc:triage", "exp": s.Now().Unix() + 3600,
		"kubernetes.io": map[string]any{"namespace": "soc", "serviceaccount": map[string]string{"name": "triage"}},
	}
}

// WantUpstream fails the test unless the upstream has had this many requests.
func (s *SOC) WantUpstream(want int64) {
	s.t.Helper()
	if got := s.Upstream.Load(); got != want {
		s.t.Errorf("the upstream had %d requests; want %d", got, want)
	}
}

// LogSize returns the number of entries in the log.
func (s *SOC) LogSize() int64 {
	s.t.Helper()
	log, err := s.As("alice").Log(s.t.Context())
	Check(s.t, err)
	return log.Size
}

// A Reply is an answer as it came over the wire.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

var direct = new(http.Transport)

// Send makes a request like "GET /healthz". Headers come as names and values. Any goroutine may call it.
func (g *Gate) Send(token, line, body string, headers ...string) Reply {
	g.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r := httptest.NewRequestWithContext(g.t.Context(), method, g.URL+path, strings.NewReader(body))
	r.RequestURI, r.Header = "", http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	response, err := direct.RoundTrip(r)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // half a body matches no expectation
	return Reply{response.StatusCode, response.Header, string(answer)}
}

// Want fails the test unless the status is this one and the body holds each part.
func (r Reply) Want(t testing.TB, status int, parts ...string) Reply {
	t.Helper()
	for _, part := range append(parts, "") {
		if r.Status != status || !strings.Contains(r.Body, part) {
			t.Errorf("got %d %.400s; want %d %q", r.Status, r.Body, status, parts)
			break
		}
	}
	return r
}

func editAll(t testing.TB, text string, edits []string) string {
	t.Helper()
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the configuration has no %q to edit", edits[i])
		}
	}
	return strings.NewReplacer(edits...).Replace(text)
}
