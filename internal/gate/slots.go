package gate

import (
	"context"
	"sync"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// An upstream that hangs ties up no more calls than these, and one task no more than its share of them.
const callsPerConnector, callsPerTask = 1024, 256

type slots struct {
	mu    sync.Mutex
	taken map[slot]int
}

// A slot with no task counts the calls of all of them.
type slot struct {
	connector string
	task      action.ID
}

// takeSlot refuses a call before it is on record. Unless it fails, call free once the upstream has answered.
func (g *Gate) takeSlot(ctx context.Context, call *state.Call) (free func(), err error) {
	view := g.View()
	tool := view.Config.Tools[call.Tool]
	if tool == nil || tool.Effect.NeedsSignature() || call.DecideOnly || !call.Caller.IsAgent() {
		return func() {}, nil
	}
	mine := slot{tool.Connector, call.Caller.Task}
	refusal := g.slots.take(mine)
	if refusal == nil {
		return func() { g.slots.free(mine) }, nil
	}
	task, err := g.TaskOf(context.WithoutCancel(ctx), call.Caller)
	if err != nil || view.Permits(state.Principal{Caller: call.Caller, Run: task}, tool) {
		return nil, refusal
	}
	call.Fault = state.NoSuchTool(call.Tool) // a stranger to the tool must not learn that it exists
	return func() {}, nil
}

func (s *slots) take(mine slot) *action.Reason {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slot{connector: mine.connector}
	switch {
	case s.taken[mine] >= callsPerTask:
		return action.Because(action.TooManyRequests, "%d of this task's calls are waiting for this upstream, which is the limit; nothing has run, so call again when some have ended", callsPerTask)
	case s.taken[all] >= callsPerConnector:
		return action.Because(action.Busy, "%d calls are waiting for this upstream, which is the limit; nothing has run, so call again shortly", callsPerConnector)
	case s.taken == nil:
		s.taken = map[slot]int{}
	}
	s.taken[mine]++
	s.taken[all]++
	return nil
}

func (s *slots) free(mine slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, one := range []slot{mine, {connector: mine.connector}} {
		if s.taken[one]--; s.taken[one] == 0 {
			delete(s.taken, one)
		}
	}
}
