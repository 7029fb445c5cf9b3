package gate

import (
	"context"
	"sync"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/share"
	"github.com/countersign-gate/countersign/internal/state"
)

// An upstream that hangs ties up no more calls than these, and one task, or one starter's tasks, only a share of them.
const callsPerConnector, callsPerTask = 1024, 256

type slots struct {
	mu    sync.Mutex
	taken map[slot]int
}

// A slot with no task counts the calls of all of a starter's, and one with no starter either those of everyone.
type slot struct {
	connector, starter string
	task               action.ID
}

func (s slot) ofStarter() slot  { return slot{connector: s.connector, starter: s.starter} }
func (s slot) ofEveryone() slot { return slot{connector: s.connector} }

// takeSlot refuses a call before it is on record. Unless it fails, call free once the upstream has answered.
func (g *Gate) takeSlot(ctx context.Context, call *state.Call) (free func(), err error) {
	view := g.View()
	tool := view.Config.Tools[call.Tool]
	if tool == nil || tool.Effect.NeedsSignature() || call.DecideOnly || !call.Caller.IsAgent() {
		return func() {}, nil
	}
	task, err := g.TaskOf(context.WithoutCancel(ctx), call.Caller)
	if task == nil { // the writer denies the call of a task that it does not know
		return func() {}, err
	}
	mine := slot{tool.Connector, task.By.Name, task.Task}
	refusal := g.slots.take(mine)
	if refusal == nil {
		return func() { g.slots.free(mine) }, nil
	}
	if view.Permits(state.Principal{Caller: call.Caller, Run: task}, tool) {
		return nil, refusal
	}
	call.Fault = state.NoSuchTool(call.Tool) // a stranger to the tool must not learn that it exists
	return func() {}, nil
}

func (s *slots) take(mine slot) *action.Reason {
	s.mu.Lock()
	defer s.mu.Unlock()
	own, starters, all := s.taken[mine]+1, s.taken[mine.ofStarter()]+1, s.taken[mine.ofEveryone()]+1
	switch {
	case own > callsPerTask:
		return action.Because(action.TooManyRequests, "%d of this task's calls are waiting for this upstream, which is the limit; nothing has run, so call again when some have ended", callsPerTask)
	case !share.Fair(starters, callsPerConnector-all):
		return action.Because(action.Busy, "too many calls are waiting for this upstream, and the tasks of whoever started this one have their share; nothing has run, so call again shortly")
	case s.taken == nil:
		s.taken = map[slot]int{}
	}
	s.taken[mine], s.taken[mine.ofStarter()], s.taken[mine.ofEveryone()] = own, starters, all
	return nil
}

func (s *slots) free(mine slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, one := range []slot{mine, mine.ofStarter(), mine.ofEveryone()} {
		if s.taken[one]--; s.taken[one] == 0 {
			delete(s.taken, one)
		}
	}
}
