// Package invoice reads what a payer needs from an electronic invoice in UBL
// or CII XML, the two syntaxes of EN 16931, XRechnung, Peppol and Factur-X.
//
// Anyone can send an invoice, so its size and everything taken from it are bounded.
package invoice

import (
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-gate/countersign/internal/money"
)

// MaxBytes is the size of the largest file that Read accepts. Invoices embed their attachments.
const MaxBytes = 32 << 20

// ErrNoInvoice matches the errors of Read for a file in which no invoice begins.
var ErrNoInvoice = errors.New("no invoice")

type noInvoice struct{ error }

func (noInvoice) Is(target error) bool { return target == ErrNoInvoice }

// An Invoice is what a document states. White space in its fields is collapsed, and a stray
// invisible character is spelt out, like <U+202E>. Hidden words are in Hidden and nowhere else.
type Invoice struct {
	Format           string   `json:"format"`     // ubl, ubl-creditnote, cii or zugferd1; one of those after "pdf+"; or pdf-plain
	Structured       bool     `json:"structured"` // false for a plain PDF, which has only Text to go by
	Number           string   `json:"number"`
	TypeCode         string   `json:"type_code"` // UNTDID 1001
	Currency         string   `json:"currency"`
	AmountDue        string   `json:"amount_due"` // as stated, never recomputed
	IBANs            []string `json:"ibans"`      // the payee's; an invalid one is kept, with a warning
	OtherAccounts    []string `json:"other_accounts"`
	Seller           string   `json:"seller"`
	Payee            string   `json:"payee"` // only if the document names one, such as a factor
	Buyer            string   `json:"buyer"`
	IssueDate        string   `json:"issue_date"` // YYYY-MM-DD
	DueDate          string   `json:"due_date"`   // YYYY-MM-DD
	PaymentReference string   `json:"payment_reference"`
	Notes            []string `json:"notes"` // free text and payment terms
	Lines            []Line   `json:"lines"`
	Payable          bool     `json:"payable"` // false if the XML does not ask the buyer for a transfer
	Reason           string   `json:"reason,omitempty"`
	Warnings         []string `json:"warnings"`
	Pages            int      `json:"pages,omitzero"`
	Text             string   `json:"text,omitempty"` // what a person sees on the pages
	// Disagreements say where the pages differ from the XML. They are among the warnings too.
	Disagreements []string `json:"disagreements,omitempty"`
	// Hidden is for people only. It is never marshalled with the rest, so that it cannot reach an agent by oversight.
	Hidden []Hidden `json:"-"`
}

// A Line is one item of an invoice. Its amount is before tax.
type Line struct {
	Name     string `json:"name"`
	Quantity string `json:"quantity"`
	Amount   string `json:"amount"`
}

// Read reads a UBL invoice or credit note, or a CII invoice. A document that
// should not be paid is no error: see Payable. One that contradicts itself about
// its number, type, currency or amount due is.
func Read(data []byte) (*Invoice, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the file is over %d MiB; ask for the invoice without its attachments", MaxBytes>>20)
	}
	text, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	doc, err := scan(text)
	if err != nil {
		return nil, err
	}
	return doc.invoice()
}

// SamePayment reports whether two invoices ask for the same money, on the same accounts.
func (i *Invoice) SamePayment(other *Invoice) bool {
	facts := func(of *Invoice) []string {
		due, _ := canonical(of.AmountDue)
		return append([]string{of.Number, of.Currency, due, of.Reason}, slices.Sorted(slices.Values(slices.Concat(of.IBANs, of.OtherAccounts)))...)
	}
	return slices.Equal(facts(i), facts(other))
}

// Amount returns the amount due. It is an error unless that is above zero and
// a whole number of the currency's smallest unit.
func (i *Invoice) Amount() (money.Amount, error) {
	number, ok := canonical(i.AmountDue)
	if !ok {
		return money.Amount{}, fmt.Errorf("the amount due, %.40q, is not a number like 2350.00; ask for a corrected invoice", i.AmountDue)
	}
	amount, err := money.Parse(number, i.Currency)
	if err != nil {
		return money.Amount{}, fmt.Errorf("the amount due cannot be paid: %w", err)
	}
	return amount, nil
}
