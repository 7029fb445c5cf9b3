package payments_test

import (
	"fmt"
	"testing"
)

func override(invoice, amounts string) string {
	return fmt.Sprintf(`{"iban":%q,"invoice":%q,"amounts":[%s],"because":"agreed by phone"}`, northwind, invoice, amounts)
}

func TestInstalmentsArePaidOnlyAsSigned(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	o.receive("a.xml", ubl(t, "INV-1"))
	o.pay("denied invalid_argument nobody has allowed", northwind, "500.00", "INV-1", from("a.xml"), `"part":1`)
	o.call("denied invalid_argument pays only in EUR", "bob", "gate.override", override("INV-1", `"500.00 USD"`))
	o.agent.Expect("denied not_permitted", "gate.override", override("INV-1", `"500.00 EUR"`))
	allow := o.call("held", "bob", "gate.override", override("inv 1", `"500.00 EUR","500.00 EUR","350.00 EUR"`))
	o.pay("denied invalid_argument nobody has allowed", northwind, "500.00", "INV-1", from("a.xml"), `"part":1`)
	o.Sign("succeeded", "erin", allow.ID)

	o.pay("denied invalid_argument part 3 of 350.00 EUR", northwind, "1350.00", "INV-1", from("a.xml"))
	o.pay("denied invalid_argument part:", northwind, "501.00", "INV-1", from("a.xml"), `"part":1`)
	o.pay("denied invalid_argument part:", northwind, "350.00", "INV-1", from("a.xml"), `"part":4`)
	o.pay("denied invalid_argument part:", contoso, "500.00", "INV-1", `"part":1`)
	var ids []string
	for i, amount := range []string{"500.00", "500.00", "350.00"} {
		o.wantListing("a.xml new")
		held := o.pay("held", northwind, amount, "INV-1", from("a.xml"), fmt.Sprint(`"part":`, i+1))
		wantAlarms(t, held)
		ids = append(ids, held.ID)
	}
	file := o.run(ids...)
	if file.Transfers[0].EndToEndID == file.Transfers[1].EndToEndID {
		t.Error("two parts have one id at the bank")
	}
	o.wantListing("a.xml paid")
	o.pay("denied duplicate", northwind, "500.00", "INV-1", `"part":2`)
}

func TestATrueRepeatIsPaidOnceMore(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	first := o.pay("held", northwind, "900.00", "RENT")
	o.call("denied wrong_state sign or refuse it first", "erin", "gate.override", override("RENT", `"900.00 EUR"`))
	o.run(first.ID)
	o.pay("denied duplicate", northwind, "900.00", "RENT")
	for part := 1; part <= 2; part++ {
		allow := o.call("held", "erin", "gate.override", override("RENT", `"900.00 EUR"`))
		if !warns(allow, "has a payment already") || !allow.Hold.ByItself {
			t.Errorf("the override has the warnings %q", allow.Warnings)
		}
		o.Sign("succeeded", "erin", allow.ID)
		o.run(o.pay("held", northwind, "900.00", "RENT", fmt.Sprint(`"part":`, part)).ID)
		o.pay("denied duplicate", northwind, "900.00", "RENT", fmt.Sprint(`"part":`, part))
	}
	o.WantPaid(northwind+" 900.00", northwind+" 900.00", northwind+" 900.00")
}

func TestInvoicesPaidBeforeTheGateAreNotPaidAgain(t *testing.T) {
	const second = "DE02120300000000202051"
	o := start(t)
	defer o.Verify("alice")
	o.Govern("erin", "gate.list_add.payees", `{"iban":"`+second+`","name":"Contoso"}`)
	o.receive("a.xml", ubl(t, "INV-3317"))
	waiting := o.pay("held", northwind, "5.00", "OLD-9")
	o.call("denied invalid_argument invoices.0", "erin", "gate.paid_import", `{"invoices":[{"invoice":"1"}]}`)
	imported := o.call("held", "erin", "gate.paid_import", `{"invoices":[
		{"supplier":"NORTHWIND supplies","iban":"DE89 3704 0044 0532 0130 00","invoice":"inv 03317"},
		{"supplier":"Northwind Supplies","invoice":"OLD-9"}, {"iban":"`+contoso+`","invoice":"C/7"}, {"supplier":"Northwind Ltd","invoice":"N-55"}]}`)
	if !warns(imported, `1 row, such as that of "Northwind Ltd"`) {
		t.Errorf("the import has the warnings %q", imported.Warnings)
	}
	o.wantListing("a.xml new")
	o.Sign("succeeded", "erin", imported.ID)
	o.Restart()
	o.call("denied duplicate", "erin", "gate.paid_import", `{"invoices":[{"supplier":"northwind supplies","invoice":"OLD 09"}]}`)

	o.wantListing("a.xml paid")
	o.Sign("denied duplicate imported as paid", "alice", waiting.ID)
	o.pay("denied duplicate imported as paid", northwind, "1350.00", "INV-3317", from("a.xml"))
	o.pay("denied duplicate imported as paid", second, "1.00", "c 7")
	wantAlarms(t, o.pay("held", northwind, "2.00", "3317"), "likely duplicate")
	wantAlarms(t, o.pay("held", northwind, "3.00", "N-55"), "likely duplicate")
	wantAlarms(t, o.pay("held", northwind, "4.00", "INV-3318"))
	wantAlarms(t, o.pay("held", contoso, "6.00", "INV-3317"))

	o.Govern("erin", "gate.override", override("INV-3317", `"1350.00 EUR"`))
	o.run(o.pay("held", northwind, "1350.00", "INV-3317", from("a.xml"), `"part":1`).ID)
}
