package pain

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

const (
	euro     = "EUR"
	maxCents = 999_999_999_99
	maxID    = 35
	maxLine  = 70
)

// The schema of .03 is older than the BICs that it leaves out.
var bicOfV03 = regexp.MustCompile(`^[A-Z]{6}[A-Z2-9][A-NP-Z0-9]`)

// CheckDebtor reports why p could not pay by SEPA credit transfer.
func (f Format) CheckDebtor(p Party) error {
	_, err := f.cleanDebtor(p)
	return err
}

// CheckTransfer reports why Write would refuse t from this debtor, its EndToEndID and ExecuteOn aside.
func (f Format) CheckTransfer(debtor Party, t Transfer) error {
	debtor, err := f.cleanDebtor(debtor)
	if err != nil {
		return err
	}
	_, err = f.cleanTransfer(debtor, t)
	return err
}

// The clean functions return their argument as it will stand in the file.

func (f Format) cleanDebtor(p Party) (Party, error) {
	p, err := f.cleanParty(p)
	if err != nil {
		return Party{}, fmt.Errorf("debtor %w", err)
	}
	if !p.IBAN.InEEA() && p.Address == nil {
		return Party{}, errNoDebtorAddress(p.IBAN)
	}
	return p, nil
}

func errNoDebtorAddress(outside iban.IBAN) error {
	return fmt.Errorf("debtor address: banks need it when an account is in %s, outside the EEA; add the debtor's address to the configuration", outside.Country())
}

func (f Format) cleanTransfer(debtor Party, t Transfer) (_ Transfer, err error) {
	if err := checkAmount(t.Amount); err != nil {
		return Transfer{}, err
	}
	if t.Creditor, err = f.cleanParty(t.Creditor); err != nil {
		return Transfer{}, fmt.Errorf("payee %w", err)
	}
	if account := t.Creditor.IBAN; !account.InEEA() {
		if t.Creditor.BIC == "" {
			return Transfer{}, fmt.Errorf("payee bic: banks need it for an account in %s, outside the EEA; add the payee's BIC", account.Country())
		}
		if debtor.Address == nil {
			return Transfer{}, errNoDebtorAddress(account)
		}
	}
	if t.Reference, err = Remittance(t.Reference); err != nil {
		return Transfer{}, fmt.Errorf("reference: %w", err)
	}
	return t, nil
}

func checkAmount(amount money.Amount) error {
	switch {
	case amount.Minor() <= 0:
		return errors.New("amount: it is not above zero; pay at least 0.01 EUR")
	case amount.Currency() != euro:
		return fmt.Errorf("currency: SEPA carries only EUR; pay %s another way", amount)
	case amount.Minor() > maxCents:
		return fmt.Errorf("amount: SEPA carries at most %s; pay %s another way", money.FromMinor(maxCents, euro), amount)
	}
	return nil
}

func (f Format) cleanParty(p Party) (_ Party, err error) {
	if p.Name, err = Name(p.Name); err != nil {
		return Party{}, fmt.Errorf("name: %w", err)
	}
	if p.IBAN, err = iban.Parse(p.IBAN.String()); err != nil {
		return Party{}, fmt.Errorf("iban: %w", err)
	}
	if !p.IBAN.InSEPA() {
		return Party{}, fmt.Errorf("iban: %s is outside SEPA; use an account in a SEPA country, or pay another way", p.IBAN.Country())
	}
	if p.BIC != "" {
		if p.BIC, err = iban.ParseBIC(p.BIC); err != nil {
			return Party{}, fmt.Errorf("bic: %w", err)
		}
		if f == V03 && !bicOfV03.MatchString(p.BIC) {
			return Party{}, fmt.Errorf("bic: %s cannot hold %s; check it, or use %s", V03, p.BIC, V09)
		}
	}
	if p.Address != nil {
		if p.Address, err = cleanAddress(*p.Address); err != nil {
			return Party{}, fmt.Errorf("address %w", err)
		}
	}
	return p, nil
}

func cleanAddress(a Address) (*Address, error) {
	for _, field := range []struct {
		name  string
		text  *string
		limit int
	}{{"street", &a.Street, maxLine}, {"building", &a.Building, 16}, {"postcode", &a.Postcode, 16}, {"town", &a.Town, 35}} {
		spelt := latin(*field.text)
		if strings.TrimSpace(*field.text) != "" && !strings.ContainsFunc(spelt, isAlphanumeric) {
			return nil, fmt.Errorf("%s: nothing of %.40q can be written in a SEPA file; give a Latin spelling", field.name, *field.text)
		}
		if len(spelt) > field.limit {
			return nil, fmt.Errorf("%s: it takes %d characters in a SEPA file, which holds %d; shorten it", field.name, len(spelt), field.limit)
		}
		*field.text = spelt
	}
	if a.Town == "" {
		return nil, errors.New("town: it is blank; an address needs a town and a country")
	}
	a.Country = iban.Compact(a.Country)
	region, err := language.ParseRegion(a.Country)
	if err != nil || !region.IsCountry() || region.Canonicalize().String() != a.Country {
		return nil, fmt.Errorf("country: %.24q is not an ISO 3166 code; write two letters, like FR or GB", a.Country)
	}
	return &a, nil
}

// checkID never transliterates: the bank's answer is matched by the exact id.
func checkID(id string, limit int) error {
	switch {
	case strings.TrimFunc(id, inSEPASet) != "":
		return fmt.Errorf("%.40q has a character outside the SEPA set; use letters, digits and %s", id, punctuation)
	case id == "" || len(id) > limit:
		return fmt.Errorf("%.40q has %d characters; use 1 to %d", id, len(id), limit)
	case strings.Trim(id, "/ ") != id || strings.Contains(id, "//"):
		return fmt.Errorf("%q has a slash or space at one end, or two slashes together; remove them", id)
	}
	return nil
}

func checkDate(text string) error {
	if day, err := time.Parse(time.DateOnly, text); err != nil || day.Year() == 0 {
		return fmt.Errorf("%.24q is not a date; write it like 2027-01-31", text)
	}
	return nil
}
