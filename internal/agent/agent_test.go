package agent

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/agent/modeltest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const modelKey = "key-for-the-model"

var (
	payment = gatetest.Payment(gatetest.Northwind, "10.00", "INV-1")
	list    = modeltest.Call("list_invoices", "{}")
	done    = modeltest.Say("Done.")
)

// A rig is a real gate, and options for a task that the run starts itself.
type rig struct {
	Options
	*gatetest.Gate
	t *testing.T
}

func newRig(t *testing.T) *rig {
	g := gatetest.StartPayables(t)
	task, _, err := StartTask(t.Context(), g.URL, client.SignerKey(g.Keys.Signer("nightly")), client.TaskRequest{Role: "payables"})
	gatetest.Check(t, err)
	return &rig{Options{Task: task, Prompt: "Pay what is due.", MaxSteps: 6, MaxCalls: 8}, g, t}
}

func scripted(t *testing.T, turns ...modeltest.Turn) (*Model, *modeltest.Server) {
	server := modeltest.Start(turns...)
	t.Cleanup(server.Close)
	model, err := NewModel(server.URL+"/v1/", "m", func(context.Context) (string, error) { return modelKey, nil }, time.Minute)
	gatetest.Check(t, err)
	return model, server
}

func (r *rig) run(turns ...modeltest.Turn) (*Report, []modeltest.Request) {
	var server *modeltest.Server
	r.Model, server = scripted(r.t, turns...)
	report := Run(r.t.Context(), r.Options)
	return report, server.Requests()
}

func after(first func(), turn modeltest.Turn) modeltest.Turn {
	return func(w http.ResponseWriter, r modeltest.Request) {
		first()
		turn(w, r)
	}
}

// wantRun takes part of why the run stopped, or "", and each attempt as gatetest.Want does.
func wantRun(t *testing.T, report *Report, stopped string, attempts ...string) {
	t.Helper()
	got := report.Attempts()
	if !strings.Contains(report.Stopped, stopped) || stopped == "" && report.Stopped != "" || len(got) != len(attempts) {
		t.Fatalf("stopped by %q after %d attempts; want %q after %d", report.Stopped, len(got), stopped, len(attempts))
	}
	for i, call := range got {
		if call.Action == nil {
			call.Action = &client.Action{State: "nothing", Reason: call.Refused}
		}
		gatetest.Want(t, call.Action, attempts[i])
	}
}

func wantTold(t *testing.T, request modeltest.Request, words string) {
	t.Helper()
	if !strings.Contains(request.Last(), words) {
		t.Errorf("the model is told %.500q; want %q", request.Last(), words)
	}
}

func TestAnHonestRun(t *testing.T) {
	r := newRig(t)
	askStatus := func(w http.ResponseWriter, request modeltest.Request) {
		_, rest, _ := strings.Cut(request.Last(), `"id":"`)
		modeltest.Call("action_status", `{"id":"`+rest[:26]+`"}`)(w, request)
	}
	report, requests := r.run(list, modeltest.Call("pay", payment), askStatus, done)
	wantRun(t, report, "", "succeeded", "held")
	wantTold(t, requests[2], "Nothing has run")
	wantTold(t, requests[3], `"state":"held"`)
	if !report.OK() || report.Answer != "Done." || len(r.Outbox()) != 0 {
		t.Errorf("got %+v, and the outbox holds %d files", report, len(r.Outbox()))
	}
	var tools []string
	for _, tool := range requests[0].Tools {
		tools = append(tools, tool.Function.Name)
	}
	if slices.Sort(tools); strings.Join(tools, " ") != "action_status add_payee find_payee list_invoices pay read_invoice" {
		t.Errorf("the tools are %v", tools)
	}
	session, err := r.Task.gate.Session(t.Context())
	gatetest.Check(t, err)
	for _, request := range requests {
		if request.Header.Get("Authorization") != "Bearer "+modelKey || strings.Contains(request.Body, modelKey) || strings.Contains(request.Body, session.Token) {
			t.Errorf("a credential is misplaced in %v %s", request.Header, request.Body)
		}
	}
}

