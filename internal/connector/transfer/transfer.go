// Package transfer is the contract of a bank transfer, which every bank connector shares.
package transfer

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// PayeeArgument names the argument that must be on the list of payees.
const PayeeArgument = "iban"

const input = `{"type":"object","required":["iban","amount","currency","invoice"],"properties":{
	"iban":{"type":"string","maxLength":64,"description":"The payee's account. It must be on the list of payees, which supplies the name."},
	"amount":{"type":"string","maxLength":32,"description":"A decimal number in a string, like \"2350.00\"."},
	"currency":{"type":"string","maxLength":8,"description":"Its code, like EUR."},
	"invoice":{"type":"string","minLength":1,"maxLength":100,"description":"The supplier's invoice number. Each is paid once."},
	"source":{"type":"string","minLength":1,"maxLength":1024,"description":"The invoice's file in the inbox. The gate reads it too, and checks the payment against it."},
	"part":{"type":"integer","minimum":1,"maximum":99,"description":"Only for an invoice that people have allowed to be paid in parts, or again: the number of the part."},
	"reference":{"type":"string","maxLength":200,"description":"What the payee sees: an RF reference, or up to 140 characters. By default, the invoice number."},
	"execute_on":{"type":"string","maxLength":32,"description":"The day to pay, as YYYY-MM-DD. By default, at once."}}}`

// Args are a transfer's arguments.
type Args struct {
	Amount    string `json:"amount"`
	Currency  string `json:"currency"`
	ExecuteOn string `json:"execute_on,omitzero"`
	IBAN      string `json:"iban"`
	Invoice   string `json:"invoice"`
	Part      int    `json:"part,omitzero"`
	Reference string `json:"reference,omitzero"`
	Source    string `json:"source,omitzero"`
}

// A Draft is a transfer on its way to becoming a request.
type Draft struct {
	// Args have their one spelling, which is the one that rules see.
	Args
	Payment *op.Payment
	// Payee has the fields of the account's entry on the list.
	Payee map[string]string
}

// InSEPACharacters returns what the payee will see, and their name if that has to be spelt another way.
func (d *Draft) InSEPACharacters() (reference, name string, err error) {
	if d.Reference, err = pain.Remittance(d.Reference); err != nil {
		return "", "", op.Invalid("reference", err)
	}
	if reference = d.Reference; reference == "" {
		if reference, err = pain.Remittance("Invoice " + d.Invoice); err != nil {
			return "", "", op.Invalid("invoice", err)
		}
	}
	if name, err = pain.Name(cmp.Or(d.Payee["latin_name"], d.Payment.Name)); err != nil {
		return "", "", fmt.Errorf("payee name: %w, as the entry's latin_name", err)
	}
	if name == d.Payment.Name {
		name = ""
	}
	return reference, name, nil
}

// Bind returns the operation that pays from an account. details checks what is
// particular to the rail, and returns what it will send beside the payment.
func Bind(at strict.Place, tool op.Tool, account, description string, details func(*Draft) (any, error)) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return &op.Operation{
		Description: description + " Nothing is paid until a person signs.",
		Effect:      action.Irreversible,
		Input:       jsontext.Value(input),
		Prepare: func(raw jsontext.Value, in op.Inputs) (*op.Request, error) {
			var d Draft
			if err := json.Unmarshal(raw, &d.Args); err != nil {
				return nil, err
			}
			amount, err := d.normalize(in.Proposed())
			if err != nil {
				return nil, err
			}
			payees := tool.OnList[PayeeArgument]
			payee := in.ListEntry(payees, d.IBAN)
			if payee == nil {
				return nil, op.NotOnList(PayeeArgument, d.IBAN, payees)
			}
			d.Payee = payee.Fields
			d.Payment = &op.Payment{From: account, To: d.IBAN, Name: d.Payee["name"], Supplier: d.Payee["supplier"], Amount: amount, Invoice: d.Invoice, Part: d.Part}
			rest, err := details(&d)
			if err != nil {
				return nil, err
			}
			request, err := op.NewRequest(d.Args, rest)
			request.Payment = d.Payment
			return request, err
		},
	}
}

func (a *Args) normalize(proposed time.Time) (money.Amount, error) {
	account, err := iban.Parse(a.IBAN)
	if err != nil {
		return money.Amount{}, op.Invalid("iban", err)
	}
	if _, err := money.Parse("1", a.Currency); err != nil {
		return money.Amount{}, op.Invalid("currency", err)
	}
	amount, err := money.Parse(a.Amount, a.Currency)
	if err != nil {
		return amount, op.Invalid("amount", err)
	}
	a.IBAN, a.Amount, a.Currency, a.Invoice = account.String(), amount.Number(), amount.Currency(), strings.TrimSpace(a.Invoice)
	if err := op.CheckInvoice(a.Invoice); err != nil {
		return amount, op.Invalid("invoice", err)
	}
	if a.ExecuteOn == "" {
		return amount, nil
	}
	// A day that has passed, such as the due date of a late invoice, means at once.
	switch day, err := time.Parse(time.DateOnly, a.ExecuteOn); {
	case err != nil:
		return amount, op.Invalid("execute_on", fmt.Errorf("%q is not a day; write it as YYYY-MM-DD", a.ExecuteOn))
	case day.After(proposed.AddDate(1, 0, 0)):
		return amount, op.Invalid("execute_on", fmt.Errorf("%s is more than a year away; propose it nearer the time", a.ExecuteOn))
	}
	return amount, nil
}
