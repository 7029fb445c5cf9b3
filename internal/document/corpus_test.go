//go:build e2e

package document_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(corpus.Path(t, "invoices/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPublicSamples(t *testing.T) {
	rows := strings.Split(strings.TrimRight(string(sample(t, "expected.tsv")), "\n"), "\n")
	if len(rows) < 2 {
		t.Fatal("expected.tsv has no rows")
	}
	columns := strings.Split(rows[0], "\t")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		t.Run(cells[0], func(t *testing.T) {
			want := func(column string) string { return cells[slices.Index(columns, column)] }
			got := read(t, sample(t, cells[0]))
			for column, value := range map[string]string{
				"format": got.Format, "number": got.Number, "type_code": got.TypeCode, "currency": got.Currency,
				"amount_due": got.AmountDue, "ibans": strings.Join(got.IBANs, ","), "other_accounts": strings.Join(got.OtherAccounts, ","),
				"seller": got.Seller, "payee": got.Payee, "payment_ref": got.PaymentReference,
			} {
				if value != want(column) {
					t.Errorf("%s is %q; want %q", column, value, want(column))
				}
			}
			collected := slices.Contains([]string{"48", "49", "59"}, want("means"))
			if payable := !collected && want("type_code") != "381" && !strings.HasPrefix(want("amount_due"), "-"); got.Payable != payable {
				t.Errorf("payable is %t (%s); want %t", got.Payable, got.Reason, payable)
			}
			warnings := strings.Count(want("ibans_mod97"), "bad") + map[string]int{
				"kosit-05.01a-INVOICE_ubl.xml":                               1, // Its amount due includes payments for third parties.
				"zf-MustangGnuaccountingBeispielRE-20201121_508_withBOM.pdf": 1, // Its page has another number.
				"zf-Facture_FR_MINIMUM.pdf":                                  1, // Its profile cannot state what is prepaid.
				"zf-zugferd_2p0_EXTENDED_Fremdwaehrung.pdf":                  1, // It has two due dates.
			}[cells[0]]
			if !got.Structured {
				warnings++
			} else if got.IssueDate == "" || got.Buyer == "" || len(got.Lines) == 0 && got.Pages == 0 {
				t.Errorf("want a date, a buyer and lines; got %+v", got)
			}
			if len(got.Warnings) != warnings || len(got.Hidden) > 0 {
				t.Errorf("want %d warnings and nothing hidden; got %q and %+v", warnings, got.Warnings, got.Hidden)
			}
			if isPDF := strings.HasPrefix(got.Format, "pdf"); isPDF != (len(got.Text) > 200) {
				t.Errorf("the text is %q", got.Text)
			}
		})
	}
}

func BenchmarkPublicSamples(b *testing.B) {
	for _, name := range []string{"kosit-01.01a-INVOICE_ubl.xml", "zf-Facture_FR_BASICWL.pdf", "i2d-AzureInterior.pdf", "i2d-SammyMaystoneLinesTest.pdf", "zf-XRECHNUNG_Einfach.pdf"} {
		b.Run(name, func(b *testing.B) {
			data := sample(b, name)
			pages := read(b, data).Pages
			for b.Loop() {
				read(b, data)
			}
			b.ReportMetric(float64(pages), "pages")
		})
	}
}
