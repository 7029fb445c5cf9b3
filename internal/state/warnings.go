package state

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
)

// warn notes what a signer should know of an action that is about to be held.
// An alarm costs the signer a touch of its own, so nothing ordinary may be one.
func (p *proposal) warn() {
	deceptive := func(line op.Line) bool { return visible.Deceptive(line.Label) || visible.Deceptive(line.Value) }
	if slices.ContainsFunc(p.request.Lines(), deceptive) || visible.Deceptive(p.payload.Note) {
		p.alarm("hidden text: the request or the agent's note has invisible characters, which are spelt out like <U+200B>")
	}
	if payment := p.request.Payment; payment != nil {
		p.warnOfAccount(payment)
		p.warnOfTwins(payment)
	}
	if change := p.request.Change; change != nil && change.Add != nil {
		changed := slices.DeleteFunc(slices.Clone(change.Add.Rows), func(row op.Row) bool { return row.Follows == nil })
		if len(changed) > 0 {
			p.alarm(fmt.Sprintf("changed account: %s had another account; confirm the new one by calling a number that you had before", suppliers(changed)))
		}
	}
}

func suppliers(rows []op.Row) string {
	if len(rows) == 1 {
		return rows[0].Fields["supplier"]
	}
	return fmt.Sprintf("each of %d suppliers, such as %s,", len(rows), rows[0].Fields["supplier"])
}

func (p *proposal) alarm(text string) { p.payload.Alarms = append(p.payload.Alarms, text) }

func (p *proposal) warnOfAccount(payment *op.Payment) {
	entry := p.payeeEntry(p.tool, payment)
	switch {
	case entry == nil || p.store.Claim(p.facts.Payee) != nil:
	case entry.Follows != nil || p.store.Claim(p.facts.Supplier) != nil:
		p.alarm("changed account: this is the first payment to this account, and the supplier had another before")
	default:
		p.payload.Warnings = append(p.payload.Warnings, "this is the first payment to this account")
	}
}

func (p *proposal) warnOfTwins(payment *op.Payment) {
	const recent = 7 * 24 * time.Hour
	var note string
	for _, twin := range p.log.Twins(p.facts.Supplier, payment.Amount) {
		request, err := twin.Request()
		if err != nil || request.Payment == nil {
			continue
		}
		earlier := fmt.Sprintf("invoice %q of %s (%s) is for the same supplier and amount", request.Payment.Invoice, twin.Proposal().Time.Format(time.DateOnly), twin.State)
		if similar(op.FoldInvoice(payment.Invoice), op.FoldInvoice(request.Payment.Invoice)) {
			p.alarm("likely duplicate: " + earlier + ", with nearly the same number")
			return
		}
		if note == "" && p.Now.Sub(twin.Proposal().Time) < recent {
			note = earlier
		}
	}
	if note != "" {
		p.payload.Warnings = append(p.payload.Warnings, note)
	}
}

// similar reports whether one folded invoice number is the other with something
// added or a break moved: 3317, INV3317A, INV3317-2, INV33-17. Neighbours such as
// INV3317 and INV3318, or RENTJAN27 and RENTFEB27, are not.
func similar(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	only := func(text string, is func(rune) bool) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !is(r) }), "")
	}
	lettersA, lettersB := only(a, unicode.IsLetter), only(b, unicode.IsLetter)
	if only(a, unicode.IsDigit) == only(b, unicode.IsDigit) && (strings.Contains(lettersB, lettersA) || strings.Contains(lettersA, lettersB)) {
		return true
	}
	suffix, extends := strings.CutPrefix(b, a)
	return extends && suffix != "" && !unicode.IsDigit(rune(suffix[0]))
}
