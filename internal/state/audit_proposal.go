package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// checkProposal takes a call down the road again, and demands that the entry asks for no less.
func (au *Auditor) checkProposal(e *entry.Entry, ahead Prepared) error {
	s, p := au.s, e.Facts.Proposed
	if !p.Source.IsZero() && s.store.Claim(p.Source) == nil {
		return fmt.Errorf("action %s names a source that the log never kept", p.Action)
	}
	if p.State == action.Denied {
		if p.Len() > 0 {
			return fmt.Errorf("action %s was denied, and yet takes keys or meters", p.Action)
		}
		return nil
	}
	tool, task := s.Config.Tools[p.Tool], s.taskFor(e)
	if reason := au.mayPropose(p, tool, task); reason != nil {
		return fmt.Errorf("action %s uses the tool %q, which its caller could not use at the time: %w", p.Action, p.Tool, reason)
	}
	request := ahead.request
	if ahead.tool != tool {
		var err error
		if request, err = au.requestOf(e, tool, task); err != nil {
			return fmt.Errorf("action %s %w", p.Action, err)
		}
	}
	v, reason := au.decide(e, tool, task, request, nil)
	if reason == nil && s.followed(p.By) {
		reason = s.mayAdopt(p.Origin, tool, request)
	}
	if reason != nil {
		return fmt.Errorf("action %s should have been denied: %w", p.Action, reason)
	}
	if err := au.checkHold(e, tool, request, v.Panel); err != nil {
		return err
	}
	if !au.describes(e, tool, request) || v.Minus(p.Charges).Len() > 0 || p.Minus(v.Charges).Len() > 0 || p.Len() != v.Len() {
		return fmt.Errorf("action %s is not counted as its request says", p.Action)
	}
	return nil
}

func (au *Auditor) mayPropose(p *entry.Proposed, tool *config.Tool, task *Task) *action.Reason {
	s := au.s
	if tool == nil {
		return action.Because(action.NotPermitted, "there was no such tool")
	}
	if !s.followed(p.By) {
		switch who, reason := s.admit(p.By); {
		case reason != nil:
			return reason
		case !s.mayCall(who, tool) || !p.Origin.IsZero() || p.Sequence != 0:
			return action.Because(action.NotPermitted, "it was not among the caller's tools")
		case who.Run != nil && who.Run.Suspended:
			return action.Because(action.Suspended, "the task was suspended")
		}
	}
	return cmp.Or(au.shutOut(task), s.frozenFor(tool, p))
}

// requestOf returns a proposal's request, if that is what its arguments give now. Its error follows the action's name.
func (au *Auditor) requestOf(proposal *entry.Entry, tool *config.Tool, task *Task) (*op.Request, error) {
	if proposal.Erased {
		return au.remains(proposal.Facts.Proposed, tool)
	}
	recorded, err := op.ParseRequest(proposal.Payload.Request)
	if err != nil {
		return nil, fmt.Errorf("has a request that cannot be read: %w", err)
	}
	if _, reason := tool.Contract.Check(recorded.Args); reason != nil {
		return nil, fmt.Errorf("breaks the contract of %s: %w", tool.Name, reason)
	}
	request, stored, reason := au.s.prepareAgain(tool, recorded, proposal.Facts.Proposed.By, proposal.Time)
	switch {
	case reason != nil && recorded.Change == nil:
		return nil, fmt.Errorf("should have been denied: %w", reason)
	case reason != nil:
		return nil, fmt.Errorf("changes the gate in a way that %s does not: %w", tool.Name, reason)
	case bytes.Equal(stored, proposal.Payload.Request):
		return request, nil
	case request.Change == nil || recorded.Change == nil:
		return nil, fmt.Errorf("has a request that is not what %s makes of its arguments", tool.Name)
	}
	au.restoreErased(request.Change, recorded.Change, task)
	if stored, _ = op.Encode(request); !bytes.Equal(stored, proposal.Payload.Request) { // it has been encoded once already
		return nil, fmt.Errorf("changes the gate in a way that %s does not", tool.Name)
	}
	return request, nil
}

