package money_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/money"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		number, currency, grouped string
		minor                     int64
	}{
		{"2350.00", "EUR", "2,350.00 EUR", 235000},
		{"2350", "eur", "2,350.00 EUR", 235000},
		{"19.99", "EUR", "19.99 EUR", 1999},
		{"336.9", "EUR", "336.90 EUR", 33690},
		{"0.01", "EUR", "0.01 EUR", 1},
		{"1234567", "JPY", "1,234,567 JPY", 1234567},
		{"1.005", "KWD", "1.005 KWD", 1005},
	} {
		got, err := money.Parse(c.number, c.currency)
		if err != nil || got.Minor() != c.minor || got.Grouped() != c.grouped {
			t.Errorf("Parse(%q, %q) = %s (%d), %v; want %s", c.number, c.currency, got.Grouped(), got.Minor(), err, c.grouped)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"2,350 EUR": "comma", "1e3 EUR": "plain decimal", "-5 EUR": "negative", "0 EUR": "zero", "0.00 EUR": "zero",
		"1.005 EUR": "3 decimals", "1.000 EUR": "3 decimals", "1.5 JPY": "1 decimals", "+5 EUR": "plain decimal",
		"5. EUR": "plain decimal", ".5 EUR": "plain decimal", "1.2.3 EUR": "plain decimal", "٥ EUR": "plain decimal",
		"NaN EUR": "plain decimal", "99999999999999999999 EUR": "too large", "5 E$": "not a currency", "5": "and a currency",
	} {
		if _, err := money.ParseText(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseText(%q) = %v; want an error with %q", text, err, cause)
		}
	}
}

func TestTextRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := money.FromMinor(rapid.Int64Range(1, 1e15-1).Draw(t, "minor"), rapid.SampledFrom([]string{"EUR", "JPY", "KWD"}).Draw(t, "currency"))
		if got, err := money.ParseText(want.String()); err != nil || got != want {
			t.Fatalf("%s came back as %s, %v", want, got, err)
		}
	})
}
