package bundle_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

var check = gatetest.Check

func invoice(number, seller, account, amount string) []byte {
	return fmt.Appendf(nil, `<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
	xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
	xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
<b:ID>%s</b:ID><b:InvoiceTypeCode>380</b:InvoiceTypeCode><b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
<a:AccountingSupplierParty><a:Party><a:PartyLegalEntity><b:RegistrationName>%s</b:RegistrationName></a:PartyLegalEntity></a:Party></a:AccountingSupplierParty>
<a:PaymentMeans><b:PaymentMeansCode>58</b:PaymentMeansCode><a:PayeeFinancialAccount><b:ID>%s</b:ID></a:PayeeFinancialAccount></a:PaymentMeans>
<a:LegalMonetaryTotal><b:PayableAmount currencyID="EUR">%s</b:PayableAmount></a:LegalMonetaryTotal>
</Invoice>`, number, seller, account, amount)
}

// An office has sent one run: ours, a large payment to Northwind, and theirs, to Contoso.
type office struct {
	*gatetest.Gate
	t            *testing.T
	agent        *gatetest.Agent
	ours, theirs string
	file         pain.File
}

var ourInvoice = invoice("NW-1", "Northwind Supplies", gatetest.Northwind, "12000.00")

func start(t *testing.T) *office {
	t.Helper()
	t.Parallel()
	g := gatetest.StartPayables(t)
	carol := g.Enrol("carol", gatetest.NewPasskey(g.Origin), "erin", "alice")
	o := &office{Gate: g, t: t, agent: g.Agent("payables")}
	check(t, os.WriteFile(g.Path("inbox", "nw.xml"), ourInvoice, 0o600))
	check(t, os.WriteFile(g.Path("inbox", "contoso.xml"), invoice("CO-77", "Contoso", gatetest.Contoso, "777.77"), 0o600))
	o.agent.Expect("succeeded", "list_invoices", `{}`)
	pay := func(file, account, amount, number string) string {
		o.agent.Expect("succeeded", "read_invoice", `{"file":"`+file+`"}`)
		return o.agent.Expect("held", "pay", strings.TrimSuffix(gatetest.Payment(account, amount, number), "}")+`,"source":"`+file+`"}`).ID
	}
	o.theirs, o.ours = pay("contoso.xml", gatetest.Contoso, "777.77", "CO-77"), pay("nw.xml", gatetest.Northwind, "12000.00", "NW-1")
	_, err := g.Decide(carol, signature.Approve, o.ours)
	check(t, err)
	g.Sign("submitted", "alice", o.ours, o.theirs)
	o.file, err = pain.Read([]byte(g.Outbox()[0]))
	check(t, err)
	return o
}

func (o *office) bundle(id string, whole bool) []byte {
	o.t.Helper()
	file, err := o.As("dave").Bundle(o.t.Context(), id, whole)
	check(o.t, err)
	return file
}

// wantTold ends the test unless a file verifies, and its report says these things in this order.
func (o *office) wantTold(file []byte, parts ...string) {
	o.t.Helper()
	report, err := bundle.Verify(file, app.Kinds, o.LogKey)
	check(o.t, err)
	told := strings.Join(report.Lines(), "\n")
	rest, found := told, false
	for _, part := range parts {
		if _, rest, found = strings.Cut(rest, part); !found {
			o.t.Fatalf("%q is missing, or out of order, in\n%s", part, told)
		}
	}
	o.t.Log(told)
}

func (o *office) settle(outcome string, ids ...string) {
	o.Govern("erin", "gate.settle", fmt.Sprintf(`{"outcome":%q,"actions":["%s"]}`, outcome, strings.Join(ids, `","`)))
}