// restoreErased takes the recorded word for those parts of a change that were made from payloads which have been erased since.
func (au *Auditor) restoreErased(fresh, recorded *op.Change, task *Task) {
	if fresh.Settle != nil && recorded.Settle != nil && len(fresh.Settle.Actions) == len(recorded.Settle.Actions) {
		for i, settled := range fresh.Settle.Actions {
			if a := au.s.signedAs(settled.ID); a != nil && a.Proposal().Erased {
				fresh.Settle.Actions[i].Title = recorded.Settle.Actions[i].Title
			}
		}
	}
	if fresh.Delegate != nil && recorded.Delegate != nil && task.Erased {
		asked := maps.Clone(fresh.Delegate.Bindings)
		maps.Copy(fresh.Delegate.Bindings, recorded.Delegate.Bindings)
		maps.Copy(fresh.Delegate.Bindings, asked)
	}
}

// describes reports whether a proposal's facts are those of its request.
func (au *Auditor) describes(e *entry.Entry, tool *config.Tool, request *op.Request) bool {
	p, want := e.Facts.Proposed, proposal{State: au.s, request: request}
	want.describe()
	if source := e.Payload.Source; source != nil {
		want.facts.Source = au.s.SourceKey(source.SHA256)
	}
	w := &want.facts
	return p.Effect == tool.Effect && p.DecideOnly == (p.State == action.Allowed) && p.Governs == w.Governs &&
		p.Amount == w.Amount && p.Payee == w.Payee && p.Supplier == w.Supplier && (e.Erased || p.Source == w.Source)
}

func (au *Auditor) checkHold(e *entry.Entry, tool *config.Tool, request *op.Request, need Panel) error {
	s, p, hold := au.s, e.Facts.Proposed, e.Facts.Proposed.Hold
	if hold == nil {
		if need.Quorum > 0 && !s.appliesAtOnce(tool, request, p.By) {
			return fmt.Errorf("action %s is %s and ran without a signature", p.Action, tool.Effect)
		}
		return nil
	}
	id := cmp.Or(p.Origin, p.Action)
	line := signature.Line{Action: id, Definition: tool.Digest, Request: hold.Line.Request, Binding: hold.Line.Binding}.Paying(request.Payment)
	if !e.Erased {
		line, _ = signature.LineFor(id, e.Payload.Definition, e.Payload.RequestSalt, e.Payload.Request) // it has been read once already
	}
	change := request.Change
	byItself := len(e.Payload.Alarms) > 0 || change != nil && change.Add == nil && change.Remove == nil
	switch {
	case line != hold.Line || line.Definition != tool.Digest:
		return fmt.Errorf("what people sign for action %s is not its request", p.Action)
	case hold.Quorum < need.Quorum, need.DeviceBound && !hold.DeviceBound, hold.NotAlone != need.NotAlone, byItself && !hold.ByItself,
		time.Duration(hold.Delay) < tool.Delay && (!s.IsRail() || !inherited(p)):
		return fmt.Errorf("action %s waits for fewer signatures, or weaker ones, than %s needs", p.Action, tool.Name)
	case hold.Deadline.After(s.Now.Add(tool.SignWithin)):
		return fmt.Errorf("action %s waits for longer than %s allows", p.Action, tool.Name)
	}
	return nil
}

func (au *Auditor) checkSignature(signed *entry.Signed) error {
	s := au.s
	d, err := s.openFresh(signed)
	if err != nil {
		return err
	}
	if d.key != signed.Key {
		return fmt.Errorf("it names the key %s, and %s signed", signed.Key, d.key)
	}
	if s.IsRail() { // which records whatever good signatures it is brought, and then counts them
		return nil
	}
	harmless := []action.Code{action.WrongState, action.Duplicate}
	for _, line := range signed.Lines {
		a := s.store.Action(line.Action)
		if a == nil || a.Proposed.Hold == nil || a.Proposed.Hold.Line != line {
			return fmt.Errorf("what was signed for action %s was never held", line.Action)
		}
		if reason := s.mayDecide(a, signed.Person, d); reason != nil && !slices.Contains(harmless, reason.Code) {
			return fmt.Errorf("the signature should have been refused: %w", reason)
		}
	}
	return nil
}
