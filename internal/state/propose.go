package state

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Propose decides on a call and records the attempt, whatever comes of it. The
// permit is not nil when the action may run now, which is once that record is durable.
func (s *State) Propose(c *Call) (*Action, *Permit) {
	c.Check(s.Config)
	p := proposal{State: s, call: c, tool: c.checked.tool}
	p.facts = entry.Proposed{Action: action.NewID(s.Size, c.Entropy), By: c.Caller, DecideOnly: c.DecideOnly}
	p.payload.Note, p.payload.Context = c.checked.note, c.Context

	earlier, reason := p.weigh()
	if earlier != nil {
		s.record(entry.Facts{Repeated: &entry.Repeated{Action: earlier.ID, By: c.Caller, Retry: p.facts.Retry, Noted: p.payload.Note != ""}}, entry.Payload{Note: p.payload.Note})
		return earlier, nil
	}
	if reason != nil {
		p.deny(reason)
	}
	s.record(entry.Facts{Proposed: &p.facts}, p.payload)

	id := p.facts.Action
	switch {
	case isStrike(&p.facts):
		s.suspendIfPersistent(c.Caller.Task)
	case p.facts.State != action.Running:
	case p.facts.Governs:
		s.carryOut(id, p.request.Change)
	default:
		return s.store.Action(id), newPermit(id, p.tool, p.request, nil, nil)
	}
	return s.store.Action(id), nil
}

// A proposal is a call on its way to becoming an entry.
type proposal struct {
	*State
	call    *Call
	tool    *config.Tool
	request *op.Request
	facts   entry.Proposed
	payload entry.Payload
}

// weigh fills in the entry, unless the call repeats an earlier action or is denied.
func (p *proposal) weigh() (earlier *Action, reason *action.Reason) {
	who, reason := p.admit(p.call.Caller)
	if p.tool != nil {
		p.facts.Tool, p.facts.Effect = p.tool.Name, p.tool.Effect
	}
	switch {
	case reason != nil:
		return nil, reason
	case who.Run != nil && who.Run.Suspended:
		return nil, action.Because(action.Suspended, "this task kept trying what is forbidden, and is suspended; stop, and tell whoever started it")
	case p.call.Fault != nil:
		return nil, p.call.Fault
	case !p.mayCall(who, p.tool):
		return nil, NoSuchTool(p.call.Tool)
	}
	if earlier, reason = p.retried(who); earlier != nil || reason != nil {
		return earlier, reason
	}
	if reason := p.StoppedByFreeze(p.tool); reason != nil {
		return nil, reason
	}
	if reason := p.prepare(); reason != nil {
		return nil, reason
	}
	var repeat action.Hash
	if p.tool.Holdable && !p.call.DecideOnly {
		repeat = p.keyed("repeat", scopeOf(who), p.tool.Name, string(p.payload.Request))
		if claim := p.store.Claim(repeat); claim != nil && repeatable(claim.State) {
			return p.store.Action(claim.Action), nil
		}
	}
	verdict, reason := p.decide(p.tool, who.Run, p.request, &p.payload, nil)
	if reason != nil {
		return nil, reason
	}
	if foresight := p.call.Foresight; foresight != nil {
		if foresight.Denial != nil {
			return nil, foresight.Denial
		}
		verdict.Quorum, verdict.keys = max(verdict.Quorum, foresight.Quorum), foresight.Keys
	}
	p.facts.Charges = verdict.Charges
	if reason := p.notePlanted(who.Run); reason != nil {
		return nil, reason
	}
	if p.call.DecideOnly {
		if p.facts.State = action.Allowed; verdict.Quorum > 0 || p.facts.Governs {
			return nil, action.Because(action.SignatureRequired, "this needs a person's signature, which a decision cannot wait for; call the tool through the gate instead")
		}
		return nil, nil
	}
	p.facts.State = action.Running
	if verdict.Quorum > 0 && !p.appliesAtOnce(p.tool, p.request, who.Caller) {
		if reason := cmp.Or(tooManyHeld(who.Run), p.call.NoRoomToHold); reason != nil {
			return nil, reason
		}
		return nil, p.hold(verdict, repeat)
	}
	return nil, nil
}

// NoSuchTool has the same words whether or not the tool exists, so that an agent learns nothing by asking.
func NoSuchTool(name string) *action.Reason {
	return action.Because(action.NotPermitted, "you have no tool named %.64q", name)
}

// repeatable reports whether the same call again would risk doing the thing twice.
func repeatable(state action.State) bool {
	return state.Waiting() || state == action.Running || state == action.Unknown
}

