// Package pain writes SEPA credit transfer files (ISO 20022 pain.001.001.09).
// It also enforces the SEPA rules that the ISO schema leaves out, because one
// bad line makes a bank refuse the whole file.
package pain

import (
	"time"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

// An Address needs a town and a two-letter country code; the rest is optional.
type Address struct {
	Street   string `json:"street,omitzero"`
	Building string `json:"building,omitzero"`
	Postcode string `json:"postcode,omitzero"`
	Town     string `json:"town,omitzero"`
	Country  string `json:"country,omitzero"`
}

// A Party pays or is paid.
type Party struct {
	Name    string    `json:"name"`
	IBAN    iban.IBAN `json:"iban"`
	BIC     string    `json:"bic,omitzero"`
	Address *Address  `json:"address,omitzero"`
}

// A Transfer is one payment.
type Transfer struct {
	EndToEndID string
	Creditor   Party
	Amount     money.Amount
	Reference  string // may be empty
	ExecuteOn  string // YYYY-MM-DD
}

// A File is a run of payments from one account.
type File struct {
	MessageID string
	Created   time.Time
	Debtor    Party
	Transfers []Transfer
}
