package state

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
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
		p.warnOfSource(payment)
		p.warnOfAccount(payment)
		p.warnOfTwins(payment)
	}
	if change := p.request.Change; change != nil && change.Add != nil {
		changed := slices.DeleteFunc(slices.Clone(change.Add.Rows), func(row op.Row) bool { return len(row.Follows) == 0 })
		if len(changed) > 0 {
			p.alarm(fmt.Sprintf("changed account: %s had another account; confirm the new one by calling a number that you had before", suppliers(changed)))
		}
	}
	if change := p.request.Change; change != nil && change.Config != nil {
		p.warnOfMove(change.Config)
	}
}

func (p *proposal) warnOfMove(change *op.Reconfiguration) {
	next, err := p.compile(change.After)
	host := signature.RelyingParty(p.Config.Document.URL)
	if err == nil && signature.RelyingParty(next.Document.URL) != host && slices.ContainsFunc(p.Enrolled, func(key op.Key) bool { return key.Passkey != nil }) {
		p.alarm("new host: every passkey is tied to " + host + " and will stop working; only SSH keys and the recovery key could sign for new ones")
	}
}

func suppliers(rows []op.Row) string {
	if len(rows) == 1 {
		return rows[0].Fields["name"]
	}
	return fmt.Sprintf("each of %d suppliers, such as %s,", len(rows), rows[0].Fields["name"])
}

func (p *proposal) alarm(text string) { p.payload.Alarms = append(p.payload.Alarms, text) }

// suspectKey is shared by tasks that see each other's actions, so that one may read and the next pay.
func (s *State) suspectKey(agent entry.Caller, name string) action.Hash {
	return s.keyed("suspect", scopeOf(Principal{Caller: agent, Run: s.taskOf(agent)}), op.FoldInvoice(name))
}

func (p *proposal) warnOfSource(payment *op.Payment) {
	sources, _ := contract.Values(p.request.Args, "source")
	for _, name := range append(sources, payment.Invoice) {
		if read := p.store.Claim(p.suspectKey(p.call.Caller, name)); read != nil {
			p.alarm("hidden text: the invoice has invisible characters, which can carry orders to the agent; see what it read, in action " + read.Action.String())
			return
		}
	}
}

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

// warnOfTwins finds earlier payments of the same amount to the same supplier by
// their marks, so that no number of payments in between can hide one.
func (p *proposal) warnOfTwins(payment *op.Payment) {
	mark := func(kind, text string) action.Hash {
		return p.keyed("mark", op.FoldName(payment.Supplier), payment.Amount.String(), kind, text)
	}
	anyNumber := mark("", "")
	p.facts.Marks = []action.Hash{anyNumber}
	var near []action.Hash
	numbers := readings(payment.Invoice)
	for _, number := range numbers {
		digits, stem := only(number, unicode.IsDigit), only(strings.TrimRightFunc(number, unicode.IsDigit), unicode.IsDigit)
		p.facts.Marks, near = withOnce(p.facts.Marks, mark("digits", digits)), append(near, mark("digits", digits), mark("stem", digits))
		if stem != "" && stem != digits {
			p.facts.Marks, near = withOnce(p.facts.Marks, mark("stem", stem)), append(near, mark("digits", stem))
		}
	}
	describe := func(twin *Action) (invoice, text string) {
		if request, err := twin.Request(); err == nil && request.Payment != nil {
			invoice = request.Payment.Invoice
		}
		return invoice, fmt.Sprintf("invoice %q of %s (%s) is for the same supplier and amount", invoice, twin.Proposal().Time.Format(time.DateOnly), twin.State)
	}
	for _, key := range near {
		for _, twin := range p.log.Marked(key, 100) {
			if invoice, text := describe(twin); anySimilar(numbers, readings(invoice)) {
				p.alarm("likely duplicate: " + text + ", with nearly the same number")
				return
			}
		}
	}
	const recent = 7 * 24 * time.Hour
	for _, twin := range p.log.Marked(anyNumber, 1) {
		if _, text := describe(twin); p.Now.Sub(twin.Proposal().Time) < recent {
			p.payload.Warnings = append(p.payload.Warnings, text)
		}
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