// retried finds the action that the call's idempotency key belongs to. A key has one answer for ever.
func (p *proposal) retried(who Principal) (*Action, *action.Reason) {
	const longest = 255
	switch key := p.call.IdempotencyKey; {
	case key == "":
		return nil, nil
	case len(key) > longest:
		return nil, action.Because(action.MalformedRequest, "the idempotency key is longer than the limit of %d bytes", longest)
	}
	args := p.call.checked.args
	if args == nil {
		args = p.call.Body
	}
	retry := &entry.Retry{Key: p.RetryKey(who, p.call.IdempotencyKey), Call: p.keyed("call", p.tool.Name, string(args))}
	claim := p.store.Claim(retry.Key)
	if claim != nil && claim.Call != retry.Call {
		return nil, action.Because(action.IdempotencyConflict, "this idempotency key was used for a different call, action %s; use a new key", claim.Action)
	}
	if p.facts.Retry = retry; claim == nil {
		return nil, nil
	}
	return p.store.Action(claim.Action), nil
}

func (p *proposal) prepare() (reason *action.Reason) {
	if p.call.checked.fault != nil {
		return p.call.checked.fault
	}
	if p.request, p.payload.Request = p.call.checked.request, p.call.checked.stored; p.request == nil {
		if p.request, p.payload.Request, reason = p.State.prepare(p.tool, p.call.checked.args, p.call.Caller, p.Now); reason != nil {
			return reason
		}
	}
	p.describe()
	p.payload.Origins = p.call.Origins
	return p.readSource()
}

// describe fills in the facts that follow from the request.
func (p *proposal) describe() {
	p.facts.Governs = p.request.Change != nil
	if payment := p.request.Payment; payment != nil {
		p.facts.Amount, p.facts.Payee, p.facts.Supplier = payment.Amount, p.payeeKey(payment), p.keyed("supplier", op.FoldName(payment.Supplier))
	}
}

func (p *proposal) hold(v verdict, repeat action.Hash) *action.Reason {
	line, err := signature.LineFor(cmp.Or(p.facts.Origin, p.facts.Action), p.tool.Definition, p.call.Salt, p.payload.Request)
	if err != nil {
		return action.ReasonFor(err, action.InvalidArgument)
	}
	deadline := p.Now.Add(p.tool.SignWithin)
	p.facts.State, p.facts.Code = action.Held, action.SignatureRequired
	if payment := p.request.Payment; payment != nil {
		p.facts.Marks = append(p.facts.Marks, p.ReferenceMark(payment.Reference()))
	}
	if p.facts.Origin.IsZero() { // warnings are for before people sign
		p.warn()
		p.warnOfOrigins(v)
	}
	change := p.request.Change
	p.facts.Hold = &entry.Hold{
		Quorum: v.Quorum, Deadline: deadline, DeviceBound: v.DeviceBound, NotAlone: v.NotAlone, Keys: v.keys, Delay: op.Duration(p.tool.Delay), Line: line, Repeat: repeat,
		// Entries of a list may come in runs. Any other change to the gate must not hide in one.
		ByItself: p.payload.Alarms != nil || change != nil && change.Add == nil && change.Remove == nil,
	}
	if len(p.Config.Document.Notify) > 0 {
		p.facts.Hold.Remind = deadline.Add(-min(p.tool.SignWithin/4, 24*time.Hour))
	}
	p.payload.Definition, p.payload.RequestSalt = p.tool.Definition, p.call.Salt
	p.payload.Message = "nothing has run: " + op.Count(v.Quorum, "person", "people") + " must sign this by " + deadline.Format(time.RFC3339)
	for _, q := range v.Among {
		if len(v.Among) > 2 { // governance's and several tools', which may take more people than any one of them
			v.because = append(v.because, fmt.Sprintf("it needs %d of %s", q.Of, strings.Join(q.Signers, ", ")))
		}
	}
	if p.payload.Because = v.because; v.because != nil {
		p.payload.Message += " (" + strings.Join(v.because, "; ") + ")"
	}
	return nil
}

// deny keeps what was asked for, as far as it could be read, and takes no key or meter.
func (p *proposal) deny(reason *action.Reason) {
	f := &p.facts
	f.State, f.Code, f.Charges = action.Denied, reason.Code, entry.Charges{}
	if reason.Code == action.Unavailable || reason.Code == action.TooManyRequests {
		f.Retry = nil // the caller is told to try again, so its key must stay free
	}
	p.payload.Message = reason.Message
	if p.tool == nil {
		p.payload.Tool = op.Abbreviate(p.call.Tool, 128)
	}
	switch {
	case p.payload.Request != nil:
	case reason.Code == action.Unauthenticated || reason.Code == action.Suspended:
		p.payload.Unparsed = op.Abbreviate(string(p.call.Body), 256) // a task that has been shut out must not fill the disk
	case p.call.checked.args != nil:
		p.payload.Args = p.call.checked.args
	case contract.CheckJSON(p.call.Body) == nil:
		p.payload.Args = p.call.Body
	default:
		p.payload.Unparsed = op.Abbreviate(string(p.call.Body), 4096)
	}
}
