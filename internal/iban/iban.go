// Package iban checks international bank account numbers and bank codes.
package iban

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// An IBAN is valid, in upper case and without spaces. Only Parse should make one.
type IBAN string

// Parse reads an IBAN as people write it: in either case, grouped by spaces or
// hyphens, perhaps after the label "IBAN". Any other character is an error.
func Parse(text string) (IBAN, error) {
	compact := Compact(text)
	if rest, labelled := strings.CutPrefix(compact, "IBAN"); labelled {
		compact = strings.TrimPrefix(rest, ":")
	}
	// A hyphen stands in no layout, so dropping one cannot turn one account into another.
	compact = strings.ReplaceAll(compact, "-", "")
	if compact == "" {
		return "", errors.New("the IBAN is empty; write it like DE89 3704 0044 0532 0130 00")
	}
	if err := check(compact); err != nil {
		return "", fmt.Errorf("%.48q is not an IBAN: %w", text, err)
	}
	return IBAN(compact), nil
}

// Compact removes spaces of any kind and raises a to z, and checks nothing.
func Compact(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return -1
		case 'a' <= r && r <= 'z': // unicode.ToUpper would also make an I of a dotless ı.
			return r - 'a' + 'A'
		}
		return r
	}, text)
}

func check(compact string) error {
	if err := checkCharacters(compact); err != nil {
		return err
	}
	if len(compact) < 4 || !all(compact[:2], isLetter) || !all(compact[2:4], isDigit) {
		return errors.New("it must start with a country code and two check digits, like DE89")
	}
	if err := checkLayout(compact[:2], compact[4:]); err != nil {
		return err
	}
	if !ChecksumOK(compact) {
		return errors.New("its check digits do not match the rest; look for a mistyped or swapped character")
	}
	return nil
}

func checkCharacters(compact string) error {
	for _, r := range compact {
		if !isLetter(r) && !isDigit(r) {
			return fmt.Errorf("it has the character %#U; use only A to Z, digits and spaces", r)
		}
	}
	return nil
}

func checkLayout(country, account string) error {
	layout, known := layouts[country]
	if !known {
		return fmt.Errorf("no country issues IBANs that start with %s; check the first two letters", country)
	}
	if len(account) != len(layout) {
		return fmt.Errorf("it has %d characters, and one from %s has %d; look for a missing or extra character",
			len(account)+4, country, len(layout)+4)
	}
	for at, r := range account {
		switch kind := layout[at : at+1]; {
		case kind == digit && !isDigit(r):
			return fmt.Errorf("character %d is %c, and in one from %s it is a digit; correct it", at+5, r, country)
		case kind == letter && !isLetter(r):
			return fmt.Errorf("character %d is %c, and in one from %s it is a letter; correct it", at+5, r, country)
		}
	}
	return nil
}

// ChecksumOK reports whether compact text, two letters and two check digits
// first, passes ISO 7064 MOD 97-10. RF creditor references use it as IBANs do.
func ChecksumOK(compact string) bool {
	if len(compact) < 5 || !all(compact[2:4], isDigit) {
		return false
	}
	// 00, 01 and 99 leave the same remainders as 97, 98 and 02, but are never issued.
	if stated := compact[2:4]; stated < "02" || stated > "98" {
		return false
	}
	remainder := 0
	for _, r := range compact[4:] + compact[:4] {
		switch {
		case isDigit(r):
			remainder = (remainder*10 + int(r-'0')) % 97
		case isLetter(r):
			remainder = (remainder*100 + int(r-'A') + 10) % 97
		default:
			return false
		}
	}
	return remainder == 1
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'A' <= r && r <= 'Z' }

func all(text string, is func(rune) bool) bool { return strings.TrimLeftFunc(text, is) == "" }

// String returns the form for machines: "DE89370400440532013000".
func (i IBAN) String() string { return string(i) }

// Grouped returns the form for people: "DE89 3704 0044 0532 0130 00".
func (i IBAN) Grouped() string {
	var b strings.Builder
	for at, r := range i {
		if at > 0 && at%4 == 0 {
			b.WriteByte(' ')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Group sets an IBAN in blocks of four, and leaves other text alone.
func Group(text string) string {
	if len(text) < 4 || text[3] < '0' || text[3] > '9' { // most text is none, and saying why is costly
		return text
	}
	if account, err := Parse(text); err == nil && account.String() == text {
		return account.Grouped()
	}
	return text
}

// Country returns the two-letter prefix, or "" for the zero IBAN.
func (i IBAN) Country() string { return string(i[:min(2, len(i))]) }

// InSEPA reports whether the account's country takes SEPA credit transfers.
func (i IBAN) InSEPA() bool { return areas[i.Country()] != outsideSEPA }

// InEEA reports whether the account is in the European Economic Area.
func (i IBAN) InEEA() bool { return areas[i.Country()] == eea }

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *IBAN) UnmarshalText(text []byte) (err error) {
	*i, err = Parse(string(text))
	return err
}
