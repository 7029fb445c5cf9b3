package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A Recorder is the settings of a connector whose envelope says anew what is to be paid, as a bank file does.
type Recorder interface {
	// CheckRecord says how a recorded envelope differs from these orders. An erased request has only
	// its payment's accounts, names and amount, and no Args.
	CheckRecord(record jsontext.Value, run string, orders []Order) error
}

func (au *Auditor) checkDispatch(e *entry.Entry) error {
	s, run := au.s, e.Facts.Dispatched
	if len(run.Actions) == 0 {
		return errors.New("it sends nothing")
	}
	orders := make([]Order, len(run.Actions))
	for i, id := range run.Actions {
		a := s.store.Action(id)
		if a == nil || a.State != action.Approved {
			return fmt.Errorf("action %s ran without being approved", id)
		}
		request, _, err := au.decideAgain(a, "ran")
		if err != nil {
			return err
		}
		if s.Config.Tools[a.Proposed.Tool].Connector != run.Connector || a.Proposed.Governs && len(run.Actions) > 1 {
			return fmt.Errorf("action %s left by another way than its tool's", id)
		}
		orders[i] = Order{ID: id, Operation: s.Config.Tools[a.Proposed.Tool].OperationName, Request: request}
	}
	recorder, records := s.Config.Connectors[run.Connector].(Recorder)
	// A gate sends a rail the signed requests themselves, and the file is in the rail's log.
	if !records || e.Erased || !s.IsRail() && s.Config.Document.Connectors[run.Connector].Rail != "" {
		return nil
	}
	if err := recorder.CheckRecord(e.Payload.Envelope, run.Run, orders); err != nil {
		return fmt.Errorf("what was sent is not what was signed: %w", err)
	}
	return nil
}

// decideAgain demands of a waiting action what the gate does before it approves or sends one.
func (au *Auditor) decideAgain(a *Action, did string) (request *op.Request, v verdict, err error) {
	s := au.s
	tool, task := s.Config.Tools[a.Proposed.Tool], s.taskFor(a.Proposal())
	reason := cmp.Or(s.stillPermitted(a, tool, task), au.shutOut(task))
	if reason == nil {
		if request, err = au.requestOf(a.Proposal(), tool, task); err != nil {
			return nil, v, fmt.Errorf("action %s %s, and by then it %w", a.ID, did, err)
		}
		v, reason = au.decide(a.Proposal(), tool, task, request, a)
	}
	if reason != nil {
		return nil, v, fmt.Errorf("action %s %s, and by then it should have been denied: %w", a.ID, did, reason)
	}
	switch panel := s.PanelOf(a).and(v.Panel); {
	case !s.quorate(a, panel):
		err = fmt.Errorf("action %s %s with %d of the %d signatures that it needed, or without those of the right people", a.ID, did, len(s.approvers(a, panel)), panel.Quorum)
	case !s.IsRail() && refused(a):
		err = fmt.Errorf("action %s %s though it had been refused", a.ID, did)
	case s.Now.Before(a.Matures()):
		err = fmt.Errorf("action %s %s before others could veto it", a.ID, did)
	case !s.Now.Before(a.Proposed.Hold.Deadline):
		err = fmt.Errorf("action %s %s after it had expired", a.ID, did)
	case a.ID.Index() < s.Restored:
		err = fmt.Errorf("action %s %s after a restore, though it may have run in the part of the log that was lost", a.ID, did)
	}
	return request, v, err
}

func refused(a *Action) bool {
	return slices.ContainsFunc(a.Entries, func(e *entry.Entry) bool {
		if e.Facts.Signed == nil {
			return false
		}
		statement, err := signature.ParseStatement(e.Facts.Signed.Statement)
		return err == nil && statement.Decision == signature.Refuse
	})
}

// checkMove demands a cause for each step. What has left the gate moves on by people's
// signed word, or else by the upstream's, which frees no business key.
func (au *Auditor) checkMove(moved *entry.Moved) error {
	s := au.s
	a := s.store.Action(moved.Action)
	switch {
	case a == nil:
		return fmt.Errorf("action %s was never proposed", moved.Action)
	case moved.State == action.Approved && a.State == action.Held:
		return au.checkApproval(a, moved)
	case moved.Len() > 0:
		return fmt.Errorf("action %s takes keys or meters out of turn", a.ID)
	case !moved.SettledBy.IsZero():
		if au.settles(a, moved) {
			return nil
		}
	case moved.NoEffect && moved.State != action.Failed:
		return fmt.Errorf("action %s frees its business keys, though it did not fail", a.ID)
	case moved.State == action.Refused && !refused(a):
		return fmt.Errorf("action %s was refused without a signature", a.ID)
	case moved.Code == action.Restored:
		if a.ID.Index() > s.Restored || moved.State != action.Cancelled && (moved.State != action.Unknown || a.Proposed.Governs) {
			return fmt.Errorf("action %s is not one whose outcome a restore has lost", a.ID)
		}
		return nil
	case a.State.Waiting() || a.State == action.Running:
		return nil
	case moved.Code == action.Reported && !moved.NoEffect:
		news := News{Outcome: op.Outcome{State: moved.State}}
		if !moved.News.IsZero() {
			news.Key = moved.News.String()
		}
		if a.takes(a.State, a.Acknowledged(), news) {
			return nil
		}
	}
	return fmt.Errorf("action %s was settled without a signed decision", a.ID)
}

func (au *Auditor) checkApproval(a *Action, moved *entry.Moved) error {
	_, v, err := au.decideAgain(a, "was approved")
	if err != nil {
		return err
	}
	more := v.Minus(a.Charges)
	sound := more.Minus(moved.Charges).Len() == 0 && !moved.NoEffect
	if a.Proposal().Erased { // it may take more, which only its arguments would explain
		sound = sound && moved.Minus(a.Charges).Len() == moved.Len() && distinct(moved.Charges) && au.free(moved.Keys, a) == nil
	} else {
		sound = sound && more.Len() == moved.Len()
	}
	if !sound {
		return fmt.Errorf("action %s is not counted as its request says", a.ID)
	}
	return nil
}

func (au *Auditor) settles(a *Action, moved *entry.Moved) bool {
	settle := au.running(moved.SettledBy).Settle
	told := func(told op.Titled) bool { return told.ID == a.SignedAs() && (a.Proposal().Erased || a.toldAs(told)) }
	return settle != nil && a.Settleable(settle.Outcome) && a.settledAs(settle.Outcome) == moved.State &&
		moved.NoEffect == (settle.Outcome == action.Failed) && slices.ContainsFunc(settle.Actions, told)
}
