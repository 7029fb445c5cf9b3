package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
)

func (in inputs) ImportPaid(args builtin.PaidArgs) (*op.Change, error) {
	from, payees, err := in.s.funding(args.Connector)
	if err != nil {
		return nil, err
	}
	news := false
	for i := range args.Invoices {
		row := &args.Invoices[i]
		if err := NormalizePaid(row); err != nil {
			return nil, op.Invalid(fmt.Sprint("invoices.", i), err)
		}
		news = news || slices.ContainsFunc(payeesOf(*row), func(payee string) bool {
			return in.s.store.Claim(in.s.PaidKey(from.Account(), payee, row.Invoice)) == nil
		})
	}
	if !news {
		return nil, action.Because(action.Duplicate, "every one of these has been imported already")
	}
	return &op.Change{Paid: &op.Paid{From: from.Account(), List: payees, Invoices: args.Invoices}}, nil
}

// NormalizePaid gives a row its one spelling, or says what is wrong with it.
func NormalizePaid(row *op.PaidInvoice) (err error) {
	if row.Invoice, err = invoiceNumber(row.Invoice); err != nil {
		return err
	}
	if row.Supplier = strings.TrimSpace(row.Supplier); row.IBAN == "" && op.FoldName(row.Supplier) == "" {
		return errors.New("name the supplier, or give the IBAN")
	}
	if row.IBAN != "" {
		account, err := iban.Parse(row.IBAN)
		if row.IBAN = account.String(); err != nil {
			return err
		}
	}
	return visible.Check(row.Supplier)
}

// PaidKey is the claim of an invoice that was imported as paid to a payee, which is a name or an account.
func (h *Head) PaidKey(from, payee, invoice string) action.Hash {
	return h.key("paid", from, op.FoldName(payee), op.FoldInvoice(invoice))
}

// nearPaidKey finds a payee's imported invoices by their digits, without leading zeros. Those of no known payee stand under "".
func (s *State) nearPaidKey(from, payee, number string) action.Hash {
	return s.keyed("near paid", from, op.FoldName(payee), only(number, unicode.IsDigit))
}

func payeesOf(row op.PaidInvoice) []string {
	return slices.DeleteFunc([]string{row.Supplier, row.IBAN}, func(payee string) bool { return op.FoldName(payee) == "" })
}

func (s *State) notePaid(paid *op.Paid) {
	for _, row := range paid.Invoices {
		payees := payeesOf(row)
		for _, payee := range payees {
			s.store.SaveClaim(s.PaidKey(paid.From, payee, row.Invoice), &Claim{State: action.Succeeded})
		}
		if s.stranger(paid.List, row) {
			payees = append(payees, "")
		}
		for _, payee := range payees {
			key, near := s.nearPaidKey(paid.From, payee, op.FoldInvoice(row.Invoice)), new(Claim)
			if known := s.store.Claim(key); known != nil {
				const most = 20 // a claim is written whole, and twenty are as good a warning as more
				near.Invoices = slices.Clone(known.Invoices[max(0, len(known.Invoices)-most):])
			}
			near.Invoices = append(near.Invoices, row)
			s.store.SaveClaim(key, near)
		}
	}
}

func (s *State) stranger(list string, row op.PaidInvoice) bool {
	return s.accounts(list, op.FoldName(row.Supplier)) == nil && s.store.ListEntry(list, row.IBAN) == nil
}

// aliases returns every name and account under which a payment's supplier could have been imported. The tool may be nil.
func (s *State) aliases(tool *config.Tool, payment *op.Payment) []string {
	aliases := []string{payment.Supplier, payment.Name, payment.To}
	if tool == nil {
		return aliases
	}
	if e := s.payeeEntry(tool, payment); e != nil {
		aliases = append(aliases, e.Follows...)
	}
	_, payees, _ := s.funding(tool.Connector) // the tool of a payment has a connector that pays
	return append(aliases, s.accounts(payees, op.FoldName(payment.Supplier))...)
}

func (s *State) notPaidBefore(tool *config.Tool, payment *op.Payment) *action.Reason {
	return cmp.Or(s.notImported(tool, payment), s.notPaidByAnother(payment))
}

// notPaidByAnother is for an invoice that was paid twice. Its keys name only one payment, and the other stands when that one comes back.
func (s *State) notPaidByAnother(payment *op.Payment) *action.Reason {
	if claim := s.store.Claim(s.PaymentKeys(payment)[0]); claim == nil || !claim.Free || s.log == nil { // an audit has no log to search
		return nil
	}
	for _, other := range s.log.Marked(s.ReferenceMark(payment.Reference()), 10) {
		if !other.State.Waiting() {
			return action.Because(action.Duplicate, "invoice: %q of %s has another payment, which is %s; do not send it again", payment.Invoice, payment.Supplier, other.State)
		}
	}
	return nil
}

func (s *State) notImported(tool *config.Tool, payment *op.Payment) *action.Reason {
	for _, payee := range s.aliases(tool, payment) {
		if payment.Part == 0 && s.store.Claim(s.PaidKey(payment.From, payee, payment.Invoice)) != nil {
			return action.Because(action.Duplicate, "invoice: %q of %s was imported as paid already; do not send it again", payment.Invoice, payment.Supplier)
		}
	}
	return nil
}

func (p *proposal) warnOfPaid(payment *op.Payment) {
	if payment.Part > 0 {
		override := p.override(payment)
		p.caution(fmt.Sprintf("this is part %d of the %d that people allowed for this invoice, in action %s", payment.Part, len(override.Parts), override.Action))
		return
	}
	numbers := readings(payment.Invoice)
	for _, payee := range append(p.aliases(p.tool, payment), "") {
		for _, number := range numbers {
			near := p.store.Claim(p.nearPaidKey(payment.From, payee, number))
			if near == nil {
				continue
			}
			for _, row := range near.Invoices {
				// An unknown name may be this supplier's, spelt another way. For that the number must be the very same.
				if payee != "" && anySimilar(numbers, readings(row.Invoice)) || op.FoldInvoice(row.Invoice) == number {
					p.alarm(fmt.Sprintf("likely duplicate: invoice %q of %s was imported as paid already", row.Invoice, strings.TrimSpace(row.Supplier+" "+row.IBAN)))
					return
				}
			}
		}
	}
}

func (p *proposal) warnOfStrangers(paid *op.Paid) {
	strangers := slices.DeleteFunc(slices.Clone(paid.Invoices), func(row op.PaidInvoice) bool { return !p.stranger(paid.List, row) })
	if len(strangers) > 0 {
		p.caution(fmt.Sprintf("%s, such as that of %q, name nobody on the list %s; a payment with the same number then gets a serious warning, and is not denied",
			op.Count(len(strangers), "row", "rows"), strings.TrimSpace(strangers[0].Supplier+" "+strangers[0].IBAN), paid.List))
	}
}
