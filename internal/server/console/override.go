package console

import (
	"net/http"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/gate"
)

// An overrideForm proposes that a payment's invoice be paid in parts, or again.
type overrideForm struct {
	ID, Heading, Currency     string
	Amounts, Because, Problem string
}

// overrideOf returns nil where an override would not help.
func overrideOf(b gate.Briefing) *overrideForm {
	payment := paymentOf(b)
	if payment == nil {
		return nil
	}
	form := &overrideForm{ID: b.ID.String(), Heading: "Allow another payment of this invoice", Currency: payment.Amount.Currency(), Amounts: payment.Amount.Number()}
	asPart := *payment
	asPart.Part = 1
	switch code := b.Proposed.Code; {
	case b.Proposal().Payload.Source.Forbids(&asPart) != nil:
		return nil
	case code == action.DiffersFromSource:
		form.Heading = "Allow instalments, or another amount"
	case code != action.Duplicate && b.State != action.Submitted && b.State != action.Succeeded:
		return nil
	}
	return form
}

func (c console) override(x *exchange) error {
	sent, err := x.form()
	if err != nil {
		return err
	}
	b, err := c.briefingNamed(x)
	if err != nil {
		return err
	}
	form, tool := overrideOf(b), c.gate.View().Config.Tools[b.Proposed.Tool]
	if form == nil || tool == nil {
		return action.Because(action.WrongState, "only a payment that was made, or denied as a duplicate or for its amount, can be overridden, and only while its tool exists")
	}
	form.Amounts, form.Because = sent.Get("amounts"), strings.TrimSpace(sent.Get("because"))
	args := builtin.OverrideArgs{Connector: tool.Connector, IBAN: b.Request.Payment.To, Invoice: b.Request.Payment.Invoice, Because: strings.Join(strings.Fields(form.Because), " ")}
	// By lines, not by spaces: "1 200.00" must be refused, and not become two payments.
	for line := range strings.Lines(form.Amounts) {
		if number := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(line), form.Currency)); number != "" {
			args.Amounts = append(args.Amounts, number+" "+form.Currency)
		}
	}
	a, err := c.gate.Change(x.who.Caller, builtin.Override, args)
	if err != nil || a.State != action.Denied {
		return x.showAction(a, err)
	}
	form.Problem = a.Reason().Message
	return x.show(http.StatusBadRequest, "override", form.Heading, struct {
		*overrideForm
		Row actionRow
	}{form, newRow(b)})
}
