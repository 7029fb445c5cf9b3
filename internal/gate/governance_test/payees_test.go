package governance_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestImportIsSignedOnceAndSkipsWhatIsListed(t *testing.T) {
	f := start(t)
	entries := fmt.Sprintf(`{"entries":[%s,%s,%s]}`, payee(northwind, "Northwind Supplies"), payee(account(1), "Tailspin"), payee(account(2), "Fabrikam"))
	id := f.call("held", "bob", "gate.list_import.payees", entries).ID
	f.wantShown(id, "Add 2 entries")
	f.pay("denied not_on_list", account(1), "1.00", "1")
	f.Sign("succeeded", "erin", id)
	f.Restart()
	f.pay("held", account(1), "1.00", "1")
	f.pay("held", account(2), "1.00", "1")
	f.call("denied duplicate", "bob", "gate.list_import.payees", entries)
	f.call("denied invalid_argument entries.1", "bob", "gate.list_import.payees", fmt.Sprintf(`{"entries":[%s,%s]}`, payee(account(3), "A"), payee("DE00", "B")))
	f.Verify("erin")
}

func TestImportOfManyAccountsUnderOneNameIsBounded(t *testing.T) {
	f := start(t)
	staff := func(count int) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = payee(account(i), "Staff")
		}
		return `{"entries":[` + strings.Join(entries, ",") + `]}`
	}
	f.Govern("alice", "gate.list_import.payees", staff(1000))
	f.wantShown(f.call("held", "bob", "gate.list_import.payees", staff(1001)).ID, "changed account")
	f.call("denied too_large has 1000 accounts on the list already", "bob", "gate.list_import.payees", staff(2001))
}

func TestChangedAccountShowsOldBesideNewAndStopsPaymentsToTheOld(t *testing.T) {
	f := start(t)
	f.Sign("submitted", "bob", f.pay("held", contoso, "5.00", "1"))
	waiting := f.pay("held", contoso, "10.00", "2")
	agent, change := f.Agent("payables"), `{"iban":"`+stranger+`","name":"Contoso","replaces":%q}`
	agent.Expect("denied invalid_argument replaces", "add_payee", fmt.Sprintf(change, northwind))
	id := agent.Expect("held", "add_payee", fmt.Sprintf(change, contoso)).ID
	f.wantShown(id, "changed account", "NL91 ABNA 0417 1643 00", "LT12 1000 0111 0100 1000")
	f.Sign("succeeded", "erin", id)
	f.Sign("denied not_on_list", "bob", waiting)
	f.pay("denied duplicate", stranger, "5.00", "1")
	f.wantShown(f.pay("held", stranger, "10.00", "2"), "changed account")
	f.Verify("erin")
}

func TestAKnownNameUnderAnotherSupplierIsAChangedAccount(t *testing.T) {
	f := start(t)
	f.Govern("erin", "gate.list_add.payees", `{"iban":"`+account(1)+`","name":"Tailspin","supplier":"V001"}`)
	agent := f.Agent("payables")
	f.wantShown(agent.Expect("held", "add_payee", payee(account(2), "Tailspin")).ID, "changed account")
	agent.Expect("denied invalid_argument replaces", "add_payee", `{"iban":"`+stranger+`","name":"Contoso","supplier":"x","replaces":"`+contoso+`"}`)
	id := agent.Expect("held", "add_payee", `{"iban":"`+stranger+`","name":"Contoso","supplier":"x"}`).ID
	f.wantShown(id, "changed account", "NL91 ABNA 0417 1643 00")
	f.Sign("succeeded", "erin", id)
	f.wantShown(f.pay("held", stranger, "10.00", "2"), "changed account")
	f.Verify("erin")
}

func TestCorrectingAnEntryIsNotAChangedAccount(t *testing.T) {
	f := start(t)
	id := f.call("held", "erin", "gate.list_add.payees", `{"iban":"`+contoso+`","name":"Contoso","bic":"ABNANL2A"}`).ID
	if alarms := f.detail(id).Alarms; len(alarms) > 0 {
		t.Fatalf("got the alarms %q", alarms)
	}
}

func TestRemovalAppliesAtOnceUnlessARuleReadsTheList(t *testing.T) {
	f := start(t)
	f.call("held", "bob", "gate.list_remove.payees", `{"iban":"`+contoso+`"}`)
	f.call("succeeded", "erin", "gate.list_remove.payees", `{"iban":"`+contoso+`"}`)
	f.tighten(largeRule, largeRule+"\n      - { when: 'args.iban in lists.payees', then: sign }")
	f.call("held", "erin", "gate.list_remove.payees", `{"iban":"`+northwind+`"}`)
	f.Verify("erin")
}
