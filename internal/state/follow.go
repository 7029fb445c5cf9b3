package state

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A rail has a log of its own, founded on its gate's first roster. It takes the
// gate's actions down the same road again, with its own lists, meters and clock.

// IsRail reports whether this is the log of a rail.
func (h *Head) IsRail() bool { return h.Founded.Follows != nil }

// signedFor returns the identity to which people's signatures are made out.
func (h *Head) signedFor() action.Hash {
	if h.IsRail() {
		return h.Founded.Follows.Gate
	}
	return h.Identity
}

func (h *Head) followed(by entry.Caller) bool { return h.IsRail() && by.Name == config.TheGate }

// OriginKey is the claim that finds a rail's action by its id at the gate.
func (h *Head) OriginKey(origin action.ID) action.Hash { return h.key("origin", origin.String()) }

// ChangeKey is the claim that finds the nth of the changes that a rail must follow. For zero it has their count,
// and at a rail the last that it has taken.
func (h *Head) ChangeKey(n int64) action.Hash { return h.key("change", strconv.FormatInt(n, 10)) }

// signedAs returns the action that people sign under an id.
func (s *State) signedAs(id action.ID) *Action {
	if !s.IsRail() {
		return s.store.Action(id)
	}
	if claim := s.store.Claim(s.OriginKey(id)); claim != nil {
		return s.store.Action(claim.Action)
	}
	return nil
}

// concernsRails leaves out the gate's own freeze: an honest gate sends nothing during one, and no other would tell.
func concernsRails(change *op.Change) bool {
	return change.Freeze == nil && change.Invite == nil && change.Delegate == nil && (change.Unfreeze == nil || change.Unfreeze.AtRail)
}

// number gives a change that has succeeded its place in the order in which rails follow.
func (s *State) number(a *Action, change *op.Change) {
	if !s.IsRail() && concernsRails(change) {
		n := s.changes() + 1
		s.store.SaveClaim(s.ChangeKey(0), &Claim{Index: n})
		s.store.SaveClaim(s.ChangeKey(n), &Claim{Action: a.ID})
	}
}

func (s *State) changes() int64 {
	if claim := s.store.Claim(s.ChangeKey(0)); claim != nil {
		return claim.Index
	}
	return 0
}

func (s *State) applyAdopted(p *entry.Proposed) {
	if s.store.Claim(s.OriginKey(p.Origin)) == nil {
		s.store.SaveClaim(s.OriginKey(p.Origin), &Claim{Action: p.Action})
	}
	if p.Sequence > 0 {
		s.store.SaveClaim(s.ChangeKey(0), &Claim{Index: p.Sequence})
	}
	if p.Hold != nil && p.Hold.Delay > 0 {
		s.store.SaveClaim(s.keyed("recovery"), &Claim{Action: p.Action})
	}
}

// recovering returns the recovery that a rail is announcing, or nil.
func (s *State) recovering() *Action {
	if claim := s.store.Claim(s.keyed("recovery")); claim != nil && s.store.Action(claim.Action).State == action.Held {
		return s.store.Action(claim.Action)
	}
	return nil
}

func (s *State) beingRecovered(person string) bool {
	a := s.recovering()
	return a != nil && a.Change().Recover.Person == person
}

// taskFor returns the task that made a proposal: at a rail, as the gate told it.
func (s *State) taskFor(proposal *entry.Entry) *Task {
	told := proposal.Payload
	if !s.IsRail() || told.Task == nil {
		return s.taskOf(proposal.Facts.Proposed.By)
	}
	started := entry.Started{Task: told.Task.ID, Role: told.Task.Role, By: entry.Caller{Name: told.Task.Starter}}
	return &Task{Started: started, Instruction: told.Instruction, Bindings: told.Bindings}
}

// frozenFor lets a frozen rail go on following changes, or it could never catch up.
func (s *State) frozenFor(tool *config.Tool, p *entry.Proposed) *action.Reason {
	if s.IsRail() && p.Governs {
		return nil
	}
	return s.StoppedByFreeze(tool)
}

// countsUntil returns the Unix time at which a signature stops counting for an action. A change that took effect
// at the gate is late at a rail that was down, and any age at one that was made afterwards.
func (s *State) countsUntil(d *decision, a *Action) int64 {
	const grace = int64(30 * 24 * time.Hour / time.Second)
	switch {
	case !s.IsRail() || !a.Proposed.Governs:
		return d.Expires
	case d.LogSize <= s.Founded.Follows.From:
		return math.MaxInt64
	}
	return min(d.Expires, math.MaxInt64-grace) + grace
}

