package contract

import (
	"strconv"
	"strings"
)

// A Decimal is the exact value of a number, however it was written: those of
// 7, 7.0 and 70e-1 are ==.
type Decimal struct {
	negative bool
	digits   string // with no zero at either end; empty for zero
	exponent int
}

// DecimalOf returns the value of a well-formed decimal number.
func DecimalOf(number string) Decimal {
	number, negative := strings.CutPrefix(number, "-")
	exponent := int64(0)
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		exponent, _ = strconv.ParseInt(number[e+1:], 10, 30) // saturates
		number = number[:e]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	padded := strings.TrimLeft(whole+fraction, "+0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return Decimal{}
	}
	return Decimal{negative, digits, int(exponent) - len(fraction) + len(padded) - len(digits)}
}

// Type returns Integer or Fraction.
func (d Decimal) Type() Types {
	if d.exponent < 0 {
		return Fraction
	}
	return Integer
}

// Int64 returns the value, if it is a whole number that an int64 can hold.
func (d Decimal) Int64() (int64, bool) {
	const int64Digits = 19
	if d.exponent < 0 || len(d.digits)+d.exponent > int64Digits {
		return 0, false
	}
	n, err := strconv.ParseInt(d.sign()+"0"+d.digits+strings.Repeat("0", d.exponent), 10, 64)
	return n, err == nil
}

func (d Decimal) String() string { return d.sign() + "0" + d.digits + "e" + strconv.Itoa(d.exponent) }

func (d Decimal) sign() string {
	if d.negative {
		return "-"
	}
	return ""
}
