package console

import (
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/state"
)

// A settlement is the offer to say what became of an action.
type settlement struct {
	ID, Advice string
	MaySucceed bool
	// Run counts the actions that left the gate together, in one file.
	Run int
}

func settlementOf(a *state.Action) *settlement {
	s := &settlement{ID: a.ID.String(), MaySucceed: a.Settleable(action.Succeeded), Run: len(sentWith(a))}
	switch {
	case !a.Settleable(action.Failed):
		return nil
	case a.State == action.Submitted:
		s.Advice = "It has left the gate, which cannot see whether it went through. Check the statement first."
	case a.State == action.Unknown:
		s.Advice = "It may or may not have had its effect, and the gate never guesses. Ask the bank or service first."
	default:
		s.Advice = "It failed after it left the gate, so it cannot be proposed again until people confirm that."
	}
	return s
}

func sentWith(a *state.Action) []action.ID {
	for _, e := range a.Entries {
		if e.Facts.Dispatched != nil {
			return e.Facts.Dispatched.Actions
		}
	}
	return []action.ID{a.ID}
}

// settle proposes one outcome for an action, or for all of its run that is still open, so that a week costs one touch.
func (c console) settle(x *exchange) error {
	form, err := x.form()
	if err != nil {
		return err
	}
	args := builtin.SettleArgs{Actions: []string{x.PathValue("id")}, Outcome: action.State(form.Get("outcome"))}
	if id, err := action.ParseID(x.PathValue("id")); err == nil && form.Has("run") {
		run, err := c.gate.Review(x.Context(), x.who, id)
		if err == nil {
			run, err = c.gate.Review(x.Context(), x.who, sentWith(run[0])...)
		}
		if err != nil {
			return err
		}
		for _, a := range run {
			if a.ID != id && a.State.Unsettled() {
				args.Actions = append(args.Actions, a.ID.String())
			}
		}
	}
	return x.showAction(c.gate.Change(x.who.Caller, builtin.Settle, args))
}