// prepareAgain makes a stored request anew from its arguments. A settlement may name actions that are
// none of a rail's business, so there it stands as signed, and each action is checked as it is settled.
func (s *State) prepareAgain(tool *config.Tool, held *op.Request, by entry.Caller, proposed time.Time) (*op.Request, jsontext.Value, *action.Reason) {
	if s.IsRail() && tool.Own && tool.OperationName == builtin.Settle && held.Change != nil && held.Change.Settle != nil {
		request := &op.Request{Args: held.Args, Change: &op.Change{Settle: held.Change.Settle}}
		stored, _ := op.Encode(request) // it was read from JSON
		return request, stored, nil
	}
	return s.prepare(tool, held.Args, by, proposed)
}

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
	Sequence    int64             `json:"sequence,omitzero"`
	Task        *entry.TaskName   `json:"task,omitzero"`
	Instruction string            `json:"instruction,omitzero"`
	Bindings    map[string]string `json:"bindings,omitempty"`
}

// Add puts an action in, with those of its signatures that are not in yet. The task may be nil.
func (d *Delivery) Add(a *Action, task *Task, sequence int64) {
	asked := a.Proposal().Payload
	dossier := Dossier{ID: a.ID, Tool: a.Proposed.Tool, Request: asked.Request, Salt: asked.RequestSalt, Sequence: sequence}
	if task != nil {
		dossier.Task, dossier.Instruction, dossier.Bindings = &entry.TaskName{ID: task.Task, Role: task.Role, Starter: task.By.Name}, task.Instruction, task.Bindings
	}
	d.Actions = append(d.Actions, dossier)
	for _, e := range a.Entries {
		signed := e.Facts.Signed
		if signed != nil && !slices.ContainsFunc(d.Signatures, func(other *entry.Signed) bool { return bytes.Equal(other.Statement, signed.Statement) }) {
			d.Signatures = append(d.Signatures, signed)
		}
	}
}

// Adopt decides at a rail on what its gate has brought: the payments of a run, or one change.
// Each id has one answer for ever, so a delivery can be repeated. What comes back approved is to be sent.
func (s *State) Adopt(d *Delivery) ([]*Action, error) {
	by := entry.Caller{Name: config.TheGate}
	isChange := func(dossier Dossier) bool { return dossier.Sequence > 0 }
	switch recovery := s.recovering(); {
	case !s.IsRail():
		return nil, action.Because(action.NotPermitted, "this is a gate, not a rail")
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

func (s *State) adoptOne(by entry.Caller, d Dossier) action.ID {
	earlier := s.signedAs(d.ID)
	if earlier != nil && bytes.Equal(earlier.Proposal().Payload.Request, d.Request) {
		return earlier.ID
	}
	p := proposal{State: s, call: &Call{Tool: d.Tool, Body: d.Request, Salt: d.Salt, checked: new(checked)}, tool: s.Config.Tools[d.Tool]}
	p.facts = entry.Proposed{Action: action.NewID(s.Size, d.ID.Entropy()), By: by, Origin: d.ID, Sequence: d.Sequence}
	p.payload = entry.Payload{Task: d.Task, Instruction: d.Instruction, Bindings: d.Bindings}
	if reason := p.weighDossier(d); reason != nil {
		p.deny(reason)
	}
	s.record(entry.Facts{Proposed: &p.facts}, p.payload)
	if p.facts.State == action.Running {
		s.carryOut(p.facts.Action, p.request.Change)
	}
	return p.facts.Action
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
	return p.hold(v, p.keyed("repeat", d.ID.String()))
}

// mayAdopt lets in changes, and payments through this very rail that are newer than it, each id once.
func (s *State) mayAdopt(origin action.ID, tool *config.Tool, request *op.Request) *action.Reason {
	follows := s.Founded.Follows
	switch {
	case origin.IsZero() || s.signedAs(origin) != nil:
		return action.Because(action.Duplicate, "the rail has answered action %s already, and it was not this request", origin)
	case tool == nil:
		return action.Because(action.NotPermitted, "the rail's configuration has no such tool")
	case request.Change != nil && tool.Connector == builtin.Name && concernsRails(request.Change):
		return nil
	case request.Payment == nil || s.Config.Document.Connectors[tool.Connector].Rail != follows.URL:
		return action.Because(action.NotPermitted, "the rail's configuration does not send %s through %s", tool.Name, follows.URL)
	case origin.Index() < follows.From:
		return action.Because(action.NotPermitted, "action %s is older than this rail, and may have been paid without it; propose it again", origin)
	}
	return nil
}
