package invoices_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// ubl returns an invoice from Northwind for 10.00 EUR.
func ubl(number string) string {
	return fmt.Sprintf(`<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
	xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
	xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
<b:ID>%s</b:ID><b:DueDate>2027-01-13</b:DueDate><b:InvoiceTypeCode>380</b:InvoiceTypeCode><b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
<a:AccountingSupplierParty><a:Party><a:PartyLegalEntity><b:RegistrationName>Northwind Supplies</b:RegistrationName></a:PartyLegalEntity></a:Party></a:AccountingSupplierParty>
<a:PaymentMeans><b:PaymentMeansCode>58</b:PaymentMeansCode><a:PayeeFinancialAccount><b:ID>%s</b:ID></a:PayeeFinancialAccount></a:PaymentMeans>
<a:LegalMonetaryTotal><b:PayableAmount currencyID="EUR">10.00</b:PayableAmount></a:LegalMonetaryTotal>
</Invoice>`, number, gatetest.Northwind)
}

type fixture struct {
	*gatetest.Gate
	agent *gatetest.Agent
	t     *testing.T
}

func start(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	g := gatetest.StartPayables(t)
	return &fixture{g, g.Agent("payables"), t}
}

func (f *fixture) put(name, content string) {
	f.t.Helper()
	gatetest.Check(f.t, os.MkdirAll(filepath.Dir(f.Path("inbox", name)), 0o700))
	gatetest.Check(f.t, os.WriteFile(f.Path("inbox", name), []byte(content), 0o600))
}

type row struct {
	File      string `json:"file"`
	State     string `json:"state"`
	Number    string `json:"number"`
	AmountDue string `json:"amount_due"`
	Payable   bool   `json:"payable"`
	Reason    string `json:"reason"`
	SHA256    string `json:"sha256"`
}

type page struct {
	Invoices []row  `json:"invoices"`
	Next     string `json:"next"`
	warnings []string
}

func (f *fixture) list(arguments string) (p page) {
	f.t.Helper()
	made := f.agent.Expect("succeeded", "list_invoices", arguments)
	gatetest.Check(f.t, json.Unmarshal(made.Result, &p))
	p.warnings = made.Warnings
	return p
}

func (p page) files() (names []string) {
	for _, r := range p.Invoices {
		names = append(names, r.File)
	}
	return names
}

// read ends the test unless the action is as wanted, and keeps the gate's own folder to itself.
func (f *fixture) read(want, file string) (r row) {
	f.t.Helper()
	arguments, err := json.Marshal(map[string]string{"file": file})
	gatetest.Check(f.t, err)
	made := f.agent.Expect(want, "read_invoice", string(arguments))
	if made.Reason == nil {
		gatetest.Check(f.t, json.Unmarshal(made.Result, &r))
	} else if strings.Contains(made.Reason.Message, f.Dir) {
		f.t.Errorf("the agent is told %q", made.Reason.Message)
	}
	return r
}
