package op

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/money"
)

// A Source is what the gate itself read in the file that a payment names.
type Source struct {
	File   string      `json:"file"`
	SHA256 action.Hash `json:"sha256"`
	// Pages is zero for XML.
	Pages int `json:"pages,omitzero"`
	// Stated is nil for a plain PDF.
	Stated *Stated  `json:"stated,omitzero"`
	Hidden []Hidden `json:"hidden,omitempty"`
}

// Stated is what an e-invoice asks for.
type Stated struct {
	Number    string `json:"number"`
	Seller    string `json:"seller"`
	Payee     string `json:"payee,omitzero"`
	Buyer     string `json:"buyer"`
	DueDate   string `json:"due_date,omitzero"`
	Reference string `json:"reference,omitzero"`
	// Amount is zero, and NotPayable says why, for a document that asks for no transfer.
	Amount     money.Amount `json:"amount,omitzero"`
	NotPayable string       `json:"not_payable,omitzero"`
	IBANs      []string     `json:"ibans,omitempty"`
}

// Hidden is text that a reader of the invoice would not see. Page is zero for its XML.
type Hidden struct {
	Page int    `json:"page,omitzero"`
	How  string `json:"how"`
	Text string `json:"text"`
}

// Forbids says why a payment is not the one that an e-invoice asks for. It quotes
// no value of the invoice's, since the caller may have no leave to read it.
func (s *Source) Forbids(p *Payment) *action.Reason {
	if s == nil || s.Stated == nil {
		return nil
	}
	differs := func(argument, remedy string) *action.Reason {
		return action.Because(action.DiffersFromSource, "%s: this is not what %q states; %s", argument, s.File, remedy)
	}
	switch stated := s.Stated; {
	case stated.NotPayable != "":
		return action.Because(action.NotPayable, "source: %q is not to be paid by transfer: %s", s.File, stated.NotPayable)
	case FoldInvoice(stated.Number) != FoldInvoice(p.Invoice):
		return differs("invoice", "give its number as it stands there")
	case stated.Amount.Currency() != p.Amount.Currency():
		return differs("currency", "pay it in its own currency")
	case stated.Amount != p.Amount && p.Part == 0: // a part's amount is the one that people signed for it
		return differs("amount", "pay its amount due, or have a person allow another with `countersign override`")
	case len(stated.IBANs) > 0 && !slices.Contains(stated.IBANs, p.To):
		return differs("iban", "if the supplier's account seems to have changed, tell a person")
	}
	return nil
}

// A Sighting is something that a task has seen in an invoice.
type Sighting string

// Hiding is the sighting of hidden text in the invoice with this number or file name.
func Hiding(name string) Sighting { return Sighting("hiding " + FoldInvoice(name)) }

// Numbered is the sighting of an e-invoice with this number.
func Numbered(number string) Sighting { return Sighting("numbered " + FoldInvoice(number)) }

// Asking is the sighting of an e-invoice that asks for this payment. The account is empty if it states none.
func Asking(number string, amount money.Amount, account string) Sighting {
	return Sighting("asking " + FoldInvoice(number) + " " + amount.String() + " " + account)
}
