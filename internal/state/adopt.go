package state

import (
	"bytes"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A Delivery is what a gate brings to its rail. The rail believes none of it.
type Delivery struct {
	Actions    []Dossier       `json:"actions"`
	Signatures []*entry.Signed `json:"signatures"`
}

// A Dossier is all that a rail needs to decide on one of its gate's actions.
type Dossier struct {
	ID   action.ID `json:"id"`
	Tool string    `json:"tool"`
	// Request is the stored bytes, which Salt hides in what people signed.
	Request []byte      `json:"request"`
	Salt    action.Salt `json:"salt,omitzero"`
	// Sequence numbers a change, from 1.
	Sequence    int64               `json:"sequence,omitzero"`
	Task        *entry.TaskName     `json:"task,omitzero"`
	Instruction string              `json:"instruction,omitzero"`
	Bindings    map[string]string   `json:"bindings,omitempty"`
	Origins     []provenance.Origin `json:"origins,omitempty"`

	// paid is set only by Inherit.
	paid map[string]bool
}

// Add puts an action in, with its signatures. The task may be nil.
func (d *Delivery) Add(a *Action, task *Task, sequence int64) {
	asked := a.Proposal().Payload
	dossier := Dossier{ID: a.ID, Tool: a.Proposed.Tool, Request: asked.Request, Salt: asked.RequestSalt, Sequence: sequence, Origins: asked.Origins}
	if task != nil {
		dossier.Task, dossier.Instruction, dossier.Bindings = &entry.TaskName{ID: task.Task, Role: task.Role, Starter: task.By.Name}, task.Instruction, task.Bindings
	}
	d.Actions = append(d.Actions, dossier)
	for _, e := range a.Entries {
		if signed := e.Facts.Signed; signed != nil {
			// The signature that made the run comes last, so that it makes one run at the rail too.
			same := func(other *entry.Signed) bool { return bytes.Equal(other.Statement, signed.Statement) }
			d.Signatures = append(slices.DeleteFunc(d.Signatures, same), signed)
		}
	}
}

// Adopt decides at a rail on what its gate has brought: the payments of a run, or one change.
// Each id has one answer for ever, so a delivery can be repeated. What comes back approved is to be sent.
func (s *State) Adopt(d *Delivery) ([]*Action, error) {
	return s.take(entry.Caller{Name: config.TheGate}, d)
}

// Inherit takes a change from the export that a rail is being made from. Whoever makes the rail is shown
// the result, so a recovery in it is not announced again. paid has the accounts that the gate has paid.
func (s *State) Inherit(change *Delivery, paid map[string]bool) (*Action, error) {
	change.Actions[0].paid = paid
	actions, err := s.take(entry.Caller{Name: theExport}, change)
	if err != nil {
		return nil, err
	}
	return actions[0], nil
}

var errNoRail = action.Because(action.NotPermitted, "this is a gate, not a rail")

func (s *State) take(by entry.Caller, d *Delivery) ([]*Action, error) {
	distinct := map[action.ID]bool{}
	for _, dossier := range d.Actions {
		distinct[dossier.ID] = true
	}
	isChange := func(dossier Dossier) bool { return dossier.Sequence > 0 }
	switch recovery := s.recovering(); {
	case !s.IsRail():
		return nil, errNoRail
	case len(distinct) != len(d.Actions):
		return nil, s.reject("deliver", by, action.Because(action.MalformedRequest, "a delivery names each action once"))
	case len(d.Actions) == 0 || len(d.Actions) > signature.MaxLines || len(d.Actions) > 1 && slices.ContainsFunc(d.Actions, isChange):
		return nil, s.reject("deliver", by, action.Because(action.MalformedRequest, "a delivery has one change, or 1 to %d payments", signature.MaxLines))
	case recovery != nil && isChange(d.Actions[0]) && s.signedAs(d.Actions[0].ID) == nil:
		// The new key may have signed what follows.
		return nil, action.Because(action.WrongState, "the rail is announcing a recovery, and takes no other change until %s", recovery.Matures().Format(time.RFC3339))
	}
	first := s.Size
	ids := make([]action.ID, len(d.Actions))
	for i, dossier := range d.Actions {
		ids[i] = s.adoptOne(by, dossier)
	}
	fresh := func(a *Action) bool { return a != nil && a.ID.Index() >= first && a.State == action.Held }
	for _, signed := range d.Signatures {
		s.adoptSignature(by, signed, fresh)
	}
	actions := make([]*Action, len(ids))
	for i, id := range ids {
		if a := s.store.Action(id); fresh(a) {
			s.approveIfQuorate(a)
		}
		if a := s.store.Action(id); fresh(a) && (a.Matures().IsZero() || !s.quorate(a, s.PanelOf(a))) {
			panel := s.PanelOf(a)
			s.end(id, action.Denied, entry.Caller{}, action.Because(action.BadSignature,
				"it lacks the signatures that the rail demands: %d of %d count here, and %s", len(s.approvers(a, panel)), panel.Quorum, whyNotEnough(panel)))
		}
		actions[i] = s.store.Action(id)
	}
	return actions, nil
}

func whyNotEnough(panel Panel) string {
	if panel.NotAlone != "" {
		return panel.NotAlone + ", who alone signed the account onto the list, cannot alone sign the rail's first payment to it"
	}
	return "each must be of these very bytes, unexpired, and by a key that the rail has"
}

func (s *State) adoptSignature(by entry.Caller, signed *entry.Signed, fresh func(*Action) bool) {
	if signed == nil {
		return
	}
	useful := false
	for _, line := range signed.Lines {
		if a := s.signedAs(line.Action); fresh(a) {
			if useful = true; a.Proposed.Hold.ByItself && len(signed.Lines) > 1 {
				return
			}
		}
	}
	if !useful {
		return
	}
	d, err := s.open(signed)
	if err != nil {
		_ = s.reject("sign", by, action.ReasonFor(err, action.BadSignature)) // its actions are denied for want of it
		return
	}
	checked := *signed
	checked.Key = d.key
	s.record(entry.Facts{Signed: &checked}, entry.Payload{})
}

// asked reports whether an action is of this very request. Its line tells even once the payload is erased.
func (a *Action) asked(d Dossier) bool {
	if hold := a.Proposed.Hold; hold != nil && a.Proposal().Erased {
		return hold.Line.Request == action.SaltedSum(d.Salt, d.Request)
	}
	return bytes.Equal(a.Proposal().Payload.Request, d.Request)
}

func (s *State) adoptOne(by entry.Caller, d Dossier) action.ID {
	earlier := s.signedAs(d.ID)
	if earlier != nil && (earlier.State == action.Denied || earlier.asked(d)) {
		return earlier.ID
	}
	p := s.proposalOf(by, d)
	if reason := p.weighDossier(d); reason != nil {
		p.deny(reason)
	}
	s.record(entry.Facts{Proposed: &p.facts}, p.payload)
	if p.facts.State == action.Running {
		s.carryOut(p.facts.Action, p.request.Change)
	}
	return p.facts.Action
}

func (s *State) proposalOf(by entry.Caller, d Dossier) *proposal {
	p := &proposal{State: s, call: &Call{Tool: d.Tool, Body: d.Request, Salt: d.Salt, checked: new(checked)}, tool: s.Config.Tools[d.Tool]}
	p.facts = entry.Proposed{Action: action.NewID(s.Size, d.ID.Entropy()), By: by, Origin: d.ID, Sequence: d.Sequence}
	p.payload = entry.Payload{Task: d.Task, Instruction: d.Instruction, Bindings: d.Bindings, Origins: d.Origins}
	return p
}

// Void answers for good, with a no, those of these payments that the rail has not been brought.
// The gate can then be sure that no delivery which is still on its way will be paid.
func (s *State) Void(origins []action.ID) error {
	if !s.IsRail() {
		return errNoRail
	}
	for _, origin := range origins {
		if !origin.IsZero() && s.signedAs(origin) == nil {
			p := s.proposalOf(entry.Caller{Name: config.TheGate}, Dossier{ID: origin})
			p.deny(action.Because(action.Withdrawn, "it never arrived, and now never will be paid"))
			s.record(entry.Facts{Proposed: &p.facts}, p.payload)
		}
	}
	return nil
}

func (p *proposal) weighDossier(d Dossier) *action.Reason {
	if p.tool != nil {
		p.facts.Tool, p.facts.Effect = p.tool.Name, p.tool.Effect
	}
	brought, err := op.ParseRequest(d.Request)
	if err != nil {
		return action.ReasonFor(err, action.MalformedRequest)
	}
	if reason := p.mayAdopt(d.ID, p.tool, brought); reason != nil {
		return reason
	}
	if _, reason := p.tool.Contract.Check(brought.Args); reason != nil {
		return reason
	}
	request, stored, reason := p.prepareAgain(p.tool, brought, p.facts.By, p.Now)
	if reason != nil {
		return reason
	}
	if !bytes.Equal(stored, d.Request) || (request.Change != nil) != (d.Sequence > 0) {
		return action.Because(action.Changed, "the rail's own lists and configuration do not give this request; compare them with the gate's")
	}
	p.request, p.payload.Request = request, stored
	p.describe()
	if reason := p.frozenFor(p.tool, &p.facts); reason != nil {
		return reason
	}
	v, reason := p.decide(p.tool, p.taskFor(&entry.Entry{Facts: entry.Facts{Proposed: &p.facts}, Payload: p.payload}), request, &p.payload, nil)
	if reason != nil {
		return reason
	}
	p.facts.Charges, p.facts.State = v.Charges, action.Running
	if request.Change != nil && (v.Quorum == 0 || p.appliesAtOnce(p.tool, request, p.facts.By)) {
		return nil // it only takes access away, so it matters not who asks
	}
	if reason := p.hold(v, p.keyed("repeat", d.ID.String())); reason != nil || !inherited(&p.facts) || request.Change == nil {
		return reason
	}
	if p.facts.Hold.Delay = 0; request.Change.Add != nil {
		for _, row := range request.Change.Add.Rows {
			if d.paid[row.Key] {
				p.facts.Marks = append(p.facts.Marks, p.payeeKey(&op.Payment{To: row.Key}))
			}
		}
	}
	return nil
}

// mayAdopt lets in changes, and signed requests through this very rail that are newer than it, each id once.
func (s *State) mayAdopt(origin action.ID, tool *config.Tool, request *op.Request) *action.Reason {
	follows := s.Founded.Follows
	switch {
	case origin.IsZero() || s.signedAs(origin) != nil:
		return action.Because(action.Duplicate, "the rail has answered action %s already, and it was not this request", origin)
	case tool == nil:
		return action.Because(action.NotPermitted, "the rail's configuration has no such tool")
	case request.Change != nil && tool.Connector == builtin.Name && ConcernsRails(request.Change):
		return nil
	case !tool.Effect.NeedsSignature() || s.Config.Document.Connectors[tool.Connector].Rail != follows.URL:
		return action.Because(action.NotPermitted, "the rail's configuration does not send %s through %s", tool.Name, follows.URL)
	case origin.Index() < follows.From:
		return action.Because(action.NotPermitted, "action %s is older than this rail, and may have been paid without it; propose it again", origin)
	case s.store.Claim(s.settledKey(origin)) != nil:
		return action.Because(action.WrongState, "people have settled action %s already", origin)
	}
	return nil
}
