// Package sepa pays by SEPA credit transfer: each signed run becomes one
// pain.001 file in an outbox, for a person or an uploader to give to the bank.
// The bank's reports and statements then say what became of each payment.
package sepa

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/connector/transfer"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Settings configures a funding account.
type Settings struct {
	Debtor pain.Party  `json:"debtor"`
	Format pain.Format `json:"format"`
	Outbox string      `json:"outbox"`
	// Staging holds a file until it is released. It is on the outbox's file system, and out of an uploader's sight.
	Staging string `json:"staging"`
	// Statements is where the bank's files arrive.
	Statements string `json:"statements,omitzero"`
}

// New returns empty settings.
func New() op.Settings { return new(Settings) }

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, dir string) {
	s.Format = cmp.Or(s.Format, pain.V09)
	if err := s.Format.Check(); err != nil {
		at.At("format").Errorf("%v", err)
	}
	if err := s.Format.CheckDebtor(s.Debtor); err != nil && !at.At("debtor").Failed() {
		at.At("debtor").Errorf("%v", err)
	}
	op.ResolvePath(at.At("outbox"), dir, &s.Outbox)
	s.Staging = cmp.Or(s.Staging, s.Outbox+".staging")
	op.ResolvePath(at.At("staging"), dir, &s.Staging)
	if inside(s.Outbox, s.Staging) {
		at.At("staging").Errorf("must be outside the outbox, or an uploader could take a file before it is recorded")
	}
	if s.Statements == "" {
		return
	}
	op.ResolvePath(at.At("statements"), dir, &s.Statements)
	if inside(s.Outbox, s.Statements) || inside(s.Staging, s.Statements) {
		at.At("statements").Errorf("must be outside the outbox and staging, which hold only files for the bank")
	}
}

func inside(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative) && folder != ""
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return []string{"transfer"} }

// Account implements op.Funded.
func (s *Settings) Account() string { return s.Debtor.IBAN.String() }

// Currencies implements op.Funded.
func (*Settings) Currencies() []string { return []string{"EUR"} }

// PayeeArgument implements op.Funded.
func (*Settings) PayeeArgument() string { return transfer.PayeeArgument }

// details is what the file says beside the payment itself.
type details struct {
	Reference string `json:"reference"`
	ExecuteOn string `json:"execute_on,omitzero"`
	BIC       string `json:"bic,omitzero"`
	// NameInFile is set where the file spells the payee's name otherwise than the list.
	NameInFile string `json:"name_in_file,omitzero"`
}

// Bind implements op.Settings.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	return transfer.Bind(at, tool, s.Account(), "Propose to pay an invoice by SEPA credit transfer, in EUR.", s.details)
}

func (s *Settings) details(draft *transfer.Draft) (any, error) {
	reference, name, err := draft.InSEPACharacters()
	if err != nil {
		return nil, err
	}
	d := details{ExecuteOn: draft.ExecuteOn, BIC: draft.Payee["bic"], Reference: reference, NameInFile: name}
	// Checked now, so that a payment that people have signed can always be written.
	if err := s.Format.CheckTransfer(s.Debtor, transferOf(draft.Payment, d)); err != nil {
		return nil, err
	}
	return d, nil
}

// write gives the same bytes for the same run in every release, since the verifier writes each file again.
func (s *Settings) write(messageID string, created time.Time, orders []state.Order) ([]byte, error) {
	file := pain.File{Format: s.Format, MessageID: messageID, Created: created, Debtor: s.Debtor}
	for _, order := range orders {
		var d details
		if err := json.Unmarshal(order.Request.Details, &d); err != nil {
			return nil, err
		}
		d.ExecuteOn = max(d.ExecuteOn, created.Format(time.DateOnly))
		file.Transfers = append(file.Transfers, transferOf(order.Request.Payment, d))
	}
	return pain.Write(file)
}

func transferOf(p *op.Payment, d details) pain.Transfer {
	return pain.Transfer{
		EndToEndID: p.Reference(),
		Creditor:   pain.Party{Name: cmp.Or(d.NameInFile, p.Name), IBAN: iban.IBAN(p.To), BIC: d.BIC},
		Amount:     p.Amount, Reference: d.Reference, ExecuteOn: d.ExecuteOn,
	}
}
