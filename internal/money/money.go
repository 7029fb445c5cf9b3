// Package money holds exact amounts, of currencies and of tokens. Text that does not
// name a whole number of the smallest unit is refused, never rounded.
package money

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// maxDigits leaves room to add thousands of the largest amount in an int64.
const maxDigits = 15

// An Amount is a count of a currency's smallest unit. The zero Amount is no money at all.
type Amount struct {
	minor int64
	// dust is what a token's amount has beyond its minor units, in its 18th decimal.
	dust     int64
	currency string
}

// FromMinor returns minor units, such as cents, of a currency that Parse has accepted, or millionths of a token.
func FromMinor(minor int64, code string) Amount { return Amount{minor: minor, currency: code} }

// Parse reads a positive decimal number, such as "2350.00", in an ISO 4217 currency.
func Parse(number, code string) (Amount, error) {
	code = strings.ToUpper(code)
	decimals, known := currency.GetDigits(code)
	if code == "" || !known {
		return Amount{}, fmt.Errorf("%.12q is not a currency; use an ISO 4217 code such as EUR", code)
	}
	whole, fraction, err := split(number)
	if err != nil {
		return Amount{}, err
	}
	if len(fraction) > int(decimals) {
		return Amount{}, fmt.Errorf("%.32q has %d decimals, and %s has %d", number, len(fraction), code, decimals)
	}
	digits := strings.TrimLeft(whole+fraction+strings.Repeat("0", int(decimals)-len(fraction)), "0")
	if digits == "" {
		return Amount{}, fmt.Errorf("%.32q is zero; an amount must be above zero", number)
	}
	if len(digits) > maxDigits {
		return Amount{}, fmt.Errorf("%.32q is too large; the limit is %d digits", number, maxDigits)
	}
	minor, err := strconv.ParseInt(digits, 10, 64)
	return FromMinor(minor, code), err
}

func split(number string) (whole, fraction string, err error) {
	whole, fraction, dotted := strings.Cut(number, ".")
	switch {
	case strings.HasPrefix(number, "-"):
		err = fmt.Errorf("%.32q is negative; an amount must be above zero", number)
	case strings.Contains(number, ","):
		err = fmt.Errorf("%.32q has a comma, which could mark thousands or decimals; write it like 2350.00", number)
	case !isDigits(whole) || dotted && !isDigits(fraction):
		err = fmt.Errorf("%.32q is not a plain decimal number; write digits and at most one dot, like 2350.00", number)
	}
	return whole, fraction, err
}

// ParseText reads a number and its currency or token, such as "2350.00 EUR". It takes any symbol
// that is no currency's code for a token's, so the caller must check that it is one that is paid.
func ParseText(text string) (Amount, error) {
	parts := strings.Fields(text)
	if len(parts) != 2 {
		return Amount{}, fmt.Errorf("%.40q is not an amount; write a number and a currency, like 2350.00 EUR", text)
	}
	if symbol := strings.ToUpper(parts[1]); CheckSymbol(symbol) == nil {
		return ParseToken(parts[0], symbol, TokenDecimals)
	}
	return Parse(parts[0], parts[1])
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// Minor returns the amount in the currency's smallest unit. For a token it is
// millionths, with any dust counted as one more, so that a limit errs on the safe side.
func (a Amount) Minor() int64 { return a.minor + min(a.dust, 1) }

// Compare orders two amounts of one currency, exactly.
func (a Amount) Compare(b Amount) int {
	return cmp.Or(cmp.Compare(a.minor, b.minor), cmp.Compare(a.dust, b.dust))
}

// Currency returns the ISO 4217 code, or the token's symbol.
func (a Amount) Currency() string { return a.currency }

// IsZero reports whether a is the zero Amount.
func (a Amount) IsZero() bool { return a == Amount{} }

// Number returns the amount with exactly the currency's decimals: "2350.00". A token's has no zeros at the end of its decimals.
func (a Amount) Number() string {
	decimals, known := currency.GetDigits(a.currency)
	if !known && a.IsToken() {
		return a.tokenNumber()
	}
	return withDot(strconv.FormatInt(a.minor, 10), int(decimals))
}

func withDot(digits string, decimals int) string {
	if decimals == 0 {
		return digits
	}
	digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
	point := len(digits) - decimals
	return digits[:point] + "." + digits[point:]
}

// String returns the form that ParseText reads: "2350.00 EUR".
func (a Amount) String() string { return a.Number() + " " + a.currency }

// Grouped returns the form for people: "2,350.00 EUR".
func (a Amount) Grouped() string { return group(a.String()) }

func group(text string) string {
	for at := strings.IndexAny(text, ". ") - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (a Amount) MarshalText() ([]byte, error) {
	if a.Minor() <= 0 {
		return nil, errors.New("only an amount above zero can be stored")
	}
	return []byte(a.String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Amount) UnmarshalText(text []byte) (err error) {
	*a, err = ParseText(string(text))
	return err
}
