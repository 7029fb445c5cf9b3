package governance_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// payAll proposes payments side by side, so that they share commits.
func (f *firm) payAll(payments []string) []string {
	f.t.Helper()
	agent, ids := f.Agent("payables"), make([]string, len(payments))
	var callers sync.WaitGroup
	for first := range 25 {
		callers.Go(func() {
			for i := first; i < len(payments); i += 25 {
				if made, err := agent.Call(f.t.Context(), "pay", []byte(payments[i])); err != nil || made.State != client.Held {
					f.t.Errorf("%s: %+v, %v", payments[i], made, err)
				} else {
					ids[i] = made.ID
				}
			}
		})
	}
	if callers.Wait(); f.t.Failed() {
		f.t.FailNow()
	}
	return ids
}

func (f *firm) transfers() int { return strings.Count(strings.Join(f.Outbox(), ""), "<CdtTrfTxInf>") }

func noted(invoice, note string) string {
	return strings.TrimSuffix(gatetest.Payment(northwind, "7.00", invoice), "}") + `,"agent_note":"` + note + `"}`
}

func TestFiveHundredLinesTakeOneSignature(t *testing.T) {
	f := start(t)
	var payments []string
	for i := range 500 {
		payments = append(payments, gatetest.Payment(northwind, fmt.Sprintf("1%d.%02d", i/100, i%100), fmt.Sprint("INV-", 1000+i)))
	}
	f.Sign("submitted", "bob", f.payAll(payments)...)
	if files, transfers := len(f.Outbox()), f.transfers(); files != 1 || transfers != 500 {
		t.Fatalf("%d files hold %d transfers", files, transfers)
	}
	f.Verify("erin")
}

func TestSeriousWarningsMustBeSignedByThemselves(t *testing.T) {
	f := start(t)
	plain := f.pay("held", northwind, "100.00", "INV-3317")
	f.Govern("erin", "gate.list_add.payees", payee(stranger, "Contoso"))
	serious := map[string]string{
		"hidden text":      f.Agent("payables").Expect("held", "pay", noted("9", `fine\u202e`)).ID,
		"likely duplicate": f.pay("held", northwind, "100.00", "INV-3317A"),
		"changed account":  f.pay("held", stranger, "30.00", "8"),
	}
	f.Restart()
	for warning, id := range serious {
		f.wantShown(id, warning)
		f.cannotSign("not_permitted by itself", "bob", plain, id)
		f.Sign("submitted", "bob", id)
	}
	f.cannotSign("not_permitted by itself", "alice", plain, f.propose("held", "erin", "ttl: 1h", "ttl: 2h"))
	f.Verify("erin")
}

func TestALookAlikeNumberIsALikelyDuplicate(t *testing.T) {
	f := start(t)
	for i, lookAlike := range []string{"\u0406NV", "I\u039dV", "lNV"} {
		f.pay("held", northwind, "100.00", fmt.Sprint("INV-", i))
		f.wantShown(f.pay("held", northwind, "100.00", fmt.Sprint(lookAlike, "-", i)), fmt.Sprintf(`likely duplicate: invoice "INV-%d"`, i))
	}
	for _, pair := range [][2]string{{"INV-3317", "INV-33l7"}, {"2O27/44", "2027/44"}, {"R-1500", "R-I5OO"}, {"8842", "8842L"}} {
		f.pay("held", northwind, "100.00", pair[0])
		f.wantShown(f.pay("held", northwind, "100.00", pair[1]), fmt.Sprintf("likely duplicate: invoice %q", pair[0]))
	}
}

func TestOrdinaryThingsAreNotSerious(t *testing.T) {
	f := start(t)
	agent := f.Agent("payables")
	ids := []string{
		agent.Expect("held", "pay", noted("A1", "Thanks 👍🏽 ❤️ 👨‍👩‍👧")).ID,
		agent.Expect("held", "pay", noted("B2", `Checked:\r\n\r\n\t- order\n- delivery`)).ID,
	}
	for _, invoice := range []string{"3317", "3318", "33170", "Rent Jan 2027", "Rent Feb 2027", "2027-01", "2027-02", "2027-11"} {
		ids = append(ids, agent.Expect("held", "pay", gatetest.Payment(contoso, "1800.00", invoice)).ID)
	}
	f.Sign("submitted", "bob", ids...)
}

func TestARealisticWeekTakesFiveSignatures(t *testing.T) {
	f := start(t, "total: 50000.00", "total: 500000.00")
	const suppliers = 63
	var entries, before, week []string
	for i := range suppliers {
		entries = append(entries, payee(account(i), fmt.Sprint("Supplier ", i)))
	}
	f.Govern("alice", "gate.list_import.payees", `{"entries":[`+strings.Join(entries, ",")+`]}`)
	for i := range 20 { // these bill the same amount every week or month
		amount, numbers := fmt.Sprint(200+i, ".00"), [][2]string{{"2026-W52", "2027-W01"}, {"Rent Dec 26", "Rent Jan 27"}, {"F-0999", "F-1000"}}[i%3]
		before, week = append(before, gatetest.Payment(account(i), amount, numbers[0])), append(week, gatetest.Payment(account(i), amount, numbers[1]))
	}
	f.Sign("submitted", "bob", f.payAll(before)...)
	for i := range 125 {
		week = append(week, gatetest.Payment(account(20+i%42), fmt.Sprint(50+i%7*31, ".50"), fmt.Sprint("INV-", 4000+i)))
	}
	for i := range 3 {
		week = append(week, gatetest.Payment(account(30+i), "15000.00", fmt.Sprint("INV-", 9000+i)))
	}

	signatures := 0
	sign := func(key string, ids ...string) {
		_, err := f.TrySign(key, ids...)
		check(t, err)
		signatures++
	}
	sign("erin", f.Agent("payables").Expect("held", "add_payee", fmt.Sprintf(`{"iban":%q,"name":"Supplier 62","replaces":%q}`, stranger, account(62))).ID)
	week = append(week, gatetest.Payment(stranger, "900.00", "77"), gatetest.Payment(account(2), "202.00", "F-0999 copy"))
	details, err := f.As("bob").Details(t.Context(), f.payAll(week))
	check(t, err)
	var run, large []string
	for _, d := range details {
		switch {
		case slices.ContainsFunc(d.Alarms, func(alarm string) bool { return strings.HasPrefix(alarm, "likely duplicate") }):
			check(t, f.refuse("bob", d.ID))
			signatures++
		case d.Hold.ByItself:
			sign("bob", d.ID)
		case d.Hold.Quorum > 1:
			large = append(large, d.ID)
		default:
			run = append(run, d.ID)
		}
	}
	sign("bob", append(run, large...)...)
	sign("alice", large...)
	if paid := f.transfers() - len(before); len(week) != 150 || paid != 149 || signatures > 5 {
		t.Fatalf("%d of %d invoices were paid, with %d signatures", paid, len(week), signatures)
	}
	f.Verify("erin")
}
