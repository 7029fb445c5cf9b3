package payables

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/visible"
)

var columns = []string{
	"settled", "state", "supplier", "payee", "iban", "invoice", "part", "amount", "currency",
	"reference", "end_to_end_id", "run", "signers", "source_file", "source_sha256", "action",
}

// WriteCSV writes payments, such as those of door.Payments, for a spreadsheet. After an error the file is incomplete.
func WriteCSV(w io.Writer, payments iter.Seq2[Payment, error]) error {
	return writeSheet(w, columns, payments, func(p Payment) []string {
		part := ""
		if p.Part > 0 {
			part = strconv.Itoa(p.Part)
		}
		return []string{
			p.Settled, p.State, asText(p.Supplier), asText(p.Payee), p.IBAN, asText(p.Invoice), part, p.Amount, p.Currency,
			asText(p.Reference), asText(p.EndToEndID), asText(p.Run), asText(strings.Join(p.Signers, " ")), asText(p.SourceFile), asText(p.SourceSHA256), asText(p.Action),
		}
	})
}

func writeSheet[Row any](w io.Writer, columns []string, rows iter.Seq2[Row, error], cells func(Row) []string) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil { // without it Excel does not read UTF-8
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	_ = out.Write(columns) // an error stays, and Error reports it
	for row, err := range rows {
		if err == nil {
			err = out.Write(cells(row))
		}
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// textMark, before a cell, makes a spreadsheet keep it as text.
const textMark = "'"

var (
	harmlessNumber = regexp.MustCompile(`^[1-9]\d{0,10}$`)
	// A formula, or what would be read as a number, a date, a time or a truth value.
	reinterpreted = regexp.MustCompile(`^(?i)\s*(?:[-=+@'"#＝＋－＠]|(?:true|false|wahr|falsch|vrai|faux)$|[(€$£.,]?\s*\d[-\d\s.,:/%)€]*(?:e[-+]?\d+|[ap]m?)?$|(?:\d+[-./ ]*)?(?:` + months + `)\pL{0,6}(?:[-./, ]*\d+){0,2}$)`)
	// Where the list separator is a semicolon, a spreadsheet begins a cell after each, whatever the quotes.
	afterSemicolon = regexp.MustCompile(`;([\s"]*[-=+@＝＋－＠])`)
)

// asText returns a cell that a spreadsheet neither runs nor changes.
func asText(text string) string {
	text = afterSemicolon.ReplaceAllString(visible.Text(text), ";"+textMark+"$1")
	if reinterpreted.MatchString(text) && !harmlessNumber.MatchString(text) {
		return textMark + text
	}
	return text
}
