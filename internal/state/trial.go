package state

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Trial decides as a gate does, in a state that nobody acts on. Its owner sets the time and
// says what became of each action. It checks no signature, so it never hands out a permit.
type Trial struct {
	s   *State
	log trialLog
	// unguarded is the configuration without on_list and rules.
	unguarded *config.Config
}

// trialLog keeps only the latest proposal.
type trialLog struct {
	proposal *entry.Entry
	err      error
}

func (l *trialLog) Append(e *entry.Entry) {
	if e.Facts.Proposed != nil {
		l.proposal = e
	}
}
func (l *trialLog) Fail(err error)                  { l.err = cmp.Or(l.err, err) }
func (*trialLog) Waiting(action.ID) []action.ID     { return nil }
func (*trialLog) Children(action.ID) []action.ID    { return nil }
func (*trialLog) Marked(action.Hash, int) []*Action { return nil }
func (*trialLog) Notify(string, notice.Notice)      {}

// NewTrial puts a configuration in force, unfrozen, over tables of the trial's own.
// It has the keys of the gate whose head is given, which may be the zero Head.
func NewTrial(kinds op.Kinds, store Tables, of Head, c *config.Config) (*Trial, error) {
	silent := *c
	silent.Document.Notify = nil
	t := &Trial{unguarded: new(silent)}
	t.unguarded.Tools = map[string]*config.Tool{}
	for name, tool := range c.Tools {
		bare := *tool
		bare.OnList, bare.Rules, t.unguarded.Tools[name] = nil, nil, &bare
	}
	t.s = New(kinds, store, &t.log)
	t.s.Founded, t.s.hashKey, t.s.compiled, t.s.Size = new(entry.Founded), of.hashKey, &silent, 1
	t.s.mac = t.s.newMAC()
	keys := cmp.Or(of.Governance, new(Governance))
	return t, t.s.govern(Governance{Stored: c.Stored, Enrolled: keys.Enrolled, Keyed: keys.Keyed})
}

// Head returns the configuration and the time.
func (t *Trial) Head() *Head { return &t.s.Head }

// Err reports an entry that did not fit, after which no verdict can be believed.
func (t *Trial) Err() error { return t.log.err }

// Enrol takes a caller's key for good.
func (t *Trial) Enrol(caller entry.Caller) { t.s.Roster[caller.Key] = config.Holder{Name: caller.Name} }

// MayStart says why a task's starter could not start it, or returns nil.
func (t *Trial) MayStart(task *Task) *action.Reason {
	return t.s.mayStart(Start{Caller: task.By, Role: task.Role, Bindings: task.Bindings})
}

// StartTask is the gate's.
func (t *Trial) StartTask(start Start) (*Task, error) { return t.s.StartTask(start) }

// Propose is the gate's. It returns the facts of the action that answers the call, and why it is held or denied.
func (t *Trial) Propose(c *Call) (facts *entry.Proposed, message string) {
	if c.Source != nil { // or keeping the file would take the action's place in the log
		t.s.store.SaveClaim(t.s.SourceKey(c.Source.SHA256), new(Claim))
	}
	t.log.proposal = nil
	if earlier, _ := t.s.Propose(c); t.log.proposal == nil {
		return earlier.Proposed, "it repeats a call that is " + string(earlier.State)
	}
	return t.log.proposal.Facts.Proposed, t.log.proposal.Payload.Message
}

// Presume has Propose take a request as what the call's contract and connector make of it. If guarded, the
// call is also known to pass its tool's lists and rules. Either lasts until the returned function is called.
func (t *Trial) Presume(c *Call, request *op.Request, stored jsontext.Value, guarded bool) (end func()) {
	inForce := t.s.Config
	if guarded {
		t.s.Config = t.unguarded
	}
	c.checked = &checked{tool: t.s.Config.Tools[c.Tool], args: request.Args, request: request, stored: stored}
	return func() { t.s.Config = inForce }
}

// Succeed takes an action that is held or running to its success, as if whoever must had signed it.
func (t *Trial) Succeed(id action.ID) {
	if a := t.s.store.Action(id); a != nil && a.State == action.Held {
		t.s.record(entry.Facts{Moved: &entry.Moved{Action: id, State: action.Approved}}, entry.Payload{})
		t.s.record(entry.Facts{Dispatched: &entry.Dispatched{Actions: []action.ID{id}}}, entry.Payload{})
	}
	t.s.Finish(id, op.Outcome{State: action.Succeeded})
}

// Follow takes an action through a recorded step, if the trial has it in a state from which it can take that step.
func (t *Trial) Follow(id action.ID, e *entry.Entry) {
	if a := t.s.store.Action(id); a != nil {
		_ = t.s.step(a, e) // a step that does not fit changes nothing
	}
}

// Listing returns the change that would put an entry on a list.
func (t *Trial) Listing(list string, fields jsontext.Value) (*op.Change, *action.Reason) {
	tool := t.s.Config.Tools[builtin.Name+"."+builtin.ListAdd+"."+list]
	args, reason := tool.Contract.Check(fields)
	if reason != nil {
		return nil, reason
	}
	request, _, reason := t.s.prepare(tool, args, entry.Caller{}, t.s.Now)
	if reason != nil {
		return nil, reason
	}
	return request.Change, nil
}

// Enacts reports whether a change is to what calls are decided against, rather than to the configuration or the keys.
func Enacts(change *op.Change) bool {
	return change.Add != nil || change.Remove != nil || change.Override != nil || change.Paid != nil
}

// Enact makes such a change, as of a time.
func (t *Trial) Enact(id action.ID, change *op.Change, at time.Time) {
	now := t.s.Now
	t.s.Now = at
	if err := t.s.applyChange(&Action{ID: id, Proposed: new(entry.Proposed)}, change); err != nil {
		t.log.Fail(err)
	}
	t.s.Now = now
}
