package gate_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// inject fails one commit, and returns the count of commits since. The zero Fault fails none.
func inject(g *gatetest.Gate, fault gatetest.Fault) *atomic.Int64 {
	commits := new(atomic.Int64)
	g.AroundCommit(func(commit func() error) error {
		switch {
		case commits.Add(1) != int64(fault.Commit):
			return commit()
		case fault.Kept:
			return errors.Join(gatetest.ErrDisk, commit())
		}
		return gatetest.ErrDisk
	})
	return commits
}

// atEveryCommit runs a story unharmed to count its commits, and then with each
// of them lost, and kept but reported as failed. The story returns its count.
func atEveryCommit(t *testing.T, story func(*testing.T, gatetest.Fault) int) {
	t.Parallel()
	commits := story(t, gatetest.Fault{})
	if commits < 2 {
		t.Fatalf("the story has %d commits; an effect needs one before it and one after", commits)
	}
	for n := 1; n <= commits; n++ {
		for _, kept := range []bool{false, true} {
			t.Run(fmt.Sprintf("commit %d kept %t", n, kept), func(t *testing.T) {
				t.Parallel()
				if reached := story(t, gatetest.Fault{Commit: n, Kept: kept}); reached < n {
					t.Fatalf("the fault never fired: there were %d commits", reached)
				}
			})
		}
	}
}

func unavailable(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Reason.Code == string(action.Unavailable)
}

func TestPlainCallSurvivesEveryFailedCommit(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, fault gatetest.Fault) int {
		d := startDesk(t, "")
		commits := inject(d.Gate, fault)
		call := func() (*client.Action, error) {
			return d.agent.CallOnce(t.Context(), "note", []byte(`{"ticket":"a"}`), "key-1")
		}
		made, err := call()
		if fault.Commit == 1 {
			wantError(t, err, "unavailable")
			d.sentOnly(t, 0)
			made, err = call()
		} else if fault.Commit > 1 && err == nil && (made.State != client.Running || made.Result != nil) {
			t.Fatalf("an outcome was told before it was known to be on record: %+v", made)
		}
		check(t, err)

		// On record as running, and nobody remembers that it was never sent.
		want, sent := "succeeded", int64(1)
		if fault == (gatetest.Fault{Commit: 1, Kept: true}) {
			want, sent = "unknown", 0
		}
		d.Await(want, "alice", made.ID)
		reached := commits.Load()
		d.sentOnly(t, sent)
		d.agent.Expect("succeeded", "note", `{"ticket":"b"}`)
		return int(reached)
	})
}

// signAnyway proposes and signs as a patient agent and signer would, trying once more when the gate is unavailable.
func signAnyway(t *testing.T, g *gatetest.Gate, agent *gatetest.Agent, tool, arguments string) (id string) {
	t.Helper()
	made, err := agent.Call(t.Context(), tool, []byte(arguments))
	if unavailable(err) {
		made, err = agent.Call(t.Context(), tool, []byte(arguments))
	}
	check(t, err)
	if _, err = g.TrySign("alice", made.ID); unavailable(err) {
		if _, err = g.TrySign("alice", made.ID); err != nil {
			wantError(t, err, "wrong_state") // the first signature was kept after all
			return made.ID
		}
	}
	check(t, err)
	return made.ID
}

func TestSignedPaymentSurvivesEveryFailedCommit(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, fault gatetest.Fault) int {
		g := gatetest.StartPayables(t, totalLimit, smallTotal)
		agent := g.Agent("payables")
		commits := inject(g, fault)
		g.Await("submitted", "alice", signAnyway(t, g, agent, "pay", payment(northwind, "60.00", "A1")))
		reached := commits.Load()
		g.AroundCommit(nil)

		// It counts against the limit exactly once.
		agent.Expect("denied limit_exceeded", "pay", payment(northwind, "40.01", "A2"))
		hold(agent, northwind, "40.00", "A2")
		paidOnly(t, g, northwind+" 60.00")
		return int(reached)
	})
}

func TestSignedRequestSurvivesEveryFailedCommit(t *testing.T) {
	atEveryCommit(t, func(t *testing.T, fault gatetest.Fault) int {
		d := startDesk(t, "")
		commits := inject(d.Gate, fault)
		id := signAnyway(t, d.Gate, d.agent, "mail", `{}`)
		want, sent := "succeeded", int64(1)
		if fault == (gatetest.Fault{Commit: 3, Kept: true}) { // the dispatch, which cannot be looked up
			want, sent = "unknown", 0
		}
		d.Await(want, "alice", id)
		d.sentOnly(t, sent)
		return int(commits.Load())
	})
}

func TestNoAnswerWithoutARecord(t *testing.T) {
	t.Parallel()
	d := startDesk(t, "")
	d.AroundCommit(func(func() error) error { return gatetest.ErrDisk })
	for _, tool := range []string{"look", "mail", "no_such_tool"} {
		_, err := d.agent.Call(t.Context(), tool, []byte(`{}`))
		wantError(t, err, "unavailable")
	}
	_, err := d.As("nightly").StartTask(t.Context(), client.TaskRequest{Role: "support"})
	wantError(t, err, "unavailable")
	d.sentOnly(t, 0)
}
