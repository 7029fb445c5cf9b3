package server_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/server/console"
	"github.com/countersign-gate/countersign/internal/server/rest"
)

type span struct {
	Trace      string `json:"traceId"`
	ID         string `json:"spanId"`
	Parent     string `json:"parentSpanId"`
	Name       string `json:"name"`
	Attributes []struct {
		Key   string            `json:"key"`
		Value map[string]string `json:"value"`
	} `json:"attributes"`
}

func (s span) String() string {
	text := s.Name
	for _, a := range s.Attributes {
		text += " " + a.Key + "=" + a.Value["stringValue"] + a.Value["intValue"]
	}
	return text
}

// traces stops the gate, and returns the spans of each trace in the order in which they ended.
func (s *site) traces() map[string][]span {
	s.stop()
	traces := map[string][]span{}
	for exports := jsontext.NewDecoder(strings.NewReader(s.spans.String())); ; {
		var export struct {
			All [1]struct {
				Scopes [1]struct {
					Spans []span `json:"spans"`
				} `json:"scopeSpans"`
			} `json:"resourceSpans"`
		}
		err := json.UnmarshalDecode(exports, &export)
		if errors.Is(err, io.EOF) {
			return traces
		}
		gatetest.Check(s.t, err)
		for _, one := range export.All[0].Scopes[0].Spans {
			traces[one.Trace] = append(traces[one.Trace], one)
		}
	}
}

func TestTracesContinueTheCallersAndEndAtTheGate(t *testing.T) {
	s := start(t, admission.DefaultRate)
	const parent = "00f067aa0ba902b7"
	trace := func(n int) string { return fmt.Sprintf("4bf92f3577b34da6a3ce929d0e0e473%d", n) }
	traceparent := func(n int) string { return "00-" + trace(n) + "-" + parent + "-01" }
	context := func(n int) []string {
		return []string{"Traceparent", traceparent(n), "Tracestate", "a=smuggled", "Baggage", "a=smuggled"}
	}
	agent := s.Agent("soc")
	token := agent.Grant.Token
	reply := s.Send(token, "POST /v1/tools/note", `{}`, context(1)...).Want(t, 200)
	s.Send(token, "POST /mcp", mcpCall("note", `{}`, `"traceparent":"`+traceparent(2)+`","tracestate":"a=smuggled","baggage":"a=smuggled"`), context(3)...).Want(t, 200, "succeeded")
	s.Send(token, "POST /access/v1/evaluation", evaluation, context(4)...).Want(t, 200)
	s.Send(token, "POST /v1/tools/note", `{"other":1}`, context(5)...).Want(t, 403)
	s.Send("junk", "POST /v1/tools/note", `{}`, context(6)...).Want(t, 401)

	traces := s.traces()
	var made client.Action
	gatetest.Check(t, json.Unmarshal([]byte(reply.Body), &made))
	for n, want := range map[int][]string{
		1: {"upstream countersign.outcome=succeeded", "POST /v1/tools/{name} gen_ai.tool.name=note countersign.task.id=" + agent.Grant.ID + " countersign.action.id=" + made.ID +
			" countersign.action.state=succeeded http.request.method=POST http.route=/v1/tools/{name} http.response.status_code=200"},
		2: {"upstream", "POST /mcp mcp.method.name=tools/call gen_ai.tool.name=note"},
		3: nil,
		4: {"countersign.action.state=allowed"},
		5: {"countersign.action.state=denied countersign.reason.code=unexpected_field"},
		6: nil,
	} {
		spans := traces[trace(n)]
		if !slices.EqualFunc(spans, want, func(got span, part string) bool { return strings.Contains(got.String(), part) }) {
			t.Errorf("trace %d: got %q; want %q", n, spans, want)
		}
		above := parent
		for _, one := range slices.Backward(spans) {
			if one.Parent != above {
				t.Errorf("trace %d: the parent of %s is %s; want %s", n, one.Name, one.Parent, above)
			}
			above = one.ID
		}
	}
	if heard := s.heard.String(); strings.Count(heard, "/notes") != 2 || regexp.MustCompile(`smuggled|4bf92f|(?i)trace`).MatchString(heard) {
		t.Errorf("the upstream heard:\n%s", heard)
	}
	if strings.Contains(s.spans.String(), "smuggled") {
		t.Error("the agent's own text reached the collector")
	}
}

