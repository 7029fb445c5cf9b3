package money

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// TokenDecimals is the most that a token can have.
const TokenDecimals = 18

// A token's minor unit is its millionth, whatever its own decimals, so that sums fit in an int64. The rest is dust.
const (
	meteredDecimals = 6
	dustPerMinor    = 1e12
)

var symbolForm = regexp.MustCompile(`^[A-Z][A-Z0-9]{1,11}$`)

// CheckSymbol says why a token cannot be called so.
func CheckSymbol(symbol string) error {
	if !symbolForm.MatchString(symbol) {
		return errors.New("a token's symbol has 2 to 12 capitals and digits, and begins with a capital, like USDC")
	}
	if !isToken(symbol) {
		return fmt.Errorf("%s is a currency's code; give the token another, like %[1]sT", symbol)
	}
	return nil
}

func isToken(code string) bool {
	_, known := currency.GetDigits(code)
	return !known && code != ""
}

// ParseToken reads a positive decimal number of a token that has so many decimals.
func ParseToken(number, symbol string, decimals int) (Amount, error) {
	if err := CheckSymbol(symbol); err != nil {
		return Amount{}, err
	}
	whole, fraction, err := split(number)
	if err != nil {
		return Amount{}, err
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	switch {
	case len(fraction) > min(decimals, TokenDecimals):
		return Amount{}, fmt.Errorf("%.40q has %d decimals, and %s has %d", number, len(fraction), symbol, decimals)
	case whole+fraction == "":
		return Amount{}, fmt.Errorf("%.32q is zero; an amount must be above zero", number)
	case len(whole) > maxDigits-meteredDecimals:
		return Amount{}, fmt.Errorf("%.32q is too large; the limit is %d digits before the dot", number, maxDigits-meteredDecimals)
	}
	fraction += strings.Repeat("0", TokenDecimals-len(fraction))
	a := Amount{currency: symbol}
	a.minor, _ = strconv.ParseInt(whole+fraction[:meteredDecimals], 10, 64) // both are digits, and short enough
	a.dust, _ = strconv.ParseInt(fraction[meteredDecimals:], 10, 64)
	return a, nil
}

// IsToken reports whether the amount is of a token, and not of a currency.
func (a Amount) IsToken() bool { return isToken(a.currency) }

// HasDust reports whether the amount is finer than Minor can say.
func (a Amount) HasDust() bool { return a.dust > 0 }

// Units returns an amount of a token in the smallest units of its contract, and whether they can say it exactly.
func (a Amount) Units(decimals int) (units *big.Int, exact bool) {
	units = new(big.Int).Mul(big.NewInt(a.minor), big.NewInt(dustPerMinor))
	units, rest := units.QuoRem(units.Add(units, big.NewInt(a.dust)), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(TokenDecimals-decimals)), nil), new(big.Int))
	return units, rest.Sign() == 0
}

// FormatUnits writes any count of a contract's smallest units for people: "2,350.5 USDC".
func FormatUnits(units *big.Int, decimals int, symbol string) string {
	return group(trimZeros(withDot(units.String(), decimals)) + " " + symbol)
}

func (a Amount) tokenNumber() string {
	return trimZeros(withDot(fmt.Sprintf("%d%012d", a.minor, a.dust), TokenDecimals))
}

func trimZeros(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}
