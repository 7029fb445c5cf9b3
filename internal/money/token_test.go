package money_test

import (
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/money"
)

func TestTokenAmountsKeepEveryDigit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		decimals := rapid.IntRange(0, money.TokenDecimals).Draw(t, "decimals")
		digits := rapid.StringMatching(`[1-9][0-9]{0,26}`).Draw(t, "units")
		want, _ := new(big.Int).SetString(digits[:min(len(digits), 9+decimals)], 10)
		number := new(big.Rat).SetFrac(want, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil)).FloatString(decimals)
		amount, err := money.ParseToken(number, "DAI", decimals)
		if err != nil {
			t.Fatal(err)
		}
		var stored money.Amount
		if text, err := amount.MarshalText(); err != nil || stored.UnmarshalText(text) != nil || stored != amount {
			t.Fatalf("%s came back as %s: %v", amount, stored, err)
		}
		if got, exact := stored.Units(decimals); !exact || got.Cmp(want) != 0 {
			t.Fatalf("%s is %s units; want %s", number, got, want)
		}
		if shown := money.FormatUnits(want, decimals, "DAI"); shown != amount.Grouped() {
			t.Fatalf("%s is also shown as %s", amount.Grouped(), shown)
		}
		if metered := money.FromMinor(amount.Minor(), "DAI"); metered.Compare(amount) < 0 || (metered == amount) == amount.HasDust() {
			t.Fatalf("limits count %s as %s", amount, metered)
		}
	})
}

func TestTokenAmountsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"1.0000001 USDC":  "has 7 decimals, and USDC has 6",
		"1000000000 USDC": "too large",
		"0.000 USDC":      "is zero",
		"1e6 USDC":        "not a plain decimal",
		"1,000 USDC":      "comma",
		"1 EUR":           "a currency's code",
	} {
		number, symbol, _ := strings.Cut(text, " ")
		if _, err := money.ParseToken(number, symbol, 6); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", text, err, want)
		}
	}
}
