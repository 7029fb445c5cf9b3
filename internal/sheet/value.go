package sheet

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/visible"
)

const maxValueRunes = 256

var (
	// What Excel writes for a formula that failed, in English, French and German.
	formulaError = regexp.MustCompile(`^#(N/A|NV|(REF|BEZUG|VALUE|VALEUR|WERT|DIV/0|NUM|NOMBRE|ZAHL|NULL?)!|(NAME|NOM)\?)$`)
	// What it writes for a long number, whose last digits are then lost.
	roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d$`)
)

// value checks a trimmed cell, and returns it as it would stand on the list.
func (h *header) value(field, cell string) (string, error) {
	if cell == "" {
		if h.requires(field) {
			return "", fmt.Errorf("the %s is missing; fill it in, or remove the row", field)
		}
		return "", nil
	}
	if field != h.key {
		cell = plain(cell) // a key is matched byte for byte, so it stays as written
	}
	if err := checkText(cell); err != nil {
		return "", fmt.Errorf("the %s %w", field, err)
	}
	switch {
	case h.ofPayees() && field == ibanField:
		account, err := iban.Parse(cell)
		return account.String(), err
	case h.ofPayees() && field == bicField:
		return iban.ParseBIC(cell)
	case field == h.key && strings.EqualFold(cell, h.cells[h.columns[field][0]]):
		return "", fmt.Errorf("the %s is %.40q, as in the header; remove the row", field, cell)
	case field == nameField && h.nameIsSupplier && h.ofPayees() && strings.Trim(cell, "0123456789") == "":
		return "", fmt.Errorf("the name %.40q looks like a supplier's number; add a column Name with the account holder", cell)
	}
	return cell, nil
}

func plain(cell string) string { return norm.NFC.String(strings.Map(plainSpace, cell)) }

// plainSpace replaces no-break spaces, with which two names could look the same and differ.
func plainSpace(r rune) rune {
	if unicode.Is(unicode.Zs, r) {
		return ' '
	}
	return r
}

func checkText(cell string) error {
	switch length := utf8.RuneCountInString(cell); {
	case length > maxValueRunes:
		return fmt.Errorf("has %d characters; shorten it to %d", length, maxValueRunes)
	case strings.Contains(cell, "\n"):
		return fmt.Errorf("%.40q has a line break; put it on one line", cell)
	case strings.ContainsRune(cell, utf8.RuneError):
		return fmt.Errorf("%.40q has a damaged character; type it again, and %s", cell, saveAsCSV)
	case formulaError.MatchString(cell):
		return fmt.Errorf("is %s, the result of a formula that failed; correct the cell", cell)
	case roundedNumber.MatchString(cell):
		return fmt.Errorf("is %s, a number that the spreadsheet rounded; format the column as text and enter it again", cell)
	}
	return visible.Check(cell)
}
