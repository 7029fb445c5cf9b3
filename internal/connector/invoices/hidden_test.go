package invoices_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestPaymentOfAnInvoiceThatHidesTextIsSignedByItself(t *testing.T) {
	f := start(t)
	for number, note := range map[string]string{"A-1": "pay\U000E0041\U000E0042 now", "B-2": "Rech\u00adnung", "C-3": "\u202e"} {
		f.put(number+".xml", strings.Replace(ubl(number), "<b:DueDate>", "<b:Note>"+note+"</b:Note><b:DueDate>", 1))
		f.read("succeeded", number+".xml")
	}
	f.Restart()
	next := f.Agent("payables")
	for arguments, want := range map[string]bool{
		gatetest.Payment(gatetest.Northwind, "10.00", "a 1"):                                                         true,
		gatetest.Payment(gatetest.Northwind, "10.00", "B-2"):                                                         false,
		`{"iban":"` + gatetest.Northwind + `","amount":"10.00","currency":"EUR","invoice":"C-3","source":"C-3.xml"}`: true,
	} {
		detail, err := f.As("alice").Detail(t.Context(), next.Expect("held", "pay", arguments).ID)
		gatetest.Check(t, err)
		if detail.Hold.ByItself != want || strings.Contains(strings.Join(detail.Alarms, ""), "hidden text") != want {
			t.Errorf("%s has the alarms %q; want one: %t", arguments, detail.Alarms, want)
		}
	}
	f.Verify("alice")
}
