//go:build e2e

package invoice_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func TestPublicSamples(t *testing.T) {
	load := func(t *testing.T, name string) string {
		data, err := os.ReadFile(corpus.Path(t, "invoices/"+name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	rows := strings.Split(load(t, "expected.tsv"), "\n")
	columns := strings.Split(rows[0], "\t")
	checked := 0
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		if !strings.HasSuffix(cells[0], ".xml") {
			continue
		}
		checked++
		t.Run(cells[0], func(t *testing.T) {
			want := func(column string) string { return cells[slices.Index(columns, column)] }
			got := read(t, load(t, cells[0]))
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
			if payable := !collected && want("type_code") != "381" && want("amount_due")[0] != '-'; got.Payable != payable {
				t.Errorf("payable is %t (%s); want %t", got.Payable, got.Reason, payable)
			}
			warnings := strings.Count(want("ibans_mod97"), "bad")
			if cells[0] == "kosit-05.01a-INVOICE_ubl.xml" {
				warnings++ // Its amount due includes payments for third parties.
			}
			if len(got.Warnings) != warnings || got.IssueDate == "" || got.Buyer == "" || len(got.Lines) == 0 {
				t.Errorf("want %d warnings, a date, a buyer and lines; got %+v", warnings, got)
			}
		})
	}
	if checked == 0 {
		t.Fatal("expected.tsv has no XML rows")
	}
}
