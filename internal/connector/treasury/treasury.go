// Package treasury pays by SEPA credit transfer through Modern Treasury: each signed payment becomes one payment order.
package treasury

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/transfer"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

const euro = "EUR"

// Settings configures a funding account.
type Settings struct {
	URL          string      `json:"url"`
	Organization string      `json:"organization"`
	APIKey       op.Secret   `json:"api_key"`
	From         Account     `json:"account"`
	Timeout      op.Duration `json:"timeout"`
}

// An Account has two names: the vendor's, and the one to which limits and business keys belong.
type Account struct {
	ID   string    `json:"id"`
	IBAN iban.IBAN `json:"iban"`
}

// New returns the default settings.
func New() op.Settings { return &Settings{Timeout: op.Duration(30 * time.Second)} }

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, dir string) {
	s.URL = strings.TrimSuffix(s.URL, "/")
	if _, err := origin.Parse(s.URL); err != nil {
		at.At("url").Errorf("%v; Modern Treasury's is https://app.moderntreasury.com", err)
	}
	if s.Organization = strings.ToLower(s.Organization); !uuid.MatchString(s.Organization) {
		at.At("organization").Errorf("write the organization's id at Modern Treasury, which is a UUID")
	}
	s.APIKey.Resolve(at.At("api_key"), dir)
	if s.From.ID = strings.ToLower(s.From.ID); !uuid.MatchString(s.From.ID) {
		at.At("account", "id").Errorf("write the internal account's id at Modern Treasury, which is a UUID")
	}
	if !s.From.IBAN.InSEPA() && !at.At("account", "iban").Failed() {
		at.At("account", "iban").Errorf("write the account's IBAN, which must be in a SEPA country")
	}
	if s.Timeout <= 0 || time.Duration(s.Timeout) > 10*time.Minute {
		at.At("timeout").Errorf("must be above zero and at most 10m")
	}
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return []string{"transfer"} }

// Account implements op.Funded.
func (s *Settings) Account() string { return s.From.IBAN.String() }

// Currencies implements op.Funded.
func (*Settings) Currencies() []string { return []string{euro} }

// PayeeArgument implements op.Funded.
func (*Settings) PayeeArgument() string { return transfer.PayeeArgument }

// details is what the order says beside the payment itself.
type details struct {
	Reference string `json:"reference"`
	ExecuteOn string `json:"execute_on,omitzero"`
	BIC       string `json:"bic,omitzero"`
	// NameInOrder is set where SEPA's character set changes the payee's name.
	NameInOrder string `json:"name_in_order,omitzero"`
}

// Bind implements op.Settings.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	return transfer.Bind(at, tool, s.Account(), "Propose to pay an invoice by SEPA credit transfer, in EUR.", detailsOf)
}

func detailsOf(draft *transfer.Draft) (any, error) {
	reference, name, err := draft.InSEPACharacters()
	if err != nil {
		return nil, err
	}
	d := details{Reference: reference, ExecuteOn: draft.ExecuteOn, BIC: draft.Payee["bic"], NameInOrder: name}
	switch to := iban.IBAN(draft.IBAN); {
	case draft.Currency != euro:
		return nil, op.Invalid("currency", errors.New("SEPA carries only EUR; pay this another way"))
	case !to.InSEPA():
		return nil, op.Invalid("iban", fmt.Errorf("%s is outside SEPA; pay this another way", to.Country()))
	case !to.InEEA() && d.BIC == "":
		return nil, op.Invalid("iban", fmt.Errorf("banks need a BIC for an account in %s, outside the EEA; add the payee's BIC", to.Country()))
	}
	return d, nil
}
