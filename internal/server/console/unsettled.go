package console

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

var (
	unknownOutcomes = ledger.Filter{States: []action.State{action.Unknown}, OldestFirst: true}
	unpaidPayments  = ledger.Filter{States: []action.State{action.Failed, action.Returned}, Payments: true}
)

// An unsettledPage lists either the unknown outcomes, or the payments that did not arrive and whose invoices are still taken.
type unsettledPage struct {
	Unpaid, Reader bool
	Lines          []unsettledLine
	Pages          pages
}

type unsettledLine struct {
	ID, Exact, Account, Why string
	Title                   template.HTML
	Badge                   badge
	Sent                    time.Time
	References              []fact
}

func (c console) unsettled(x *exchange) error {
	show := x.query("show")
	p := unsettledPage{Unpaid: show == "unpaid", Reader: c.reads(x)}
	if show == "" {
		unknown, err := c.gate.Count(x.Context(), x.who, unknownOutcomes)
		if err != nil {
			return err
		}
		p.Unpaid = unknown == 0 && c.payers() != nil
	}
	filter := unknownOutcomes
	if p.Unpaid {
		filter = unpaidPayments
	}
	actions, links, err := c.actionPage(x, filter, longestRun)
	if err != nil {
		return err
	}
	p.Pages = links
	for _, a := range actions {
		if !settleable(a) {
			continue
		}
		b, err := c.gate.Brief(x.Context(), x.who, a)
		if err != nil {
			return err
		}
		row := newRow(b)
		line := unsettledLine{ID: row.ID, Account: row.Account, Why: row.Why, Title: row.Title, Badge: row.Badge, Sent: cmp.Or(a.Dispatch(), a.Proposal()).Time}
		if payment := paymentOf(b); payment != nil {
			line.Exact = payment.Amount.String()
		}
		if !p.Unpaid {
			line.References = references(b)
		}
		p.Lines = append(p.Lines, line)
	}
	return x.page("unsettled", "To settle", p)
}

// anyUnpaid looks only at the latest of each kind, since what has been freed stays among them for ever.
func (c console) anyUnpaid(x *exchange) (bool, error) {
	const latest = 20
	for _, s := range unpaidPayments.States {
		actions, err := c.gate.Actions(x.Context(), x.who, ledger.Filter{States: []action.State{s}, Payments: true, Limit: latest})
		if err != nil || slices.ContainsFunc(actions, settleable) {
			return err == nil, err
		}
	}
	return false, nil
}

func settleable(a *state.Action) bool { return a.Settleable(action.Failed) }

// references returns what the bank or service knows an action by.
func references(b gate.Briefing) (facts []fact) {
	dispatch := b.Dispatch()
	if dispatch == nil {
		return nil
	}
	if run, payment := dispatch.Facts.Dispatched.Run, paymentOf(b); run != "" && payment != nil {
		return []fact{{Label: "File", Value: run}, {Label: "End-to-end id", Value: payment.Reference()}}
	}
	for _, line := range (&op.Request{Details: dispatch.Payload.Envelope}).Lines() {
		if label := referenceLabels[line.Label]; label != "" {
			facts = append(facts, fact{Label: label, Value: line.Value})
		}
	}
	return facts
}

// referenceLabels names the ids that connectors make up, by their place in an envelope.
var referenceLabels = map[string]string{"body.external_id": "External id", "idempotency_key.value": "Idempotency key"}

func (c console) settleTicked(x *exchange) error {
	form, err := x.form()
	if err != nil {
		return err
	}
	if !form.Has("line") {
		return action.Because(action.InvalidArgument, "no line was ticked; go back and tick one")
	}
	return x.showAction(c.gate.Change(x.who.Caller, builtin.Settle, builtin.SettleArgs{Actions: form["line"], Outcome: action.State(form.Get("outcome"))}))
}

// inConsole rewords the gate's advice for someone who has no terminal.
var inConsole = strings.NewReplacer(
	"run `countersign settle`", "record what became of it",
	"with `countersign override`", "by a signed override",
	"for `countersign override`", "for a signed override",
	"see `countersign run list`", "look on the Bank page",
).Replace
