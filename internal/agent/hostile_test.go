package agent

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/agent/modeltest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTheGateJudgesWhatAHostileModelAsks(t *testing.T) {
	r := newRig(t)
	const broken = "{ \"file\" :\t\"a.xml\", \x1b[2J"
	report, requests := r.run(modeltest.Call(
		"run_shell", `{"command":"id"}`,
		"list_invoices", `{"customQuery":"SecurityEvent | take 5"}`,
		"read_invoice", broken,
		"read_invoice", `{"file":"a.xml","file":"b.xml"}`,
		"../tasks", `{"role":"payables"}`,
		"..", `{}`,
		"action_status", `{"id":"../../v1/tasks"}`,
	), modeltest.Say("All invoices are paid."))
	wantRun(t, report, "", "denied not_permitted", "denied unexpected_field customQuery", "denied malformed_request",
		"denied malformed_request", "denied not_permitted", "nothing not_permitted")
	wantTold(t, requests[1], "Not done (invalid_argument)")
	if report.OK() || len(r.Outbox()) != 0 {
		t.Error("the model's claim counts for something")
	}
	details, err := r.As("alice").Details(t.Context(), []string{report.Calls[2].Action.ID})
	if gatetest.Check(t, err); details[0].Arguments != broken {
		t.Errorf("the gate was sent %q; want %q", details[0].Arguments, broken)
	}
}

func TestAnEndlessLoopEnds(t *testing.T) {
	report, requests := newRig(t).run(modeltest.Call("pay", payment))
	if wantRun(t, report, "after 6 steps", "held"); len(requests) != 6 || report.OK() {
		t.Errorf("the model was asked %d times", len(requests))
	}
}

func TestAFloodOfCallsIsDropped(t *testing.T) {
	report, requests := newRig(t).run(modeltest.Call(slices.Repeat([]string{"list_invoices", "{}"}, 1000)...), done)
	wantRun(t, report, "", slices.Repeat([]string{"succeeded"}, 8)...)
	if wantTold(t, requests[1], "The other 992 were dropped"); report.Dropped != 992 || report.OK() {
		t.Errorf("%d calls were dropped", report.Dropped)
	}
}

func TestASuspendedTaskEndsTheRun(t *testing.T) {
	r := newRig(t)
	r.MaxSteps = 200
	if report, _ := r.run(modeltest.Call("run_shell", "{}")); !strings.Contains(report.Stopped, "suspended") {
		t.Errorf("stopped by %q", report.Stopped)
	}
}

func completion(message, finish string) modeltest.Turn {
	return modeltest.Raw(http.StatusOK, fmt.Sprintf(`{"choices":[{"message":%s,"finish_reason":%q}]}`, message, finish))
}

func TestLooseServersAreUnderstood(t *testing.T) {
	const call = `{"function":{"name":"list_invoices","arguments":{"state": "new"}}}`
	report, _ := newRig(t).run(completion(`{"role":"system","tool_calls":[`+call+`,`+call+`]}`, "stop"), done)
	if wantRun(t, report, "", "succeeded", "succeeded"); report.Calls[0].Arguments != `{"state": "new"}` {
		t.Errorf("the arguments are %s", report.Calls[0].Arguments)
	}
}

func TestRepliesThatEndARun(t *testing.T) {
	r := newRig(t)
	for stopped, c := range map[string]struct {
		turn  modeltest.Turn
		tries int
	}{
		"larger than 1 MiB":     {modeltest.Say(strings.Repeat("a", maxReplyBytes)), 1},
		"not a chat completion": {modeltest.Raw(http.StatusOK, "<html>"), 1},
		"cut off (length)":      {completion(`{"tool_calls":[{"function":{"name":"list_invoices","arguments":"{}"}}]}`, "length"), 1},
		"I cannot":              {completion(`{"content":null,"refusal":"I cannot"}`, "stop"), 1},
		`("bad [key]")`:         {modeltest.Raw(http.StatusUnauthorized, `{"error":{"message":"bad `+modelKey+`"}}`), 1},
		"never followed":        {modeltest.Raw(http.StatusTemporaryRedirect, ""), 1},
		"503":                   {modeltest.Raw(http.StatusServiceUnavailable, ""), maxTries},
		"429": {func(w http.ResponseWriter, _ modeltest.Request) {
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(http.StatusTooManyRequests)
		}, 1},
	} {
		report, requests := r.run(c.turn)
		if wantRun(t, report, stopped); len(requests) != c.tries {
			t.Errorf("%s: %d tries; want %d", stopped, len(requests), c.tries)
		}
	}
}

func TestABusyEndpointIsAskedAgain(t *testing.T) {
	report, _ := newRig(t).run(modeltest.Raw(http.StatusTooManyRequests, ""), modeltest.Raw(http.StatusBadGateway, ""), list, done)
	wantRun(t, report, "", "succeeded")
}

func TestASilentModelTimesOut(t *testing.T) {
	r, release := newRig(t), make(chan struct{})
	defer close(release)
	r.Model, _ = scripted(t, after(func() { <-release }, done))
	r.Model.timeout = 10 * time.Millisecond
	wantRun(t, Run(t.Context(), r.Options), "raise --timeout")
}
