package gate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// together makes n calls at once, and returns the distinct actions by "STATE CODE".
func together(t *testing.T, n int, call func(i int) (*client.Action, error)) map[string][]string {
	t.Helper()
	actions, errs := make([]*client.Action, n), make([]error, n)
	var calls sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		calls.Go(func() {
			<-start
			actions[i], errs[i] = call(i)
		})
	}
	close(start)
	calls.Wait()
	check(t, errors.Join(errs...))
	ids := map[string][]string{}
	for _, a := range actions {
		outcome := a.State
		if a.Reason != nil {
			outcome += " " + a.Reason.Code
		}
		if !slices.Contains(ids[outcome], a.ID) {
			ids[outcome] = append(ids[outcome], a.ID)
		}
	}
	return ids
}

func TestConcurrentProposalsCannotPassACap(t *testing.T) {
	g, agent := payables(t, totalLimit, smallTotal)
	agents := []*gatetest.Agent{agent, g.AgentOf("weekly", payablesTask)}
	ids := together(t, 100, func(i int) (*client.Action, error) {
		return agents[i%2].Call(t.Context(), "pay", []byte(payment(northwind, "7.00", fmt.Sprint("A", i))))
	})
	held := ids["held signature_required"]
	if len(held) != 14 || len(ids["denied limit_exceeded"]) != 86 {
		t.Fatalf("want 14 held and 86 over the limit; got %v", ids)
	}
	g.Sign("submitted", "alice", held...)
	paidOnly(t, g, strings.Join(slices.Repeat([]string{northwind + " 7.00"}, 14), ", "))
}

func TestConcurrentRepeatsPayOnce(t *testing.T) {
	g, agent := payables(t)
	agents := []*gatetest.Agent{agent, g.AgentOf("weekly", payablesTask)}
	spellings := []string{"INV-3317", "inv 3317", "INV3317"}
	ids := together(t, 100, func(i int) (*client.Action, error) {
		return agents[i%2].Call(t.Context(), "pay", []byte(payment(northwind, "7.00", spellings[i%3])))
	})
	held := ids["held signature_required"]
	if len(held) != 1 || len(ids) != 2 || ids["denied duplicate"] == nil {
		t.Fatalf("want one held and only duplicates beside it; got %v", ids)
	}

	g.Sign("submitted", "alice", held...)
	paidOnly(t, g, northwind+" 7.00")
}

func TestRacingSignersPayOnce(t *testing.T) {
	g, agent := payables(t)
	id, names := hold(agent, northwind, "7.00", "A1"), []string{"alice", "bob"}
	signatures := make([]client.Signature, 10)
	for i := range signatures {
		signatures[i] = g.Signature(names[i%2], g.Statement(names[i%2], id), id)
	}
	signers := []*client.Client{g.As(names[0]), g.As(names[1])}
	ids := together(t, len(signatures), func(i int) (*client.Action, error) {
		actions, err := signers[i%2].Submit(t.Context(), signatures[i])
		if refusal, ok := errors.AsType[*client.Error](err); ok {
			return &client.Action{ID: fmt.Sprint(i), State: "rejected", Reason: &refusal.Reason}, nil
		} else if err != nil {
			return nil, err
		}
		return &actions[0], nil
	})
	if len(ids["rejected wrong_state"]) != len(signatures)-1 {
		t.Fatalf("want all signatures but one to come too late; got %v", ids)
	}
	g.Await("submitted", "alice", id)
	paidOnly(t, g, northwind+" 7.00")
}

func TestConcurrentRetriesSendOnce(t *testing.T) {
	t.Parallel()
	d := startDesk(t, "")
	together(t, 100, func(int) (*client.Action, error) {
		return d.agent.CallOnce(t.Context(), "note", []byte(`{"ticket":"a"}`), "key-1")
	})
	d.sentOnly(t, 1)
}
