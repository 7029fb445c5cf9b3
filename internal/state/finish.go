package state

import (
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// Finish records what came of a running action, or that an approved one could
// not be staged. An action that has moved on since is left as it is.
func (s *State) Finish(id action.ID, outcome op.Outcome) *Action {
	a := s.store.Action(id)
	if a == nil || a.State != action.Running && (a.State != action.Approved || !outcome.NoEffect) {
		return a
	}
	moved := &entry.Moved{Action: id, State: outcome.State, NoEffect: outcome.NoEffect && outcome.State == action.Failed}
	if outcome.Message != "" {
		moved.Code = action.Upstream
	}
	for _, seen := range outcome.Seen {
		moved.Seen = append(moved.Seen, s.seenKey(a.Proposed.By, seen))
	}
	s.record(entry.Facts{Moved: moved}, entry.Payload{Message: outcome.Message, Result: outcome.Result, Warnings: outcome.Warnings, Hidden: outcome.Hidden})
	return s.store.Action(id)
}

// Current returns an action as it stands, or nil.
func (s *State) Current(id action.ID) *Action { return s.store.Action(id) }

// carryOut finishes a running change to the gate. Folding its success makes the change.
func (s *State) carryOut(id action.ID, change *op.Change) {
	if settle := change.Settle; settle != nil {
		for _, settled := range settle.Actions {
			// A rail settles only what it has, and only if people were told what it knows.
			if a := s.signedAs(settled.ID); a != nil && a.Settleable(settle.Outcome) && a.titled() == settled {
				s.record(
					entry.Facts{Moved: &entry.Moved{Action: a.ID, State: a.settledAs(settle.Outcome), Code: action.Settled, NoEffect: settle.Outcome == action.Failed, SettledBy: id}},
					entry.Payload{Message: "people signed that it " + string(settle.Outcome) + ", in action " + id.String()},
				)
			}
		}
	}
	if change.Erase != nil {
		s.erase(id, change.Erase)
	}
	outcome := op.Outcome{State: action.Succeeded}
	if change.Delegate != nil {
		// Its id, never its token: results stay in the log.
		outcome.Result = fmt.Appendf(nil, `{"task":%q}`, s.delegate(id, change.Delegate).Task)
	}
	s.Finish(id, outcome)
}

func (a *Action) settledAs(outcome action.State) action.State {
	if a.State == action.Returned {
		return a.State
	}
	return outcome
}

// Withdraw cancels a held action for whoever proposed it.
func (s *State) Withdraw(caller entry.Caller, id action.ID) (*Action, error) {
	who, reason := s.admit(caller)
	if reason != nil {
		return nil, s.reject("withdraw", caller, reason)
	}
	a := s.store.Action(id)
	if a == nil || !who.Sees(s.taskOf(a.Proposed.By)) {
		return nil, s.reject("withdraw", caller, action.Because(action.NotFound, "there is no action %s", id))
	}
	proposer := a.Proposed.By.Name
	if task := s.taskOf(a.Proposed.By); task != nil {
		proposer = task.By.Name
	}
	switch {
	case who.Person && who.Name != proposer:
		return nil, s.reject("withdraw", caller, action.Because(action.NotPermitted, "action %s is not yours to withdraw; refuse it instead", id))
	case a.State != action.Held:
		return nil, s.reject("withdraw", caller, action.Because(action.WrongState, "action %s is %s; only a held action can be withdrawn", id, a.State))
	}
	s.end(id, action.Cancelled, caller, action.Because(action.Withdrawn, "it was withdrawn before it ran"))
	return s.store.Action(id), nil
}

// Tick does to an action what time alone does: it expires, its announcement ends, or people are reminded of it.
func (s *State) Tick(id action.ID) {
	a := s.store.Action(id)
	if a == nil || !a.State.Waiting() || s.Now.Before(a.Due()) || s.expireIfDue(a) {
		return
	}
	if matures := a.Matures(); matures.IsZero() || s.Now.Before(matures) {
		s.record(entry.Facts{Reminded: &entry.Reminded{Action: id}}, entry.Payload{})
		return
	}
	if s.approveIfQuorate(a); s.store.Action(id).State == action.Held {
		s.end(id, action.Denied, entry.Caller{}, errNoQuorum)
	}
}

func (s *State) expireIfDue(a *Action) bool {
	deadline := a.Proposed.Hold.Deadline
	if s.Now.Before(deadline) {
		return false
	}
	s.end(a.ID, action.Expired, entry.Caller{}, action.Because(action.NotSignedInTime, "it was not signed and sent by %s; propose it again", deadline.Format(time.RFC3339)))
	return true
}

// end takes an action that has not run to a final state.
func (s *State) end(id action.ID, state action.State, by entry.Caller, reason *action.Reason) {
	s.record(entry.Facts{Moved: &entry.Moved{Action: id, State: state, Code: reason.Code, By: by}}, entry.Payload{Message: reason.Message})
}
