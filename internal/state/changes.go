package state

import (
	"errors"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// inputs is what an operation is prepared with. For the gate's own operations
// it works out the change that each would make; applyChange makes it.
type inputs struct {
	s        *State
	by       entry.Caller
	proposed time.Time
	recorded *op.Request
}

var _ builtin.Gate = inputs{}

func (in inputs) Proposed() time.Time                      { return in.proposed }
func (in inputs) Recorded() *op.Request                    { return in.recorded }
func (in inputs) ListEntry(list, key string) *op.ListEntry { return in.s.store.ListEntry(list, key) }
func (in inputs) Accounts(list, supplier string) []string  { return in.s.accounts(list, supplier) }

func (in inputs) Freeze(freeze op.Freeze) (*op.Change, error) {
	if in.s.AwaitsReconciling() { // an ordinary freeze in its place would be easier to end
		return nil, action.Because(action.WrongState, "the gate has been frozen since it was restored; to keep it so, refuse any unfreeze")
	}
	return &op.Change{Freeze: &freeze}, nil
}

func (in inputs) Unfreeze(args builtin.UnfreezeArgs) (*op.Change, error) {
	if args.RailFreeze != "" {
		freeze, err := action.ParseID(args.RailFreeze)
		if err == nil && (freeze == in.s.Freeze) != in.s.IsRail() {
			err = errors.New("this is not the rail's freeze; give the id that the rail names when it refuses a payment")
		}
		if err != nil {
			return nil, op.Invalid("rail_freeze", err)
		}
		return &op.Change{Unfreeze: &op.Unfreeze{Freeze: freeze, AtRail: true}}, nil
	}
	if in.s.Freeze.IsZero() {
		return nil, action.Because(action.WrongState, "the gate is not frozen")
	}
	change := &op.Change{Unfreeze: &op.Unfreeze{Freeze: in.s.Freeze}}
	if in.s.AwaitsReconciling() {
		// A key that was revoked in the lost part counts again, so this takes as many people as enrolling a governor's key.
		change.Affects = in.s.Config.AffectedByKeyOf(in.s.Config.Governors[0])
		change.Unfreeze.Restored = &op.Restoration{Kept: in.s.Restored, Lost: in.s.store.Claim(in.s.lostKey()).Index}
	}
	return change, nil
}

func (in inputs) Settle(args builtin.SettleArgs) (*op.Change, error) {
	settlement, seen := &op.Settlement{Outcome: args.Outcome}, map[action.ID]bool{}
	for _, text := range args.Actions {
		id, err := action.ParseID(text)
		if err == nil && seen[id] {
			err = errors.New(text + " is named twice")
		}
		if err != nil {
			return nil, op.Invalid("actions", err)
		}
		seen[id] = true
		a := in.s.store.Action(id)
		if a == nil {
			return nil, action.Because(action.NotFound, "there is no action %s", id)
		}
		if !a.Settleable(args.Outcome) {
			return nil, action.Because(action.WrongState, "action %s is %s; only what is submitted or unknown can be settled", id, a.State)
		}
		settlement.Actions = append(settlement.Actions, a.titled())
	}
	return &op.Change{Settle: settlement}, nil
}

// titled changes when the bank speaks, so that people's word given before that no longer counts.
func (a *Action) titled() op.Titled {
	t := op.Titled{ID: a.SignedAs(), Title: a.ToolName() + ": " + a.titleFor("")} // these words are in signed requests, and must not change
	if a.State == action.Submitted && a.Acknowledged() {
		t.Title += accepted
	}
	return t
}

const accepted = " (the bank has accepted it)"

// toldAs reports whether people who read this title knew at least as much as the log does.
func (a *Action) toldAs(told op.Titled) bool {
	t := a.titled()
	return told.ID == t.ID && (told.Title == t.Title || told.Title == t.Title+accepted)
}
