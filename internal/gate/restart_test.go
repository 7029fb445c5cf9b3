package gate_test

import (
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestRequestThatMayHaveLeftIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		at   gatetest.Fault
		want string
		sent int64
	}{
		"approved":         {gatetest.AfterApproval, "succeeded", 1},
		"staged":           {gatetest.AfterStaging, "succeeded", 1},
		"dispatched":       {gatetest.AfterDispatch, "unknown", 0},
		"sent":             {gatetest.AfterRelease, "unknown", 1},
		"outcome recorded": {gatetest.AfterOutcome, "succeeded", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDesk(t, "")
			id := d.agent.Expect("held", "mail", `{}`).ID
			d.CrashWhileSigning(c.at, "alice", id)
			d.Restart()
			d.Await(c.want, "alice", id)
			if c.want == "unknown" && d.agent.Expect("unknown", "mail", `{}`).ID != id {
				t.Fatal("a repeat made a second action")
			}
			d.sentOnly(t, c.sent)
		})
	}
}

func TestRestartBeforeTheOutcomeOfAPlainCall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, arguments, want string }{
		{"look", `{}`, "failed upstream call again"},
		{"note", `{"ticket":"a"}`, "unknown upstream may or may not"},
	} {
		t.Run(c.tool, func(t *testing.T) {
			t.Parallel()
			d := startDesk(t, "")
			var recorded atomic.Bool
			d.AroundCommit(func(commit func() error) error {
				if recorded.Swap(true) {
					return gatetest.ErrDisk
				}
				return commit()
			})
			id := d.agent.Expect("running", c.tool, c.arguments).ID
			d.Stop()
			d.AroundCommit(nil)
			d.Restart()
			d.Await(c.want, "alice", id)
			d.sentOnly(t, 1)
		})
	}
}
