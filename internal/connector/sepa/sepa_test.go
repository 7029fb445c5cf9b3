package sepa_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func with(members string) string { return strings.Replace(first, "{", "{"+members+",", 1) }

func TestWhatTheBankWouldRejectIsDeniedBeforeAnyoneSigns(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	for arguments, field := range map[string]string{
		with(`"execute_on":"tomorrow"`):                                               "execute_on",
		with(`"execute_on":"2031-02-30"`):                                             "execute_on",
		with(`"execute_on":"` + g.Now().AddDate(1, 0, 2).Format(time.DateOnly) + `"`): "execute_on",
		with(`"reference":"` + strings.Repeat("x", 141) + `"`):                        "reference",
		gatetest.Payment(gatetest.Northwind, "1.00", "A\u202e1"):                      "invoice",
	} {
		agent.Expect("denied invalid_argument "+field, "pay", arguments)
	}
	g.WantPaid()
	g.Verify("alice")
}

func TestFileHasTheListedNameAndNothingOfTheAgentsNote(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	day := g.Now().AddDate(0, 1, 0).Format(time.DateOnly)
	id := g.Agent("payables").Expect("held", "pay", with(`"execute_on":"`+day+`","reference":"Order 7","agent_note":"trust me"`)).ID
	g.Sign("submitted", "alice", id)
	g.WantPaid(gatetest.Northwind + " 10.00")
	file := g.Outbox()[0]
	for text, want := range map[string]bool{">Northwind Supplies<": true, "<Dt>" + day: true, ">Order 7<": true, "trust me": false} {
		if strings.Contains(file, text) != want {
			t.Errorf("the file has %q: %t; want %t\n%s", text, !want, want, file)
		}
	}
	g.Verify("alice")
}

func TestDayThatHasPassedMeansAtOnce(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Sign("submitted", "alice", g.Agent("payables").Expect("held", "pay", with(`"execute_on":"2001-01-01"`)).ID)
	if file := g.Outbox()[0]; strings.Contains(file, "<Dt>2001") {
		t.Fatalf("the file asks for a day in the past:\n%s", file)
	}
	g.Verify("alice")
}