func TestNoSecretOrPayloadIsLoggedTracedOrCounted(t *testing.T) {
	s := start(t, admission.DefaultRate)
	agent := s.AgentOf("nightly", client.TaskRequest{Role: "soc", Instruction: canary, Bindings: map[string]string{canary: canary}})
	person, err := s.As("alice").Session(t.Context())
	gatetest.Check(t, err)
	cookie, tokens := s.cookie(), []string{agent.Grant.Token, s.LogicApp(), person.Token, canary}
	headers := []string{"Cookie", cookie, "Origin", s.Origin}
	for _, name := range []string{"User-Agent", "Referer", "X-Request-ID", "X-Forwarded-For", "Traceparent", "Tracestate", "Baggage", "X-Ms-Client-Principal"} {
		headers = append(headers, name, canary)
	}
	text, unknown := `{"text":"`+canary+`"}`, `{"`+canary+`":"`+canary+`"}`
	everyCall := func(token string) {
		for _, arguments := range []string{text, unknown, canary, `{"text":"fail ` + canary + `"}`, `{"agent_note":"` + canary + `"}`} {
			for _, tool := range []string{"note", "isolate", "action_status", canary} {
				s.Send(token, "POST /v1/tools/"+tool, arguments, headers...)
				s.Send(token, "POST /mcp", mcpCall(tool, arguments, `"traceparent":"`+canary+`"`), headers...)
			}
			s.Send(token, "POST /access/v1/evaluation", gatetest.Edit(t, evaluation, "health", "note", `"1"`, `"`+canary+`"`, `"2"`, `"2","properties":`+arguments), headers...)
			s.Send(token, "POST /api/pep_evaluate", arguments, headers...)
			s.Send(token, "POST /api/pep_evaluate", gatetest.Edit(t, decision, "{}", arguments), headers...)
		}
		s.Send(token, "POST /v1/tools/note", text, "Idempotency-Key", canary)
		s.Send(token, "POST /mcp", `{"jsonrpc":"2.0","id":"`+canary+`","method":"`+canary+`"}`)
		s.Send(token, "POST /api/pep_evaluate", gatetest.Edit(t, decision, "prod", canary))
		s.Send(token, "CANARY /mcp", "")
	}
	// A stranger's line is written only once a second, so this one comes first.
	s.Send("", "POST /api/pep_evaluate", decision, "X-Ms-Client-Principal-Idp", canary).Want(t, 401, canary)
	for _, token := range tokens {
		everyCall(token)
	}
	s.sign(agent.Expect("held", "isolate", `{"agent_note":"`+canary+`"}`))
	s.AroundCommit(func(func() error) error { return errors.New("the disk is full") })
	everyCall(agent.Grant.Token)
	s.AroundCommit(nil)

	wildcard, query := regexp.MustCompile(`\{[^$}]+\}`), "?"+url.Values{"q": {canary}, "wait": {canary}, "role": {canary}, "next": {canary}}.Encode()
	patterns := slices.AppendSeq(slices.Collect(maps.Keys(rest.Routes(nil))), maps.Keys(console.Routes(nil)))
	for _, pattern := range append(patterns, "GET /"+canary, "GET /v1/../"+canary) {
		if line := wildcard.ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), canary); strings.Contains(line, " ") && line != "POST /sign-out" {
			for _, token := range tokens {
				s.Send(token, line+query, text, headers...)
			}
		}
	}

	scraped := s.scrape()
	s.stop()
	if !strings.Contains(s.heard.String(), "Bearer "+scrapeToken) || !strings.Contains(s.heard.String(), text) {
		t.Fatal("the secret and the payload never went through the gate")
	}
	for name, c := range map[string]struct{ text, sign string }{
		"the process log": {s.logged.String(), "the disk is full"},
		"the spans":       {s.spans.String(), "GET /actions/{id}/story"},
		"the metrics":     {scraped, `route="GET /actions/{id}/story"`},
	} {
		if !strings.Contains(c.text, c.sign) {
			t.Errorf("%s: %q is missing", name, c.sign)
		}
		for _, secret := range append(tokens, cookie) {
			// The end of a token is its signature.
			if i := strings.Index(strings.ToLower(c.text), strings.ToLower(secret[max(0, len(secret)-20):])); i >= 0 {
				t.Errorf("%s: %s", name, c.text[max(0, i-200):min(len(c.text), i+50)])
			}
		}
	}
}

func TestMetricsAreForTheScraperAlone(t *testing.T) {
	s := start(t, admission.DefaultRate)
	agent := s.Agent("soc")
	agent.Expect("succeeded", "health", `{}`)
	agent.Expect("denied", "other", `{}`)
	for _, token := range []string{"", agent.Grant.Token, scrapeToken[1:]} {
		s.askMetrics("http://localhost/metrics", token).Want(t, 401)
	}
	s.askMetrics("http://other.example/metrics", scrapeToken).Want(t, 403)
	s.askMetrics("http://localhost/metrics", scrapeToken, "Origin", "https://other.example").Want(t, 403)
	s.askMetrics("http://192.0.2.1:8471/metrics", scrapeToken).Want(t, 200, "go_goroutines")
	s.Send(scrapeToken, "GET /metrics", "").Want(t, 404)
	s.wantMetrics(
		`actions_total{state="succeeded"} 1`, `actions_total{state="denied"} 1`, `actions_total{state="unknown"} 0`, "frozen 0",
		fmt.Sprint("log_entries ", s.Core().View().Size), `http_requests_total{code="403",route="POST /v1/tools/{name}"} 1`,
		`http_requests_total{code="404",route="other"} 1`, `http_request_duration_seconds_count{route="POST /v1/tools/{name}"} 2`,
	)
}
