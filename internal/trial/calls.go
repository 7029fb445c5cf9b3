package trial

import (
	"errors"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A task is what a replay knows of a recorded one, beside what each world has.
type task struct {
	// recorded is nil if its entry, or that of a task above it, cannot be read.
	recorded *state.Task
	// barred is, for each world, why it would not have been started there.
	barred [2]*action.Reason
	// damaged is set once something that it sent or read has been found altered.
	damaged bool
}

func (r *replaying) task(id action.ID) *task {
	t := r.tasks[id]
	if t != nil {
		return t
	}
	t = new(task)
	r.tasks[id] = t
	recorded, _ := r.Task(r.ctx, id) // its calls are counted as not replayed
	if recorded == nil || !recorded.Parent.IsZero() && r.task(recorded.Parent).recorded == nil {
		return t
	}
	t.recorded = new(*recorded)
	t.recorded.Standing = state.Standing{} // each world counts its own strikes
	r.texts += 500 + len(recorded.Instruction) + 600*len(recorded.Bindings)
	for i, w := range r.worlds {
		// A key that has gone since was good then. One that only the new configuration drops is a change.
		if r.Head.Roster[recorded.By.Key].Name != recorded.By.Name {
			w.trial.Enrol(recorded.By)
		}
		if w.SaveTask(t.recorded); recorded.Parent.IsZero() {
			t.barred[i] = w.trial.MayStart(recorded)
		} else {
			t.barred[i] = r.task(recorded.Parent).barred[i]
		}
	}
	return t
}

// whateverTheConfiguration are the denials that no configuration would have spared a call.
var whateverTheConfiguration = []action.Code{action.Unauthenticated, action.Frozen, action.MalformedRequest, action.TooLarge, action.IdempotencyConflict}

// An answer is one world's to one call.
type answer struct {
	op.Verdict
	message string
}

func (r *replaying) call(s *step) {
	facts, calls := s.Facts.Proposed, s.calls
	t := r.task(facts.By.Task)
	switch {
	case calls == nil:
		t.damaged = true
		r.gap(1, "a call whose payload is altered or missing")
		return
	case t.recorded == nil:
		r.gap(1, "a call whose task's entry cannot be read")
		return
	case slices.Contains(whateverTheConfiguration, facts.Code), facts.Code == action.Suspended && facts.By.Task.Index() < r.start:
		r.report.Calls++
		return
	}
	for i, w := range r.worlds {
		if s.holds[i] == nothing && !r.trace(w, t, &calls[i], facts.Action) {
			r.gap(1, "a call whose rules ask where its values came from, when what its task read is altered or missing")
			return
		}
	}
	var answers [2]answer
	for i, w := range r.worlds {
		if reason := t.barred[i]; reason != nil {
			answers[i] = answer{op.Verdict{State: action.Denied, Code: reason.Code}, "its task would not have started: " + reason.Message}
		} else {
			answers[i] = w.decide(s, i)
		}
	}
	switch {
	case r.err != nil:
	case facts.Code == action.Suspended && (answers[0].Code == action.MalformedRequest || answers[1].Code == action.MalformedRequest):
		r.gap(1, "a call of a suspended task, whose arguments were not kept whole")
	default:
		r.report.Calls++
		r.compare(s.Entry, &calls[0], answers[0], answers[1])
	}
}

// recordedCall leaves out the agent's note, which a tool takes only while it can be held.
func recordedCall(e *entry.Entry) (call state.Call, request *op.Request, err error) {
	facts, kept := e.Facts.Proposed, &e.Payload
	call = state.Call{Caller: facts.By, Tool: facts.Tool + kept.Tool, Body: kept.Args, DecideOnly: facts.DecideOnly, Entropy: facts.Action.Entropy()}
	switch {
	case kept.Request != nil:
		if request, err = op.ParseRequest(kept.Request); err != nil {
			return call, nil, err
		}
		call.Body = request.Args
	case kept.Args == nil:
		call.Body = []byte(kept.Unparsed)
	}
	if kept.Source != nil {
		call.Source = &state.SourceFile{Source: *kept.Source, Doubts: func(*op.Payment) ([]string, string) { return nil, "" }}
	} else if fault, unread := strings.CutPrefix(kept.Message, "source: "); unread && kept.Request != nil {
		call.Source = &state.SourceFile{Fault: errors.New(fault)}
	}
	return call, request, nil
}

// trace finds origins afresh, since those on record went by the rules and trusted fields of their day.
func (r *replaying) trace(w *world, t *task, call *state.Call, id action.ID) (known bool) {
	tool, args := call.Args()
	if tool == nil {
		return true
	}
	values := traced(tool, args)
	if values == nil {
		return true
	}
	var err error
	call.Origins, err = r.Origins(r.ctx, w.config, call.Caller.Task, id, values)
	return err == nil && !t.damaged
}

func (w *world) decide(s *step, i int) answer {
	call, recorded := &s.calls[i], s.Facts.Proposed
	if task := w.Task(call.Caller.Task); task.Implicit { // a shorter ttl would only have started the next one sooner
		renewed := *task
		renewed.Began = w.Now
		w.SaveTask(&renewed)
	}
	if s.holds[i] != nothing {
		defer w.trial.Presume(call, s.recorded, s.Payload.Request, s.holds[i] == guards)()
	}
	facts, message := w.trial.Propose(call)
	// The log says what became of it only if it began the same way. Otherwise it is taken to use all that it can.
	if facts.Action == recorded.Action && facts.State != recorded.State {
		w.trial.Succeed(facts.Action)
	}
	return answer{verdictOf(facts), message}
}

func (r *replaying) compare(e *entry.Entry, call *state.Call, before, after answer) {
	const examples = 3
	if strictness(before.Verdict) == strictness(after.Verdict) {
		return
	}
	i := slices.IndexFunc(r.report.Changes, func(c op.VerdictChange) bool {
		return c.Tool == call.Tool && c.Before == before.Verdict && c.After == after.Verdict
	})
	if i < 0 {
		i = len(r.report.Changes)
		r.report.Changes = append(r.report.Changes, op.VerdictChange{
			Tool: call.Tool, Before: before.Verdict, After: after.Verdict, Widens: strictness(after.Verdict) < strictness(before.Verdict),
		})
	}
	change := &r.report.Changes[i]
	change.Calls++
	pays := func(w *world) bool {
		return w.config.Tools[call.Tool] != nil && w.config.Tools[call.Tool].Account != ""
	}
	if e.Payload.Request == nil && slices.ContainsFunc(r.worlds[:], pays) {
		if named, _ := contract.Values(call.Body, "source"); named != nil {
			change.Unread++
		}
	}
	if len(change.Examples) == examples {
		return
	}
	stricter := after
	if change.Widens {
		stricter = before
	}
	example := op.ReplayedCall{ID: e.Facts.Proposed.Action.String(), Proposed: e.Time, Title: op.Abbreviate(string(call.Body), 200), Reason: op.Abbreviate(stricter.message, 300)}
	if request, err := op.ParseRequest(e.Payload.Request); err == nil && (request.Payment != nil || request.Change != nil) {
		example.Title = request.Title()
	}
	change.Examples = append(change.Examples, example)
}
