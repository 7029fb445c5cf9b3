// Package payables reads and writes the spreadsheets of accounts payable: invoices that
// were paid before the gate, and the payments that it has settled.
package payables

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/sheet"
	"github.com/countersign-gate/countersign/internal/state"
)

// maxInvoiceRunes is the longest number that a payment's contract takes.
const maxInvoiceRunes = 100

var (
	totalRow = regexp.MustCompile(`^(?i)((grand |sub-?|sous-)?totals?|totaux|(gesamt|zwischen)?summe|gesamt)\b`)
	// Perhaps a whole number that a spreadsheet has formatted, as 3317.0, 3 317 or 3.317,00.
	formatted = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[., '’]\d{3})+)(?:[.,]00?)?$`)
	separator = regexp.MustCompile(`\D`)
	// What a spreadsheet makes of a number like 1-23.
	turnedDate = regexp.MustCompile(`^(\d\d?[-. ]+(?:` + months + `)\.?|(?:` + months + `)\.?[- ]\d\d)$`)
)

const months = `Jan|Feb|Mar|Mrz|Mär|Apr|May|Mai|Jun|Jul|Aug|Sep|Oct|Okt|Nov|Dec|Dez|janv|févr|mars|avr|mai|juin|juil|août|sept|oct|nov|déc`

// Paid is what a file of paid invoices comes to.
type Paid struct {
	// Calls are the arguments of builtin.PaidImport: as many as it takes for each to fit in a call.
	Calls []builtin.PaidArgs
	// Invoices counts the rows that were taken, and Unpaid those that were left out as not paid.
	Invoices, Unpaid int
	Warnings         []string
}

// ReadPaid reads a CSV file of at most sheet.MaxBytes. If any row is bad it returns nothing, and the error names the lines.
func ReadPaid(data []byte, connector string) (*Paid, error) {
	var read Paid
	seen, room := map[op.PaidInvoice]bool{}, 0
	add := func(row op.PaidInvoice) error {
		if seen[row] {
			return nil
		}
		encoded, err := op.Encode(row)
		if room -= len(encoded) + 1; room < 0 {
			read.Calls, room = append(read.Calls, builtin.PaidArgs{Connector: connector}), contract.MaxBytes*9/10
		}
		call := &read.Calls[len(read.Calls)-1]
		call.Invoices, seen[row] = append(call.Invoices, row), true
		return err
	}
	warnings, err := sheet.ReadTable(data, paidLayout, func(cells sheet.Cells) (string, error) {
		if isTotal(cells) {
			return "names no invoice, and is left out", nil
		}
		standing, because, err := standingOf(cells)
		if err != nil {
			return "", err
		} else if standing == unpaid {
			read.Unpaid++
			return "left out as not paid: " + because, nil
		}
		row, err := paidInvoice(cells)
		if err != nil || seen[row] {
			return "", err
		}
		read.Invoices++
		err = add(row)
		// Nothing tells 3.317 from a formatted 3317, so neither may be paid again.
		if whole := formatted.FindStringSubmatch(row.Invoice); whole != nil && err == nil {
			row.Invoice = separator.ReplaceAllString(whole[1], "")
			err = add(row)
		}
		if standing == partlyPaid {
			return "is partly paid, and counts as paid so that it is not paid whole; allow the rest with `countersign override`", err
		}
		return "", err
	})
	if err != nil {
		return nil, err
	}
	if read.Warnings = warnings; read.Invoices == 0 {
		return nil, fmt.Errorf("no row is of a paid invoice, so there is nothing to import:\n%s", strings.Join(warnings, "\n"))
	}
	return &read, nil
}

// isTotal finds the rows in which a report adds up the others.
func isTotal(cells sheet.Cells) bool {
	payee, invoice := cells[supplierField]+cells[nameField]+cells[ibanField], cells[invoiceField]
	return (payee == "" || invoice == "") && (payee+invoice == "" || totalRow.MatchString(payee+invoice))
}

func paidInvoice(cells sheet.Cells) (row op.PaidInvoice, err error) {
	supplier := supplierField
	if cells[nameField] != "" && (cells[supplierField] == "" || strings.ContainsFunc(cells[supplierField], unicode.IsDigit)) {
		supplier = nameField // the other is the supplier's number in the books
	}
	if row.Invoice, err = cells.Text(invoiceField); err != nil {
		return row, err
	}
	if row.Supplier, err = cells.Text(supplier); err != nil {
		return row, err
	}
	row.IBAN = cells[ibanField]
	switch {
	case row.Invoice == "":
		return row, errors.New("the invoice's number is missing; fill it in, or remove the row")
	case utf8.RuneCountInString(row.Invoice) > maxInvoiceRunes:
		return row, fmt.Errorf("the invoice's number is longer than %d characters; check that this is the right column", maxInvoiceRunes)
	case turnedDate.MatchString(row.Invoice):
		return row, fmt.Errorf("the invoice is %q, which looks like a number that the spreadsheet turned into a date; format the column as text and enter it again, or write it in capitals if it is right", row.Invoice)
	case row.IBAN == "" && row.Supplier != "" && !strings.ContainsFunc(row.Supplier, unicode.IsLetter):
		return row, fmt.Errorf("the supplier %.40q looks like a number in your books; add a column with the supplier's name or IBAN", row.Supplier)
	}
	row.Invoice = strings.TrimPrefix(row.Invoice, textMark)
	return row, state.NormalizePaid(&row)
}
