package gate_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/state"
)

func callOf(t *testing.T, agent *gatetest.Agent, tool, arguments string) state.Call {
	t.Helper()
	task, err := action.ParseID(agent.Grant.ID)
	check(t, err)
	return state.Call{Caller: entry.Caller{Task: task}, Tool: tool, Body: []byte(arguments)}
}

func wantCode(t *testing.T, err error, want action.Code) {
	t.Helper()
	if err == nil || action.ReasonFor(err, "").Code != want {
		t.Fatalf("got %v; want %s", err, want)
	}
}

func TestTaskHoldsOnlySoManyActions(t *testing.T) {
	g, agent := payables(t)
	var calls sync.WaitGroup
	for i := range state.MaxHeld - 1 {
		call := callOf(t, agent, "pay", payment(northwind, fmt.Sprintf("%d.%02d", 1+i/100, i%100), fmt.Sprint("A", i)))
		calls.Go(func() {
			if a, err := g.Core().Call(call); err != nil || a.State != action.Held {
				t.Errorf("payment %d is %+v: %v", i, a, err)
			}
		})
	}
	calls.Wait()
	last := hold(agent, contoso, "1.00", "B1")
	g.Restart()
	oneMore := func(want string) {
		a, err := agent.CallOnce(t.Context(), "pay", []byte(payment(contoso, "2.00", "B2")), "key-1")
		check(t, err)
		gatetest.Want(t, a, want)
	}
	oneMore("denied too_many_requests 2000")
	if again := hold(agent, contoso, "1.00", "B1"); again != last {
		t.Errorf("a repeat of %s is %s", last, again)
	}
	agent.Expect("succeeded", "find_payee", `{"name":"Contoso"}`)
	hold(g.Agent("payables"), contoso, "3.00", "B3")
	g.Sign("submitted", "alice", last)
	oneMore("held")
}

func TestStartersTasksHoldOnlySoManyActions(t *testing.T) {
	g, agent := payables(t)
	g.Core().LimitHeld(3)
	first := hold(agent, northwind, "1.00", "A1")
	for _, invoice := range []string{"A2", "A3"} {
		hold(g.Agent("payables"), northwind, "1.00", invoice)
	}
	another := g.Agent("payables")
	oneMore := func(want string) {
		g.Advance(time.Second) // they are counted no more often
		a, err := another.CallOnce(t.Context(), "pay", []byte(payment(contoso, "2.00", "B1")), "key-1")
		check(t, err)
		gatetest.Want(t, a, want)
	}
	oneMore("denied too_many_requests whoever started")
	if again := hold(agent, northwind, "1.00", "A1"); again != first {
		t.Errorf("a repeat of %s is %s", first, again)
	}
	another.Expect("succeeded", "find_payee", `{"name":"Contoso"}`)
	hold(g.AgentOf("weekly", client.TaskRequest{Role: "payables"}), contoso, "3.00", "B2")
	g.Sign("submitted", "alice", first)
	oneMore("held")
	g.Verify("alice")
}

func TestHungUpstreamStarvesNobodyElse(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/notes/hang" {
			<-release
		}
		_, _ = io.WriteString(w, `{}`)
	}))
	defer upstream.Close()
	defer close(release)
	g := gatetest.Start(t, gatetest.Edit(t, deskConfig, "UPSTREAM", upstream.URL,
		"tools:", `  other: { type: http, url: "`+upstream.URL+`" }`+"\ntools:\n  ping: { use: other.request, effect: read, with: { method: GET, path: /ping } }",
		"mail], started_by: [nightly]", "mail, ping], started_by: [nightly, alice]", "roles:", "roles:\n  pinger: { tools: [ping], started_by: [nightly] }"))
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	hang := func(agent *gatetest.Agent) error {
		_, err := g.Core().CallWithin(gone, callOf(t, agent, "note", `{"ticket":"hang"}`), nil)
		return err
	}
	for task, share := range []int{256, 256, 256, 128} {
		noisy := g.Agent("support")
		noisy.Expect("succeeded", "look", `{}`)
		var calls sync.WaitGroup
		for range share {
			calls.Go(func() {
				if err := hang(noisy); err != nil {
					t.Errorf("task %d: %v", task, err)
				}
			})
		}
		calls.Wait()
		if share == 256 {
			wantCode(t, hang(noisy), action.TooManyRequests)
		}
	}
	quiet := g.Agent("support")
	wantCode(t, hang(quiet), action.Busy)
	g.AgentOf("alice", client.TaskRequest{Role: "support"}).Expect("succeeded", "note", `{"ticket":"a"}`)
	quiet.Expect("succeeded", "ping", `{}`)
	g.Sign("succeeded", "alice", quiet.Expect("held", "mail", `{}`).ID)
	g.Agent("pinger").Expect("denied not_permitted", "note", `{"ticket":"a"}`)
}

func TestFullQueueTurnsAgentsAwayAndLetsPeopleThrough(t *testing.T) {
	g, agent := payables(t)
	stuck, release := make(chan struct{}), make(chan struct{})
	g.AroundCommit(func(commit func() error) error {
		g.AroundCommit(nil)
		close(stuck)
		<-release
		return commit()
	})
	const queue = 4096
	call := callOf(t, agent, "pay", payment(northwind, "1.00", "A1"))
	var calls sync.WaitGroup
	answers := make(chan *state.Action, queue+1)
	for i := range queue + 1 {
		calls.Go(func() {
			a, _ := g.Core().Call(call)
			answers <- a
		})
		if i == 0 {
			<-stuck
		}
	}
	eventually(t, "the queue was full", func() bool { return g.Core().Vitals().Queued == queue })
	_, err := g.Core().Call(call)
	wantCode(t, err, action.Busy)

	var frozen *state.Action
	calls.Go(func() { frozen, err = g.Core().Change(personOf(g, "dave"), "freeze", struct{}{}) })
	eventually(t, "the freeze had queued", func() bool { return g.Core().Vitals().Queued == queue+1 })
	close(release)
	calls.Wait()
	check(t, err)
	close(answers)
	denied := 0
	for a := range answers {
		if a != nil && a.State == action.Denied && a.ID.Index() > frozen.ID.Index() {
			denied++
		}
	}
	if denied != queue {
		t.Errorf("the freeze overtook %d of the %d calls that had queued", denied, queue)
	}
}

func personOf(g *gatetest.Gate, name string) entry.Caller {
	for key, holder := range g.Core().View().Roster {
		if holder.Name == name {
			return entry.Caller{Name: name, Key: key}
		}
	}
	return entry.Caller{}
}

func TestInstructionHasALimit(t *testing.T) {
	g, _ := payables(t)
	_, err := g.As("nightly").StartTask(t.Context(), client.TaskRequest{Role: "payables", Instruction: strings.Repeat("x", 64<<10+1)})
	wantError(t, err, "too_large 64 KiB")
}
