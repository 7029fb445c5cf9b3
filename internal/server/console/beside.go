package console

import (
	"cmp"
	"html/template"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A beside sets a payment next to its invoice, or next to an earlier payment.
type beside struct {
	This, That string
	Pairs      []pair
}

type pair struct {
	Label            string
	This, That       template.HTML
	Differs, Account bool
}

func newPair(label, this, that string) pair {
	return pair{Label: label, This: brief(this), That: brief(that), Differs: this != that}
}

// spelt marks the very characters that differ, for values that can be made to look alike.
func spelt(label, this, that string) pair {
	a, b := []rune(cut(this, longText)), []rune(cut(that, longText))
	shortest, head, tail := min(len(a), len(b)), 0, 0
	for head < shortest && a[head] == b[head] {
		head++
	}
	for head+tail < shortest && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	mark := func(s []rune) template.HTML {
		if head+tail == len(s) {
			return text(string(s))
		}
		return text(string(s[:head])) + "<b>" + text(string(s[head:len(s)-tail])) + "</b>" + text(string(s[len(s)-tail:]))
	}
	return pair{Label: label, This: mark(a), That: mark(b), Differs: this != that}
}

func accounts(this string, those ...string) pair {
	if slices.Contains(those, this) {
		those = []string{this}
	}
	grouped := make([]string, len(those))
	for i, that := range those {
		grouped[i] = iban.Group(that)
	}
	p := spelt("Account", iban.Group(this), strings.Join(grouped, " or "))
	p.Account = true
	return p
}

func besideStated(p *op.Payment, stated *op.Stated) *beside {
	number, due, to := spelt("Invoice", p.Invoice, stated.Number), "Nothing to transfer", accounts(p.To, stated.IBANs...)
	if op.FoldInvoice(p.Invoice) == op.FoldInvoice(stated.Number) {
		number = pair{Label: "Invoice", This: brief(p.Invoice), That: brief(stated.Number)}
	}
	if !stated.Amount.IsZero() {
		due = stated.Amount.Grouped()
	}
	if stated.IBANs == nil {
		to = pair{Label: "Account", This: text(iban.Group(p.To)), That: "None", Account: true}
	}
	return &beside{"Proposed", "The e-invoice states", []pair{newPair("Amount", p.Amount.Grouped(), due), number, to}}
}

// A twin is the earlier payment that an action may repeat. Beside is nil where the action is not itself a payment.
type twin struct {
	Row    actionRow
	Beside *beside
}

func (c console) twinOf(x *exchange, b gate.Briefing) (*twin, error) {
	earlier, err := c.earlier(x, b)
	if earlier == nil || err != nil {
		return nil, err
	}
	other, err := c.gate.Brief(x.Context(), x.who, earlier)
	if err != nil {
		return nil, err
	}
	t, this, that := &twin{Row: newRow(other)}, paymentOf(b), paymentOf(other)
	if this == nil || that == nil {
		return t, nil
	}
	file := func(a *state.Action) *op.Source { return cmp.Or(a.Proposal().Payload.Source, &op.Source{File: "None"}) }
	files := newPair("File", file(b.Action).File, file(earlier).File)
	if files.Differs = file(b.Action).SHA256 != file(earlier).SHA256; !files.Differs && earlier.Proposal().Payload.Source != nil {
		files.That += ` <span class="soft">(the same content)</span>`
	}
	t.Beside = &beside{"This one", "The earlier one", []pair{
		newPair("Amount", this.Amount.Grouped(), that.Amount.Grouped()), spelt("Invoice", this.Invoice, that.Invoice),
		newPair("Payee", this.Name, that.Name), accounts(this.To, that.To), files,
		{Label: "Proposed", This: when(b.Proposal().Time), That: when(earlier.Proposal().Time)},
		{Label: "State", This: text(string(b.State)), That: text(string(earlier.State))},
	}}
	return t, nil
}

// earlier returns the payment that the gate warned of, or the one for whose sake it denied a duplicate, or nil.
func (c console) earlier(x *exchange, b gate.Briefing) (*state.Action, error) {
	if id := b.Proposal().Payload.Twin; !id.IsZero() {
		return c.gate.Action(x.Context(), x.who, id, 0)
	}
	payment := paymentOf(b)
	if payment == nil || b.Proposed.Code != action.Duplicate {
		return nil, nil
	}
	found, err := c.gate.Actions(x.Context(), x.who, ledger.Filter{Mark: c.gate.View().ReferenceMark(payment.Reference()), Before: b.ID, Limit: 1})
	if len(found) == 0 || !found[0].KeepsKeys {
		return nil, err
	}
	return found[0], nil
}

// paymentOf returns nil for an action that moves no money, or was denied before the gate knew.
func paymentOf(b gate.Briefing) *op.Payment {
	if b.Request == nil {
		return nil
	}
	return b.Request.Payment
}
