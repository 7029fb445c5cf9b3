package invoice_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/money"
)

// Whatever else a page says, what it plainly has is found, and no account that it lacks.
func FuzzShows(f *testing.F) {
	f.Add("Rechnung", "INV-3317", uint32(235000))
	f.Add("NL91 ABNA\n0417 1643 00 1 234", "ＲＥ/٢٠٢٧", uint32(1))
	f.Add("\xff(", "1.(a)+", uint32(100000000))
	const account = "DE89370400440532013000"
	f.Fuzz(func(t *testing.T, page, number string, cents uint32) {
		amount := money.FromMinor(int64(cents)+1, "EUR")
		shown := &invoice.Invoice{Text: page + "\n# " + number + " #\nTotal: " + amount.Grouped() + "\nIBAN: " + iban.IBAN(account).Grouped()}
		if plain := regexp.MustCompile(`^[A-Za-z0-9]+([-/. ][A-Za-z0-9]+)*$`); !shown.ShowsNumber(number) && plain.MatchString(number) || !shown.ShowsAmount(amount) {
			t.Fatalf("%q does not show %s and %s", shown.Text, number, amount)
		}
		accounts := shown.ShownIBANs()
		if !slices.Contains(accounts, account) && len(accounts) < 100 || slices.ContainsFunc(accounts, func(a iban.IBAN) bool { return !shown.ShowsIBAN(a.String()) }) {
			t.Fatalf("%q shows the accounts %s", shown.Text, accounts)
		}
	})
}
