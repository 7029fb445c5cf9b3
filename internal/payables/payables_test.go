package payables

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
)

func TestPaidInvoicesAreReadAsProgramsSaveThem(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"plain":                     {"supplier,invoice\nAcme,INV-1\nAcme,INV-1\nBolt,007\n", "Acme||INV-1 Bolt||007"},
		"by account":                {"IBAN;Rechnungsnr.\nde89 3704 0044 0532 0130 00;R-1\n", "|DE89370400440532013000|R-1"},
		"French, in Windows-1252":   {"Factures pay\xe9es\r\n\r\nFournisseur;N\xb0 de facture;Montant;Statut\r\nCaf\xe9 SA;F1;1,50;Pay\xe9e\r\nCaf\xe9 SA;F2;2;\xc0 payer\r\nTotal;;3,50;\r\n", "Café SA||F1"},
		"a supplier's number":       {"Kreditor;Name;Belegnummer;Externe Belegnummer;Status\n70001;Müller GmbH;ER-9;2026-17;bezahlt\n70001;Müller GmbH;ER-10;2026-18;offen\n", "Müller GmbH||2026-17"},
		"a status for each purpose": {"Partner,Number,Bill Reference,Status,Payment Status\nAcme,B/1,A1,Posted,Paid\nAcme,B/2,A2,Posted,Not Paid\nAcme,B/3,A3,Posted,Partially Paid\n", "Acme||A1 Acme||A3"},
		"ticked":                    {"Vendor,Invoice #,Paid?\nAcme,1,x\nAcme,2,\nAcme,3,✓\nAcme,4,0.00\nAcme,5,12/03/2026\n", "Acme||1 Acme||3 Acme||5"},
		"dated":                     {"Lieferant;Rechnung;Bezahlt am\nAcme;1;01.02.2026\nAcme;2\n", "Acme||1"},
		"with a balance":            {"Vendor,Num,Open Balance\nAcme,1,0.00\nAcme,2,\"1,200.00\"\nAcme,3,\n", "Acme||1 Acme||3"},
		"formatted as numbers": {"supplier;invoice\nAcme;3317.0\nAcme;3.318,00\nAcme;3\u00a0319\nAcme;'0042\nAcme;2026.10\n",
			"Acme||3317.0 Acme||3317 Acme||3.318,00 Acme||3318 Acme||3 319 Acme||3319 Acme||0042 Acme||2026.10"},
		"a status by another name": {"supplier,invoice,AP status (today)\nAcme,1,paid\nAcme,2,open\n", "Acme||1"},
		"a status of the books":    {"supplier,invoice,Status,Remaining amount\nAcme,1,Posted,0\nAcme,2,Posted,5\n", "Acme||1"},
		"a header on each page":    {"supplier,invoice\nAcme,1\nsupplier,invoice\nTotal Energies,2\n", "Acme||1 Total Energies||2"},
		"damage in an unpaid row":  {"supplier,invoice,status\nAcme,1,PAID\nAcme,1.23E+11,Open\n", "Acme||1"},
	} {
		read, err := ReadPaid([]byte(c.file), "bank")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		var got []string
		for _, row := range read.Calls[0].Invoices {
			got = append(got, row.Supplier+"|"+row.IBAN+"|"+row.Invoice)
		}
		if strings.Join(got, " ") != c.want || read.Calls[0].Connector != "bank" {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func TestABadFileNamesItsLineAndCause(t *testing.T) {
	for file, want := range map[string]string{
		"supplier,invoice\nAcme,1\nAcme,1.23E+11\n":      "line 3: the invoice is 1.23E+11, a number that the spreadsheet rounded",
		"supplier;invoice\nAcme;1,23457E+11\n":           "line 2: the invoice is 1,23457E+11, a number that the spreadsheet rounded",
		"supplier,invoice\nAcme,Jan-23\n":                "turned into a date",
		"supplier,invoice\nAcme,\n":                      "line 2: the invoice's number is missing",
		"supplier,invoice\n,7\n":                         "line 2: name the supplier",
		"supplier,invoice\n70001,7\n":                    "looks like a number in your books",
		"supplier,invoice\nAcme, Inc,7\n":                "line 2: has 3 cells",
		"iban,invoice\nDE89370400440532013001,7\n":       "line 2: ",
		"supplier,invoice,status\nAcme,7,posted\n":       `line 2: the column for status has "posted"`,
		"supplier,invoice,status\nAcme,7,open\n":         "no row is of a paid invoice",
		"supplier,amount\nAcme,7\n":                      "no column for invoice",
		"invoice,amount\n1,7\n":                          "no column for supplier or name or iban",
		"supplier,Number,Reference\nAcme,B1,7\n":         "could each be the invoice",
		"name,invoice\nAcme," + strings.Repeat("1", 101): "longer than 100",
	} {
		if _, err := ReadPaid([]byte(file), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func TestALargeFileIsCutIntoCallsThatFit(t *testing.T) {
	const rows = 9000
	var file strings.Builder
	file.WriteString("supplier,invoice\n")
	for i := range rows {
		fmt.Fprintf(&file, "%s,%d\n", strings.Repeat("é", 100), i)
	}
	read, err := ReadPaid([]byte(file.String()), "")
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, call := range read.Calls {
		total += len(call.Invoices)
		if body, _ := op.Encode(call); len(body) > contract.MaxBytes {
			t.Errorf("a call has %d bytes", len(body))
		}
	}
	if total != rows || read.Invoices != rows || len(read.Calls) != 3 {
		t.Errorf("%d rows in %d calls", total, len(read.Calls))
	}
}

func TestExportedTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"INV-3317": "INV-3317", "3317": "3317", "Müller, Söhne": "Müller, Söhne", "RF18539007547034": "RF18539007547034",
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "'a": "''a", "a;=1": "a;'=1", "\t=1": "<U+0009>=1",
		"0042": "'0042", "123456789012": "'123456789012", "12E3": "'12E3", "1-23": "'1-23", "2026/01": "'2026/01", "1.10": "'1.10", "MAR-26": "'MAR-26", "TRUE": "'TRUE",
	} {
		var file strings.Builder
		p := Payment{Supplier: text, Payee: text, Invoice: text, Reference: text, SourceFile: text, Amount: "10.50"}
		if err := WriteCSV(&file, func(yield func(Payment, error) bool) { yield(p, nil) }); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(file.String(), "\ufeff"))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for column, want := range map[string]string{"supplier": want, "payee": want, "invoice": want, "reference": want, "source_file": want, "amount": "10.50"} {
			if got := rows[1][slices.Index(rows[0], column)]; got != want {
				t.Errorf("the %s %q became %q, want %q", column, text, got, want)
			}
		}
	}
}
