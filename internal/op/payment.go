package op

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/visible"
)

// A Payment is what every rail has in common.
type Payment struct {
	// From is the funding account.
	From string `json:"from"`
	// To is the payee's account, and Name its holder as listed.
	To   string `json:"to"`
	Name string `json:"name"`
	// Supplier is who is being paid, whichever of their accounts receives it.
	Supplier string       `json:"supplier"`
	Amount   money.Amount `json:"amount"`
	Invoice  string       `json:"invoice"`
	// Part numbers an instalment or a repeat that people have allowed. It is zero for an invoice paid once, whole.
	Part int `json:"part,omitzero"`
}

// BusinessKeys returns what no second payment may share with this one. The key
// by account still holds when a supplier has been renamed.
func (p *Payment) BusinessKeys() (bySupplier, byAccount []string) {
	invoice := FoldInvoice(p.Invoice)
	if p.Part > 0 {
		invoice += "#" + strconv.Itoa(p.Part)
	}
	return []string{"supplier", p.From, FoldName(p.Supplier), invoice}, []string{"account", p.From, p.To, invoice}
}

// Reference is the payment's id upstream. It derives from the business key, so
// a bank sees the same id however often an invoice is proposed.
func (p *Payment) Reference() string {
	bySupplier, _ := p.BusinessKeys()
	return strings.ToUpper(action.Sum([]byte(strings.Join(bySupplier, "\n"))).String()[:32])
}

// CheckInvoice says why text cannot be an invoice's number.
func CheckInvoice(number string) error {
	if err := visible.Check(number); err != nil || FoldInvoice(number) != "" {
		return err
	}
	return errors.New("an invoice's number needs at least one letter or digit")
}

// FoldText drops the differences of case, outer space and Unicode form. Stored keys are made with it, so it cannot
// change, though it leaves a dotless ı apart from its capital and only swaps the cases of Cherokee.
func FoldText(text string) string {
	if isASCII(text) {
		return strings.ToLower(strings.TrimSpace(text))
	}
	return strings.TrimSpace(cases.Fold().String(norm.NFKD.String(text)))
}

// FoldName keeps only a name's letters and digits, without case or accents.
func FoldName(name string) string {
	if !isASCII(name) {
		return strings.Join(runs(name), "")
	}
	return strings.Map(func(r rune) rune {
		if r = unicode.ToLower(r); isDigit(r) || 'a' <= r && r <= 'z' {
			return r
		}
		return -1
	}, name)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// FoldInvoice gives one spelling to all the ways of writing an invoice number.
// Case, separators and leading zeros go, but a break between digits stays:
// INV-3317 and inv 03317 are one invoice, 1-23 and 12-3 are two.
func FoldInvoice(number string) string {
	var folded strings.Builder
	afterDigits := false
	for _, run := range runs(number) {
		digits := isDigit(rune(run[0]))
		if digits {
			if afterDigits {
				folded.WriteByte('-')
			}
			run = strings.TrimLeft(run[:len(run)-1], "0") + run[len(run)-1:]
		}
		folded.WriteString(run)
		afterDigits = digits
	}
	return folded.String()
}

// runs splits folded text into runs of digits and runs of letters, and drops the rest.
func runs(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range FoldText(text) {
		switch {
		case r > unicode.MaxASCII && unicode.Is(unicode.Mn, r):
			continue
		case !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.Is(unicode.Mc, r):
			r = ' '
		case isDigit(r) != isDigit(last):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		last = r
	}
	return strings.Fields(spaced.String())
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
