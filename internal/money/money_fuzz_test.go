package money_test

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/bojanz/currency"

	"github.com/countersign-gate/countersign/internal/money"
)

// An amount is the number that math/big reads, and has one spelling.
func FuzzParseText(f *testing.F) {
	for _, seed := range []string{"2350.00 EUR", "0012.5 eur", "1 JPY", "0.001 KWD", "9999999999999.99 USD", "1,000 EUR", "1e3 EUR", "1.2.3 EUR", "0 EUR", "1\u00a0EUR", "1250.500 usdc", "0.000000000000000001 DAI"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := money.ParseText(text)
		if err != nil {
			return
		}
		minor, decimals := big.NewInt(amount.Minor()), money.TokenDecimals
		if digits, known := currency.GetDigits(amount.Currency()); known {
			decimals = int(digits)
		} else {
			minor, _ = amount.Units(decimals)
		}
		want, read := new(big.Rat).SetString(strings.Fields(text)[0])
		if !read || want.Sign() <= 0 || want.Cmp(new(big.Rat).SetFrac(minor, big.NewInt(int64(math.Pow10(decimals))))) != 0 {
			t.Fatalf("%q is read as %s", text, amount)
		}
		if again, err := money.ParseText(amount.String()); again != amount || strings.ReplaceAll(amount.Grouped(), ",", "") != amount.String() {
			t.Fatalf("%s is shown as %s, and read back as %s, %v", amount, amount.Grouped(), again, err)
		}
	})
}
