package invoice

import (
	"cmp"
	"math/big"
	"strings"
)

// maxDecimal is longer than any real amount, and keeps arithmetic on one cheap.
const maxDecimal = 40

// canonical returns the shortest spelling of an XML Schema decimal: "+0336.900" is "336.9".
func canonical(text string) (string, bool) {
	unsigned, negative := strings.CutPrefix(text, "-")
	if !negative {
		unsigned = strings.TrimPrefix(text, "+")
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if digits := whole + fraction; digits == "" || len(text) > maxDecimal || strings.Trim(digits, "0123456789") != "" {
		return "", false
	}
	number := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		number += "." + fraction
	}
	if negative && number != "0" {
		number = "-" + number
	}
	return number, true
}

// decimal returns nil if text is not a decimal number.
func decimal(text string) *big.Rat {
	number, ok := canonical(text)
	if !ok {
		return nil
	}
	value, _ := new(big.Rat).SetString(number)
	return value
}

func formatDecimal(value *big.Rat) string {
	decimals, _ := value.FloatPrec()
	return value.FloatString(max(decimals, 2))
}
