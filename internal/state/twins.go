package state

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// warnOfTwins finds earlier payments of the same amount to the same supplier by
// their marks, so that no number of payments in between can hide one.
func (p *proposal) warnOfTwins(payment *op.Payment) {
	supplier, amount := op.FoldName(payment.Supplier), payment.Amount.String()
	mark := func(kind, text string) action.Hash { return p.keyed("mark", supplier, amount, kind, text) }
	anyNumber := mark("", "")
	p.facts.Marks = append(p.facts.Marks, anyNumber)
	var near []action.Hash
	numbers := readings(payment.Invoice)
	for _, number := range numbers {
		digits, stem := only(number, unicode.IsDigit), only(strings.TrimRightFunc(number, unicode.IsDigit), unicode.IsDigit)
		sameDigits := mark("digits", digits)
		p.facts.Marks = withOnce(p.facts.Marks, sameDigits)
		near = append(near, sameDigits, mark("stem", digits))
		if stem != "" && stem != digits {
			p.facts.Marks = withOnce(p.facts.Marks, mark("stem", stem))
			near = append(near, mark("digits", stem))
		}
	}
	latest := p.log.Marked(anyNumber, 1)
	if len(latest) == 0 { // a payment with any of the other marks has this one too
		return
	}
	describe := func(twin *Action) (invoice, text string) {
		if request, err := twin.Request(); err == nil && request.Payment != nil {
			invoice = request.Payment.Invoice
		}
		return invoice, fmt.Sprintf("invoice %q of %s (%s) is for the same supplier and amount", invoice, twin.Proposal().Time.Format(time.DateOnly), twin.State)
	}
	// People have signed for each part of an invoice to be paid.
	otherPart := func(invoice string) bool { return payment.Part > 0 && op.FoldInvoice(invoice) == numbers[0] }
	for _, key := range near {
		for _, twin := range p.log.Marked(key, 100) {
			// Of an erased payment only the digits are known to match.
			if invoice, text := describe(twin); (twin.Proposal().Erased || anySimilar(numbers, readings(invoice))) && !otherPart(invoice) {
				p.payload.Twin = twin.ID
				p.alarm("likely duplicate: " + text + ", with nearly the same number")
				return
			}
		}
	}
	const recent = 7 * 24 * time.Hour
	if twin := latest[0]; p.Now.Sub(twin.Proposal().Time) < recent {
		_, text := describe(twin)
		p.payload.Twin = cmp.Or(p.payload.Twin, twin.ID)
		p.caution(text)
	}
}

func withOnce(marks []action.Hash, mark action.Hash) []action.Hash {
	if slices.Contains(marks, mark) {
		return marks
	}
	return append(marks, mark)
}

var (
	word     = regexp.MustCompile(`\pL+`)
	asDigits = strings.NewReplacer("i", "1", "l", "1", "o", "0")
)

// readings returns an invoice number folded, and again with any stray I, L or O
// as the digit that a scanner or a signer could take it for: INV-33l7, INV-2O27.
func readings(invoice string) []string {
	misread := word.ReplaceAllStringFunc(op.FoldText(invoice), func(letters string) string {
		if strings.Trim(letters, "ilo") != "" {
			return letters
		}
		return asDigits.Replace(letters)
	})
	return slices.Compact([]string{op.FoldInvoice(invoice), op.FoldInvoice(misread)})
}

func anySimilar(these, those []string) bool {
	return slices.ContainsFunc(these, func(a string) bool {
		return slices.ContainsFunc(those, func(b string) bool { return similar(a, b) })
	})
}

func only(text string, is func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !is(r) }), "")
}

// similar reports whether one folded invoice number is the other with something
// added, a break moved or letters that may look alike: 3317, INV3317A, INV3317-2, INV33-17, lNV3317.
// Neighbours such as INV3317 and INV3318, or RENTJAN27 and RENTFEB27, are not.
func similar(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	letters := func(number string) string { return strings.ReplaceAll(only(number, unicode.IsLetter), "l", "i") }
	ascii := func(number string) bool { return utf8.RuneCountInString(number) == len(number) }
	alike := strings.Contains(letters(b), letters(a)) || strings.Contains(letters(a), letters(b)) || ascii(a) != ascii(b)
	if alike && only(a, unicode.IsDigit) == only(b, unicode.IsDigit) {
		return true
	}
	suffix, extends := strings.CutPrefix(b, a)
	return extends && suffix != "" && !unicode.IsDigit(rune(suffix[0]))
}