func TestABundleTellsOnePaymentAndNoOther(t *testing.T) {
	o := start(t)
	report := banktest.Report{File: o.file, Group: banktest.Status{Code: "ACCP"}}.Bytes()
	_, err := o.As("alice").ImportStatement(t.Context(), "bank", "status.xml", bytes.NewReader(report))
	check(t, err)
	o.settle("succeeded", o.ours, o.theirs)

	file, whole := o.bundle(o.ours, false), o.bundle(o.ours, true)
	for _, one := range [][]byte{file, whole} {
		o.wantTold(one, "Verified test.example/gate", "12,000.00 EUR", "succeeded", "founded", "A change took effect, signed by erin and alice", "started by nightly",
			"called list_invoices", `read_invoice with {"file":"nw.xml"}`, "which is in this bundle", "held for 2 signatures", "Approved by carol", "Approved, in a run of 2, by alice",
			"Handed to bank", "imported by alice", "reported it as submitted", "Settled as succeeded", "signed by erin", "cannot show", "nothing is left out", "caps")
	}
	for _, theirs := range []string{"Contoso", "contoso.xml", "CO-77", "777.77", gatetest.Contoso} {
		if bytes.Contains(file, []byte(theirs)) || !bytes.Contains(whole, []byte(theirs)) {
			t.Errorf("%s must be in the whole bundle, and only there", theirs)
		}
	}
	if !bytes.Contains(file, []byte(base64.StdEncoding.EncodeToString(ourInvoice))) {
		t.Error("the invoice is not in the bundle")
	}

	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")))
	check(t, err)
	o.wantTold(windows, "Settled")
	o.wantTold(append([]byte("\ufeff"), bytes.TrimSpace(file)...), "Settled")

	_, err = o.agent.Bundle(t.Context(), o.ours, false)
	gatetest.WantError(t, err, "not_permitted")
	_, err = o.As("nightly").Bundle(t.Context(), o.ours, false)
	gatetest.WantError(t, err, "not_permitted")
}

func TestAnErasedPaymentKeepsItsSignatures(t *testing.T) {
	o := start(t)
	o.settle("succeeded", o.ours)
	o.settle("succeeded", o.theirs)
	o.Govern("erin", "gate.erase", `{"ids":["`+o.ours+`"],"because":"asked"}`)
	o.wantTold(o.bundle(o.ours, false), "A call of pay, for 12,000.00 EUR", "source. Its contents are erased", "Approved by carol", "by alice", "Settled", "the request is erased")
}

func TestEveryActionHasABundleAndAReceipt(t *testing.T) {
	t.Parallel()
	edits := []string{"tools:\n", "tools:\n  delegate: { use: gate.delegate }\n  raise: { use: gate.raise_limit }\n", "add_payee, pay]", "add_payee, pay, raise, delegate]",
		"    rules:\n", "    rules:\n      - { when: '!(args.iban in lists.payees)', then: deny }\n"}
	o := &office{Gate: gatetest.StartPayables(t, edits...), t: t}
	agent := o.Agent("payables")
	early := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A")).ID
	raise := agent.Expect("held", "raise", `{"tool":"pay","from":"20000.00 EUR","to":"30000.00 EUR"}`).ID
	_, err := o.TrySign("erin", raise)
	check(t, err)
	_, _ = o.TrySign("alice", raise) // if erin is not enough
	o.Govern("erin", "gate.revoke_key", fmt.Sprintf(`{"key":%q}`, ssh.FingerprintSHA256(o.Keys.Signer("alice-spare").PublicKey())))
	text := strings.ReplaceAll(gatetest.Edit(t, gatetest.Payables, append(edits, "ttl: 1h", "ttl: 50m", "each: 20000.00", "each: 15000.00")...), "{{url}}", o.Origin)
	tighter, err := config.Parse([]byte(o.Keys.Fill(text)), o.Dir, app.Kinds)
	check(t, err)
	arguments, err := json.Marshal(map[string]string{"config": string(tighter.Stored)})
	check(t, err)
	o.Govern("erin", "gate.apply", string(arguments))
	o.Sign("submitted", "alice", early)
	o.wantTold(o.bundle(early, false), "held for 1 signature", "A change took effect, signed by erin", "with no signature", "with no signature", "Approved by alice")

	agent.Expect("denied", "no_such_tool", `{`)
	agent.Expect("denied", "pay", gatetest.Payment(gatetest.Stranger, "1.00", "B"))
	agent.Expect("succeeded", "list_invoices", `{}`)
	o.Sign("succeeded", "erin", agent.Expect("held", "delegate", `{"role":"reader","instruction":"look"}`).ID)
	details, err := o.As("bob").Details(t.Context(), []string{agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "2.00", "C")).ID})
	check(t, err)
	_, err = o.As("bob").Refuse(t.Context(), details, "not due")
	check(t, err)
	o.wantTold(o.bundle(details[0].ID, false), "Refused by bob", "not due")
	agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "3.00", "D"))
	o.Govern("erin", "gate.freeze", `{}`)
	o.Govern("erin", "gate.unfreeze", `{}`)

	all, err := o.As("dave").Actions(t.Context(), client.Filter{})
	if check(t, err); len(all) < 14 {
		t.Fatalf("there are only %d actions", len(all))
	}
	for _, a := range all {
		o.wantTold(o.bundle(a.ID, false), a.ID+", "+a.State)
		receipt, err := o.As("dave").Receipt(t.Context(), a.ID)
		check(t, err)
		o.wantTold(receipt, a.ID+" was "+a.State)
	}
}
