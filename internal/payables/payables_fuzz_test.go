package payables

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/visible"
)

// A file gives rows that the gate takes as they are, and the same ones with Windows line ends and a byte order mark.
func FuzzReadPaid(f *testing.F) {
	f.Add("supplier,invoice,status\nAcme,INV-1,paid\nAcme,2,open\nTotal,,\n")
	f.Add("Offene Posten\n\nIBAN;Kreditor;Name;Rechnungsnr.;Bezahlt am\nde89 3704 0044 0532 0130 00;70001;Müller;3.318,00;01.02.2026\n")
	f.Add("Vendor\tNum\tOpen Balance\n\"A \"\"B\"\"\"\t'0042\t0.00\n")
	f.Fuzz(func(t *testing.T, file string) {
		read, err := ReadPaid([]byte(file), "")
		if err != nil {
			return
		}
		for _, row := range read.Calls[0].Invoices {
			if again := row; state.NormalizePaid(&again) != nil || again != row || visible.Check(row.Supplier+row.Invoice) != nil {
				t.Fatalf("%q has the row %q", file, row)
			}
		}
		if utf8.ValidString(file) && !strings.ContainsAny(file, "\r\ufeff") {
			if saved, err := ReadPaid([]byte("\ufeff"+strings.ReplaceAll(file, "\n", "\r\n")), ""); !reflect.DeepEqual(saved, read) {
				t.Fatalf("%q gives %+v, and from Windows %+v, %v", file, read, saved, err)
			}
		}
	})
}

// No cell of an export is a formula, with either list separator, and each keeps its text.
func FuzzAsText(f *testing.F) {
	for _, seed := range []string{"=1+1", " @a", "a;=1", `a;"-1`, "\t+1", "\u00a0=1", "a;;=1", "0042"} {
		f.Add(seed)
	}
	formula := regexp.MustCompile(`(^|;)[ "]*[-=+@]`)
	f.Fuzz(func(t *testing.T, text string) {
		cell := asText(text)
		if formula.MatchString(cell) || strings.ReplaceAll(cell, textMark, "") != strings.ReplaceAll(visible.Text(text), textMark, "") {
			t.Fatalf("%q is written as %q", text, cell)
		}
	})
}
