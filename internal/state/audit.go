package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Audit checks an entry that someone else recorded, before Apply folds it in:
// that each signature is good, that what was held or run passed the policy then
// in force, and that nothing ran without the signatures that it needed.
func (s *State) Audit(e *entry.Entry) error {
	if s.Size == 0 {
		return nil
	}
	s.Advance(e.Time)
	switch f := e.Facts; {
	case f.Proposed != nil && f.Proposed.State != action.Denied:
		return s.auditProposal(e)
	case f.Signed != nil:
		d, err := s.openFresh(f.Signed)
		if err == nil && d.key != f.Signed.Key {
			err = errors.New("the entry names another key than the one that signed")
		}
		return err
	case f.Dispatched != nil:
		for _, id := range f.Dispatched.Actions {
			a := s.store.Action(id)
			if a == nil || a.State != action.Approved {
				return fmt.Errorf("action %s ran without being approved", id)
			}
			if panel := s.PanelOf(a); !s.quorate(a, panel) {
				return fmt.Errorf("action %s ran with %d of the %d signatures that it needed, or without those of the right people", id, len(s.approvers(a, panel)), panel.Quorum)
			}
			if s.Now.Before(a.Matures()) {
				return fmt.Errorf("action %s ran before others could veto it", id)
			}
		}
	case f.Moved != nil:
		return s.auditSettlement(f.Moved)
	}
	return nil
}

// auditProposal decides on the recorded request again, and demands that the entry asks for no less.
func (s *State) auditProposal(e *entry.Entry) error {
	p := e.Facts.Proposed
	tool := s.Config.Tools[p.Tool]
	request, err := op.ParseRequest(e.Payload.Request)
	if err != nil {
		return err
	}
	who, reason := s.admit(p.By)
	permitted := reason == nil && s.mayCall(who, tool) && p.Origin.IsZero()
	if s.followed(p.By) {
		permitted = s.mayAdopt(p.Origin, tool, request) == nil
	}
	if !permitted || s.frozenFor(tool, p) != nil {
		return fmt.Errorf("action %s uses the tool %q, which its caller could not use at the time", p.Action, p.Tool)
	}
	if p.Governs || request.Change != nil {
		// A change is folded from its request, so it must be one that this tool makes.
		if _, stored, _ := s.prepareAgain(tool, request, p.By, e.Time); string(stored) != string(e.Payload.Request) {
			return fmt.Errorf("action %s changes the gate in a way that %s does not", p.Action, tool.Name)
		}
	}
	v, reason := s.decide(tool, s.taskFor(e), request, &e.Payload, nil)
	if reason != nil {
		return fmt.Errorf("action %s should have been denied: %w", p.Action, reason)
	}
	if err := s.auditHold(e, tool, request, v.Panel); err != nil {
		return err
	}
	if request.Payment != nil && request.Payment.Amount != p.Amount || v.Minus(p.Charges).Len() > 0 {
		return fmt.Errorf("action %s is not counted as its request says", p.Action)
	}
	return nil
}

func (s *State) auditHold(e *entry.Entry, tool *config.Tool, request *op.Request, need Panel) error {
	p, hold := e.Facts.Proposed, e.Facts.Proposed.Hold
	if hold == nil {
		if need.Quorum > 0 && !s.appliesAtOnce(tool, request, p.By) {
			return fmt.Errorf("action %s is %s and ran without a signature", p.Action, tool.Effect)
		}
		return nil
	}
	line, err := signature.LineFor(cmp.Or(p.Origin, p.Action), tool.Definition, e.Payload.RequestSalt, e.Payload.Request)
	if err != nil || line != hold.Line {
		return errors.Join(fmt.Errorf("what people sign for action %s is not its request", p.Action), err)
	}
	if hold.Quorum < need.Quorum || need.DeviceBound && !hold.DeviceBound || hold.NotAlone != need.NotAlone || time.Duration(hold.Delay) < tool.Delay && (!s.IsRail() || !inherited(p)) {
		return fmt.Errorf("action %s waits for fewer signatures, or weaker ones, than %s needs", p.Action, tool.Name)
	}
	return nil
}

// auditSettlement checks that what had left the gate was moved on only by people's
// signed word, or else by the upstream's, which frees no business key.
func (s *State) auditSettlement(moved *entry.Moved) error {
	a := s.store.Action(moved.Action)
	if a == nil || moved.SettledBy.IsZero() && (a.State.Waiting() || a.State == action.Running || moved.Code == action.Reported && !moved.NoEffect) {
		return nil
	}
	if by := s.store.Action(moved.SettledBy); by != nil && by.State == action.Running && by.Change() != nil {
		if settle := by.Change().Settle; settle != nil && a.settledAs(settle.Outcome) == moved.State && slices.ContainsFunc(settle.Actions, a.toldAs) {
			return nil
		}
	}
	return fmt.Errorf("action %s was settled without a signed decision", moved.Action)
}
