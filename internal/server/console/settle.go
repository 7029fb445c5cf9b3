package console

import (
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/state"
)

// A settlement is the offer to say what became of an action.
type settlement struct {
	ID, Advice string
	MaySucceed bool
	// Unpaid is set for a payment that the bank rejected or returned.
	Unpaid     bool
	References []fact
	// Run counts the actions that left the gate together, in one file.
	Run int
}

func settlementOf(b gate.Briefing) *settlement {
	a := b.Action
	s := &settlement{ID: a.ID.String(), MaySucceed: a.Settleable(action.Succeeded), Run: len(sentWith(a)), References: references(b)}
	switch {
	case !a.Settleable(action.Failed):
		return nil
	case onChain(b) && a.State.Unsettled():
		s.Advice = "The rail follows it until a final block decides, so there is rarely anything to settle. A vault pays each invoice to a wallet only once."
	case a.State == action.Submitted:
		s.Advice = "It has left the gate, and no statement has shown yet whether it went through. Ask the bank first."
	case a.State == action.Unknown:
		s.Advice = "It may or may not have had its effect, and the gate never guesses. Ask the bank or service first."
	case paymentOf(b) != nil:
		s.Unpaid, s.Run = true, 0
		s.Advice = "The supplier has not been paid, and the invoice stays taken until people free it. If the account was wrong, change it on the list first. The agent can then propose the payment again."
	default:
		s.Advice = "It failed after it left the gate, so it cannot be proposed again until people confirm that."
	}
	return s
}

func onChain(b gate.Briefing) bool { return b.Request != nil && !b.Request.Binding.IsZero() }

func sentWith(a *state.Action) []action.ID {
	if dispatch := a.Dispatch(); dispatch != nil {
		return dispatch.Facts.Dispatched.Actions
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