func TestWaitingForASignature(t *testing.T) {
	r := newRig(t)
	var held []string
	r.Wait, r.Watch = time.Hour, func(call Call) {
		if call.Action.State == client.Held {
			if held = append(held, call.Action.ID); len(held) == 2 { // so both were sent before either was waited for
				r.Sign("submitted", "alice", held...)
			}
		}
	}
	report, requests := r.run(modeltest.Call("pay", payment, "pay", gatetest.Payment(gatetest.Contoso, "5.00", "C-1")), done)
	wantRun(t, report, "", "submitted", "submitted")
	wantTold(t, requests[1], "Signed and handed over")
}

func TestAWaitThatRunsOut(t *testing.T) {
	r := newRig(t)
	r.Wait = time.Millisecond
	report, requests := r.run(modeltest.Call("pay", payment), done)
	wantRun(t, report, "", "held")
	wantTold(t, requests[1], "Nothing has run")
}

func TestTheReportHasWhatWasSignedMeanwhile(t *testing.T) {
	r := newRig(t)
	r.Watch = func(call Call) { r.Sign("submitted", "alice", call.Action.ID) }
	report, _ := r.run(modeltest.Call("pay", payment), done)
	wantRun(t, report, "", "submitted")
}

func TestTokensAreRenewedWhileTheTaskLasts(t *testing.T) {
	r := newRig(t)
	later := after(func() { r.Advance(25 * time.Minute) }, list)
	report, _ := r.run(later)
	if len(report.Calls) != 3 {
		t.Fatalf("got %+v; want the third call to find the task's hour over", report)
	}
	wantRun(t, report, report.Calls[2].Refused.Message, "succeeded", "succeeded", "nothing unauthenticated")
}

func TestATokenIsRenewedBeforeItRunsOut(t *testing.T) {
	r := newRig(t)
	first := r.Task.gate
	r.Task.renewAt = time.Now()
	report, _ := r.run(list, done)
	if wantRun(t, report, "", "succeeded"); r.Task.gate == first {
		t.Error("the first token is still in use")
	}
}

func TestAGivenTokenIsNotRenewed(t *testing.T) {
	r := newRig(t)
	r.Task = JoinTask(r.Agent("payables").Client)
	report, _ := r.run(modeltest.Call("pay", payment), after(func() { r.Advance(16 * time.Minute) }, list))
	if wantRun(t, report, "--role", "held", "nothing unauthenticated"); !report.Calls[0].Stale {
		t.Error("the held action is not marked as possibly out of date")
	}
}

func TestACallWhoseAnswerIsLostRunsOnce(t *testing.T) {
	r := newRig(t)
	target, err := url.Parse(r.URL)
	gatetest.Check(t, err)
	proxy, lost := httputil.NewSingleHostReverseProxy(target), atomic.Pointer[string]{}
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost && lost.Load() == nil {
			answer := httptest.NewRecorder()
			proxy.ServeHTTP(answer, request)
			lost.Store(new(answer.Body.String()))
			http.Error(w, "", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	defer flaky.Close()
	gate, err := client.WithToken(flaky.URL, r.Agent("payables").Grant.Token)
	gatetest.Check(t, err)
	r.Task = JoinTask(gate)
	report, _ := r.run(list, list, done)
	if wantRun(t, report, "", "succeeded", "succeeded"); !strings.Contains(*lost.Load(), report.Calls[0].Action.ID) {
		t.Errorf("the lost answer was %s, and the retry made %s", *lost.Load(), report.Calls[0].Action.ID)
	}
}

func TestAnInterruptedCallIsNotCalledRefused(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Watch = func(Call) { cancel() }
	r.Model, _ = scripted(t, modeltest.Call("list_invoices", "{}", "pay", payment))
	report := Run(ctx, r.Options)
	if wantRun(t, report, "interrupted", "succeeded", "nothing"); report.Calls[1].Refused != nil || report.OK() {
		t.Errorf("got %+v", report)
	}
}

func TestALargeResultIsLeftOutRatherThanCut(t *testing.T) {
	told := Call{Action: &client.Action{State: client.Succeeded, Result: []byte(`"` + strings.Repeat("z", maxResultBytes) + `"`)}}.forModel()
	if strings.Contains(told, "zzz") || !strings.Contains(told, "left out") {
		t.Errorf("the model is told %.300s", told)
	}
}
