// Package sepa pays by SEPA credit transfer: each signed run becomes one
// pain.001 file in an outbox, for a person or an uploader to give to the bank.
package sepa

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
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
	"github.com/countersign-gate/countersign/internal/visible"
)

// Settings configures a funding account.
type Settings struct {
	Debtor pain.Party `json:"debtor"`
	Outbox string     `json:"outbox"`
	// Staging holds a file until it is released. It is on the outbox's file system, and out of an uploader's sight.
	Staging string `json:"staging"`
}

// New returns empty settings.
func New() op.Settings { return new(Settings) }

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, dir string) {
	if err := pain.CheckDebtor(s.Debtor); err != nil && !at.At("debtor").Failed() {
		at.At("debtor").Errorf("%v", err)
	}
	op.ResolvePath(at.At("outbox"), dir, &s.Outbox)
	s.Staging = cmp.Or(s.Staging, s.Outbox+".staging")
	op.ResolvePath(at.At("staging"), dir, &s.Staging)
	if inside, err := filepath.Rel(s.Outbox, s.Staging); err == nil && filepath.IsLocal(inside) && s.Outbox != "" {
		at.At("staging").Errorf("must be outside the outbox, or an uploader could take a file before it is recorded")
	}
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return []string{"transfer"} }

// Account implements op.Funded.
func (s *Settings) Account() string { return s.Debtor.IBAN.String() }

// Currencies implements op.Funded.
func (*Settings) Currencies() []string { return []string{"EUR"} }

// PayeeArgument implements op.Funded.
func (*Settings) PayeeArgument() string { return "iban" }

const transferInput = `{"type":"object","required":["iban","amount","currency","invoice"],"properties":{
	"iban":{"type":"string","maxLength":64,"description":"The payee's account. It must be on the list of payees, which supplies the name."},
	"amount":{"type":"string","maxLength":32,"description":"A decimal number in a string, like \"2350.00\"."},
	"currency":{"type":"string","maxLength":8,"description":"EUR."},
	"invoice":{"type":"string","minLength":1,"maxLength":100,"description":"The supplier's invoice number. Each is paid once."},
	"source":{"type":"string","minLength":1,"maxLength":255,"description":"The file that the invoice was read from."},
	"reference":{"type":"string","maxLength":200,"description":"What the payee sees: an RF reference, or up to 140 characters. By default, the invoice number."},
	"execute_on":{"type":"string","maxLength":32,"description":"The day to pay, as YYYY-MM-DD. By default, at once."}}}`

type transferArgs struct {
	Amount    string `json:"amount"`
	Currency  string `json:"currency"`
	ExecuteOn string `json:"execute_on,omitzero"`
	IBAN      string `json:"iban"`
	Invoice   string `json:"invoice"`
	Reference string `json:"reference,omitzero"`
	Source    string `json:"source,omitzero"`
}

// details is what the file says beside the payment itself.
type details struct {
	Reference string `json:"reference"`
	ExecuteOn string `json:"execute_on,omitzero"`
	BIC       string `json:"bic,omitzero"`
	// NameInFile is set where the bank's character set changes the payee's name.
	NameInFile string `json:"name_in_file,omitzero"`
	Source     string `json:"source_named_by_agent,omitzero"`
}

// Bind implements op.Settings.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return &op.Operation{
		Description: "Propose to pay an invoice by SEPA credit transfer. Nothing is paid until a person signs.",
		Effect:      action.Irreversible,
		Input:       jsontext.Value(transferInput),
		Prepare: func(args jsontext.Value, in op.Inputs) (*op.Request, error) {
			return s.prepare(args, in, tool.OnList[s.PayeeArgument()])
		},
	}
}

func (s *Settings) prepare(raw jsontext.Value, in op.Inputs, payees string) (*op.Request, error) {
	var args transferArgs
	if err := json.Unmarshal(raw, &args); err != nil {
		return nil, err
	}
	amount, err := args.normalize(in.Proposed())
	if err != nil {
		return nil, err
	}
	payee := in.ListEntry(payees, args.IBAN)
	if payee == nil {
		return nil, op.NotOnList("iban", args.IBAN, payees)
	}
	payment := &op.Payment{From: s.Account(), To: args.IBAN, Name: payee.Fields["name"], Supplier: payee.Fields["supplier"], Amount: amount, Invoice: args.Invoice}
	d := details{ExecuteOn: args.ExecuteOn, BIC: payee.Fields["bic"], Source: args.Source, Reference: args.Reference}
	if d.Reference == "" {
		if d.Reference, err = pain.Remittance("Invoice " + args.Invoice); err != nil {
			return nil, op.Invalid("invoice", err)
		}
	}
	// Checked now, so that a payment that people have signed can always be written.
	if err := pain.CheckTransfer(s.Debtor, transferOf(payment, d)); err != nil {
		return nil, err
	}
	if name, err := pain.Name(payment.Name); err == nil && name != payment.Name {
		d.NameInFile = name
	}
	request, err := op.NewRequest(args, d)
	request.Payment = payment
	return request, err
}

// normalize gives each argument its one spelling, which is the one that rules see.
func (a *transferArgs) normalize(proposed time.Time) (money.Amount, error) {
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
	if err := visible.Check(a.Invoice); err != nil {
		return amount, op.Invalid("invoice", err)
	}
	if op.FoldInvoice(a.Invoice) == "" {
		return amount, op.Invalid("invoice", errors.New("needs at least one letter or digit"))
	}
	if a.Reference, err = pain.Remittance(a.Reference); err != nil {
		return amount, op.Invalid("reference", err)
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

func transferOf(p *op.Payment, d details) pain.Transfer {
	return pain.Transfer{
		EndToEndID: endToEndID(p),
		Creditor:   pain.Party{Name: p.Name, IBAN: iban.IBAN(p.To), BIC: d.BIC},
		Amount:     p.Amount, Reference: d.Reference, ExecuteOn: d.ExecuteOn,
	}
}

// endToEndID derives from the business key, so the bank sees the same id however often an invoice is proposed.
func endToEndID(p *op.Payment) string {
	bySupplier, _ := p.BusinessKeys()
	return shortHash(strings.Join(bySupplier, "\n"), 32)
}

func shortHash(text string, length int) string {
	return strings.ToUpper(action.Sum([]byte(text)).String()[:length])
}
