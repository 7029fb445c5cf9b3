package state

import (
	"bytes"
	"errors"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Permit is leave to do one request, once. Only this package can make one
// that works, and a connector acts on nothing else.
type Permit struct {
	order atomic.Pointer[Order]
	id    action.ID
	tool  *config.Tool
}

// An Order is what a permit permits.
type Order struct {
	ID        action.ID
	Operation string
	Effect    action.Effect
	Request   *op.Request
	// Signed and Task are for a connector whose upstream checks signatures itself. An action that needed none has neither.
	Signed *Action
	Task   *Task
	// Terms are those under which a request to a vault was decided.
	Terms *op.Terms
}

func newPermit(id action.ID, tool *config.Tool, request *op.Request, signed *Action, task *Task) *Permit {
	p := &Permit{id: id, tool: tool}
	p.order.Store(&Order{id, tool.OperationName, tool.Effect, request, signed, task, nil})
	return p
}

// ID returns the action.
func (p *Permit) ID() action.ID { return p.id }

// Tool returns the tool as it was configured when the action was decided.
func (p *Permit) Tool() *config.Tool { return p.tool }

// Spend returns the order the first time, and an error ever after.
func (p *Permit) Spend() (*Order, error) {
	if order := p.order.Swap(nil); order != nil {
		return order, nil
	}
	return nil, errors.New("the permit has been spent, or was not made by the gate")
}

var errNoQuorum = action.Because(action.BadSignature, "its signatures no longer make a quorum; propose it again")

// Authorize returns a permit for each action that is approved and still may
// run. It ends those that may not.
func (s *State) Authorize(ids []action.ID) (permits []*Permit) {
	for _, id := range ids {
		a := s.store.Action(id)
		if a == nil || a.State != action.Approved {
			continue
		}
		tool, request, v, ok := s.decideAgain(a)
		switch {
		case !ok:
		case !s.quorate(a, v.Panel):
			s.end(id, action.Denied, entry.Caller{}, errNoQuorum)
		default:
			permit := newPermit(id, tool, request, a, s.taskFor(a.Proposal()))
			if _, vaulted := tool.Settings.(op.Vaulted); vaulted {
				permit.order.Load().Terms = new(s.Terms(tool.Connector))
			}
			permits = append(permits, permit)
		}
	}
	return permits
}

// Dispatch records a staged envelope and starts its actions. Staging takes time,
// so it decides once more; if any action may no longer run, none starts.
func (s *State) Dispatch(connector, run string, ids []action.ID, envelope jsontext.Value) bool {
	if len(s.Authorize(ids)) != len(ids) {
		return false
	}
	s.record(entry.Facts{Dispatched: &entry.Dispatched{Connector: connector, Actions: ids, Run: run}}, entry.Payload{Envelope: envelope})
	return true
}

// decideAgain takes a waiting action down the whole road again, from its stored
// bytes and under today's configuration. If it no longer passes, it ends.
func (s *State) decideAgain(a *Action) (tool *config.Tool, request *op.Request, v verdict, ok bool) {
	if s.expireIfDue(a) {
		return nil, nil, v, false
	}
	tool = s.Config.Tools[a.Proposed.Tool]
	task := s.taskFor(a.Proposal())
	request, reason := s.unchanged(a, tool, task)
	if reason == nil {
		v, reason = s.decide(tool, task, request, &a.Proposal().Payload, a)
	}
	if reason != nil {
		s.end(a.ID, action.Denied, entry.Caller{}, reason)
		return nil, nil, v, false
	}
	v.Panel = s.PanelOf(a).and(v.Panel)
	return tool, request, v, true
}

// unchanged returns the request if proposing it now would give the very bytes that were held.
func (s *State) unchanged(a *Action, tool *config.Tool, task *Task) (*op.Request, *action.Reason) {
	held, err := a.Request()
	if err != nil {
		return nil, action.ReasonFor(err, action.Changed)
	}
	if reason := s.stillPermitted(a, tool, task); reason != nil {
		return nil, reason
	}
	request, stored, reason := s.prepareAgain(tool, held, a.Proposed.By, a.Proposal().Time)
	if reason == nil && !bytes.Equal(stored, a.Proposal().Payload.Request) {
		reason = action.Because(action.Changed, "something that the request was made from, such as a list's entry or the configuration, has changed; propose it again")
	}
	return request, reason
}

// stillPermitted is what can be asked of a waiting action without its request.
func (s *State) stillPermitted(a *Action, tool *config.Tool, task *Task) *action.Reason {
	switch {
	case tool == nil || tool.Digest != a.Proposed.Hold.Line.Definition || a.Proposed.Hold.Line.Action != a.SignedAs():
		return action.Because(action.Changed, "the tool's definition has changed since this was proposed; propose it again")
	case a.Proposed.By.IsAgent() && (task == nil || task.Revoked || !s.mayCall(Principal{Run: task}, tool)):
		return action.Because(action.NotPermitted, "the task that proposed this no longer has the tool %s", tool.Name)
	}
	return s.frozenFor(tool, a.Proposed)
}
