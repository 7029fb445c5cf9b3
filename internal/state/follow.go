package state

import (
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

// theExport is the name under which a rail records the changes that it was made with.
const theExport = "(the export)"

func (h *Head) followed(by entry.Caller) bool {
	return h.IsRail() && (by.Name == config.TheGate || by.Name == theExport)
}

func inherited(p *entry.Proposed) bool { return p.By.Name == theExport }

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

// ConcernsRails reports whether rails follow a change. It leaves out the gate's own freeze: an honest gate sends nothing during one, and no other would tell.
func ConcernsRails(change *op.Change) bool {
	return change.Freeze == nil && change.Invite == nil && change.Delegate == nil && change.Erase == nil && (change.Unfreeze == nil || change.Unfreeze.AtRail)
}

// number gives a change that has succeeded its place in the order in which rails follow.
func (s *State) number(a *Action, change *op.Change) {
	if !s.IsRail() && ConcernsRails(change) {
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
		s.store.SaveClaim(s.ChangeKey(0), &Claim{Index: p.Sequence, Action: p.Origin})
	}
	if inherited(p) {
		for _, payee := range p.Marks { // it has had its first payment
			s.store.SaveClaim(payee, &Claim{Action: p.Action})
		}
	}
	if p.Hold != nil && p.Hold.Delay > 0 {
		s.store.SaveClaim(s.keyed("recovery"), &Claim{Action: p.Action})
	}
}

// recovering returns the recovery that a rail is announcing, or nil. People veto one by revoking its key.
func (s *State) recovering() *Action {
	claim := s.store.Claim(s.keyed("recovery"))
	if claim == nil {
		return nil
	}
	a := s.store.Action(claim.Action)
	if a.State != action.Held || slices.Contains(s.Revoked, s.fingerprintOf(*a.Change().Recover)) {
		return nil
	}
	return a
}

func (h *Head) fingerprintOf(key op.Key) string {
	fingerprint, _, _ := h.holderOf(key) // it was checked when it was proposed
	return fingerprint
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
// at the gate is late at a rail that was down, and any age in the export that a rail is made from.
func (s *State) countsUntil(d *decision, a *Action) int64 {
	const grace = int64(30 * 24 * time.Hour / time.Second)
	switch {
	case !s.IsRail() || !a.Proposed.Governs:
		return d.Expires
	case inherited(a.Proposed):
		return math.MaxInt64
	}
	return min(d.Expires, math.MaxInt64-grace) + grace
}

// prepareAgain makes a stored request anew from its arguments. A settlement may name actions that are
// none of a rail's business, so there it stands as signed, and each action is checked as it is settled.
func (s *State) prepareAgain(tool *config.Tool, held *op.Request, by entry.Caller, proposed time.Time) (*op.Request, jsontext.Value, *action.Reason) {
	if !s.IsRail() || !tool.Own || tool.OperationName != builtin.Settle || held.Change == nil || held.Change.Settle == nil {
		return prepare(tool, held.Args, inputs{s, by, proposed, held})
	}
	settle := *held.Change.Settle
	if settle.Outcome != action.Succeeded && settle.Outcome != action.Failed {
		return nil, nil, action.Because(action.InvalidArgument, "outcome: use succeeded or failed")
	}
	request := &op.Request{Args: held.Args, Change: &op.Change{Settle: &settle}}
	stored, _ := op.Encode(request) // it was read from JSON
	settle.Actions = slices.Clone(settle.Actions)
	for i, told := range settle.Actions {
		if a := s.signedAs(told.ID); a != nil && a.toldAs(told) {
			settle.Actions[i] = a.titled()
		}
	}
	return request, stored, nil
}

// noteSettled keeps a gate from holding a payment back until people have settled it, and bringing it then.
func (s *State) noteSettled(settlement *op.Settlement) {
	for _, settled := range settlement.Actions {
		s.store.SaveClaim(s.settledKey(settled.ID), &Claim{})
	}
}

func (s *State) settledKey(origin action.ID) action.Hash { return s.keyed("settled", origin.String()) }
