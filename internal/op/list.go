package op

import (
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// A List is the definition of a list. Its entries come from signed actions.
type List struct {
	// Key names the field that identifies an entry. "iban" or "wallet" makes it a list of payees.
	Key        string    `json:"key"`
	CoolingOff *Duration `json:"cooling_off,omitzero"`
	// Trusted makes its entries trusted values, as they are anyway once an on_list uses it.
	Trusted bool `json:"trusted,omitzero"`
}

// OfPayees reports whether the entries are accounts that can be paid.
func (l List) OfPayees() bool { return l.Key == "iban" || l.OfWallets() }

// OfWallets reports whether the entries are addresses on a chain.
func (l List) OfWallets() bool { return l.Key == "wallet" }

// Normalize returns value as it would stand on the list. Only an account has several spellings.
func (l List) Normalize(value string) string {
	if l.OfWallets() {
		return wallet.Normalize(value)
	}
	if l.OfPayees() {
		if account, err := iban.Parse(value); err == nil {
			return account.String()
		}
	}
	return value
}

// Supplier is who is paid at a payee's account, in the form in which suppliers are compared.
func Supplier(fields map[string]string) string { return FoldName(fields["supplier"]) }

// KnownAs returns the folded supplier and name. A signer takes an account for an old acquaintance's by either.
func KnownAs(fields map[string]string) []string {
	return slices.Compact([]string{Supplier(fields), FoldName(fields["name"])})
}

// SearchText is what a search for a name is matched against.
func (e *ListEntry) SearchText() string {
	return strings.Join([]string{FoldName(e.Fields["name"]), Supplier(e.Fields)}, " ")
}
