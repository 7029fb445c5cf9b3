package console

import (
	"html/template"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
)

const titlePart = 70

// title isolates each piece of outside text, so that none can pass for its neighbour or for the gate's own words.
func title(b gate.Briefing) template.HTML {
	if b.Proposal().Erased {
		return text(b.Title())
	}
	args := b.Proposal().Payload.Args
	if r := b.Request; r != nil {
		if p := r.Payment; p != nil {
			html := paymentWords{p.Amount, p.Name, p.Invoice}.title()
			if p.Part > 0 {
				html += text(", part " + strconv.Itoa(p.Part))
			}
			return html
		}
		if r.Change != nil || r.Summary != "" {
			return brief(r.Title())
		}
		args = r.Args
	}
	lines := argumentLines(args)
	if payment := askedPayment(lines); payment != nil && b.Request == nil {
		return payment.title()
	}
	const shown = 4
	html := text(cut(b.ToolName(), titlePart))
	for _, line := range lines[:min(len(lines), shown)] {
		html += ` <span class="argument"><span class="soft">` + text(cut(line.Label, 30)) + "</span> " + text(cut(iban.Group(line.Value), titlePart)) + "</span>"
	}
	if len(lines) > shown {
		html += " …"
	}
	return html
}

type paymentWords struct {
	amount         money.Amount
	payee, invoice string
}

func (p paymentWords) title() template.HTML {
	return `Pay <span class="sum">` + text(p.amount.Grouped()) + "</span> to " + text(cut(p.payee, titlePart)) + ", invoice " + text(cut(p.invoice, titlePart))
}

// askedPayment reads a payment out of a call that was denied before it became a request, or returns nil.
// The payee is the bare account, since the gate has no name for one that is not on its list.
func askedPayment(args []op.Line) *paymentWords {
	values := map[string]string{}
	for _, line := range args {
		values[line.Label] = line.Value
	}
	to := values["iban"]
	amount, err := money.Parse(values["amount"], values["currency"])
	if to == "" {
		to = values["wallet"]
		amount, err = money.ParseToken(values["amount"], values["currency"], money.TokenDecimals)
	}
	if err != nil || to == "" || values["invoice"] == "" {
		return nil
	}
	return &paymentWords{amount, iban.Group(to), values["invoice"]}
}

// argumentLines leaves out arguments that are too large to take apart for one row.
func argumentLines(args jsontext.Value) []op.Line {
	if len(args) > 8<<10 {
		return nil
	}
	return (&op.Request{Details: args}).Lines()
}
