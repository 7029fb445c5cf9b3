package state

import (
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
// that each signature is good, and that nothing ran without the signatures that its tool needs.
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

func (s *State) auditProposal(e *entry.Entry) error {
	p := e.Facts.Proposed
	tool := s.Config.Tools[p.Tool]
	if tool == nil {
		return fmt.Errorf("action %s uses the tool %q, which the configuration does not have", p.Action, p.Tool)
	}
	request := new(op.Request)
	if p.Governs {
		// A change is folded from its request, so it must be one that this tool makes.
		var err error
		if request, err = op.ParseRequest(e.Payload.Request); err != nil {
			return err
		}
		if _, stored, _ := s.prepare(tool, request.Args, p.By, e.Time); string(stored) != string(e.Payload.Request) {
			return fmt.Errorf("action %s changes the gate in a way that %s does not", p.Action, tool.Name)
		}
	}
	if p.Hold == nil {
		if tool.Effect.NeedsSignature() && !s.appliesAtOnce(tool, request, p.By) {
			return fmt.Errorf("action %s is %s and ran without a signature", p.Action, tool.Effect)
		}
		return s.auditRules(e, tool, 0)
	}
	line, err := signature.LineFor(p.Action, tool.Definition, e.Payload.RequestSalt, e.Payload.Request)
	if err != nil || line != p.Hold.Line {
		return errors.Join(fmt.Errorf("what people sign for action %s is not its request", p.Action), err)
	}
	if p.Hold.Quorum < tool.Quorum || time.Duration(p.Hold.Delay) < tool.Delay {
		return fmt.Errorf("action %s waits for fewer signatures, or less time, than %s needs", p.Action, tool.Name)
	}
	return s.auditRules(e, tool, p.Hold.Quorum)
}

// auditRules checks that a proposal waits for as many signatures as its tool's rules ask for.
func (s *State) auditRules(e *entry.Entry, tool *config.Tool, quorum int) error {
	if len(tool.Rules) == 0 {
		return nil
	}
	request, err := op.ParseRequest(e.Payload.Request)
	if err != nil {
		return err
	}
	p := e.Facts.Proposed
	var v verdict
	if reason := s.rules(&v, tool, s.taskOf(p.By), request); reason != nil {
		return fmt.Errorf("action %s should have been denied: %w", p.Action, reason)
	}
	if quorum < v.quorum {
		return fmt.Errorf("action %s waits for fewer signatures than the rules of %s ask for", p.Action, tool.Name)
	}
	return nil
}

// auditSettlement checks that an outcome credited to people is one that they signed.
func (s *State) auditSettlement(moved *entry.Moved) error {
	if moved.SettledBy.IsZero() {
		return nil
	}
	if by := s.store.Action(moved.SettledBy); by != nil && by.State == action.Running && by.Proposed.Governs {
		request, err := by.Request()
		if err == nil && request.Change != nil && request.Change.Settle != nil && request.Change.Settle.Outcome == moved.State &&
			slices.ContainsFunc(request.Change.Settle.Actions, func(t op.Titled) bool { return t.ID == moved.Action }) {
			return nil
		}
	}
	return fmt.Errorf("action %s was settled without a signed decision", moved.Action)
}
