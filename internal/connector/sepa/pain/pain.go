// Package pain writes SEPA credit transfer files (ISO 20022 pain.001).
// It also enforces the SEPA rules that the ISO schema leaves out, because one
// bad line makes a bank refuse the whole file.
package pain

import (
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

// A Format is a version of pain.001.
type Format string

// The formats that Write knows.
const (
	V09 Format = "pain.001.001.09"
	V03 Format = "pain.001.001.03"
)

// Check reports why Write would refuse the format.
func (f Format) Check() error {
	if f != V09 && f != V03 {
		return fmt.Errorf("%.40q is not a format that the gate writes; use %s or %s", string(f), V09, V03)
	}
	return nil
}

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
	Format    Format
	MessageID string // up to 26 characters, which leaves room for BlockID
	Created   time.Time
	Debtor    Party
	Transfers []Transfer
}
