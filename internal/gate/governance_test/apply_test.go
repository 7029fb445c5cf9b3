package governance_test

import (
	"os"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTighteningAppliesAtOnceOnlyFromAGovernor(t *testing.T) {
	f := start(t)
	for _, change := range [][]string{
		{"each: 20000.00", "each: 15000.00"},
		{"      - { each:", "      - { count: 5, per: 1h }\n      - { each:"},
		{"ttl: 1h", "ttl: 30m"},
		{largeRule, boundRule},
		{"find_payee, add_payee, pay]", "find_payee, pay]"},
	} {
		f.propose("held", "bob", change...)
		f.propose("denied not_permitted", "nightly", change...)
		f.tighten(change...)
	}
	f.Restart()
	f.pay("denied limit_exceeded", northwind, "16000.00", "1")
	f.Agent("payables").Expect("denied not_permitted", "add_payee", payee(stranger, "Fabrikam"))
	f.Agent("payables").Expect("denied not_permitted", "gate.apply", `{"config":"{}"}`)
	f.Verify("erin")
}

func TestAnythingElseIsHeldAndShownInPlainWords(t *testing.T) {
	f := start(t)
	for shown, change := range map[string][]string{
		"Raise a limit of the connector bank":      {"each: 20000.00", "each: 30000.00", "ttl: 1h", "ttl: 1m"},
		"Remove from the connector bank the limit": {"per: 24h", "per: 1h"},
		"Give the role reader the tool pay":        {"tools: [list_invoices],", "tools: [list_invoices, pay],"},
		"Put the person dave in the group finance": {"dave:  {", "dave:  { groups: [finance],"},
		"Remove from the tool pay the rule":        {"quorum: 2", "quorum: 1"},
	} {
		f.wantShown(f.propose("held", "erin", change...), shown)
	}
	f.propose("denied duplicate", "erin")
	f.propose("denied invalid_argument", "erin", "test.example/gate", "other.example/gate")
}

func TestStaleProposalIsDenied(t *testing.T) {
	f := start(t)
	stale := f.propose("held", "erin", "ttl: 1h", "ttl: 2h")
	f.tighten("each: 20000.00", "each: 100.00")
	f.Sign("denied changed", "erin", stale)
	f.pay("denied limit_exceeded", northwind, "101.00", "1")
	f.Verify("erin")
}

func TestHeldActionsAreDecidedAgain(t *testing.T) {
	f := start(t)
	large, middling, small := f.pay("held", northwind, "900.00", "1"), f.pay("held", northwind, "90.00", "2"), f.pay("held", northwind, "9.00", "3")
	f.tighten("each: 20000.00", "each: 100.00")
	f.Sign("denied limit_exceeded", "bob", large)
	f.tighten(largeRule, largeRule+"\n"+`      - { when: 'amount > money("50.00 EUR")', then: sign, quorum: 2 }`)
	f.Sign("held", "bob", middling)
	f.Sign("submitted", "alice", middling)
	f.widen("Acme SAS", "Acme Holding SAS")
	f.Sign("denied changed", "bob", small)
	f.WantPaid(northwind + " 90.00")
	f.Verify("erin")
}

func TestChangedConnectorTakesEffectWithoutARestart(t *testing.T) {
	f := start(t)
	f.Sign("submitted", "bob", f.pay("held", northwind, "1.00", "1"))
	f.widen("outbox: outbox", "outbox: second")
	f.Sign("submitted", "bob", f.pay("held", northwind, "2.00", "2"))
	f.WantPaid(gatetest.Northwind + " 1.00")
	if files, err := os.ReadDir(f.Path("second")); len(files) != 1 {
		t.Fatalf("the new outbox holds %d files: %v", len(files), err)
	}
	f.Verify("erin")
}

func TestNewLimitCountsWhatWasHeldBeforeIt(t *testing.T) {
	f := start(t)
	first, second := f.pay("held", northwind, "1.00", "1"), f.pay("held", northwind, "2.00", "2")
	f.tighten("- { each: 20000.00 EUR }", "- { each: 20000.00 EUR }\n      - { count: 1, per: 24h }")
	f.Sign("submitted", "bob", first)
	f.Restart()
	f.Sign("denied limit_exceeded", "bob", second)
	f.WantPaid(northwind + " 1.00")
	f.Verify("erin")
}

func TestChangeWithAMissingSecretLeavesAGateThatStarts(t *testing.T) {
	f := start(t)
	f.widen("connectors:\n", "connectors:\n  desk: { type: http, url: \"http://127.0.0.1:1\", bearer: { env: COUNTERSIGN_TEST_NEVER_SET } }\n")
	f.Restart()
	f.Sign("submitted", "bob", f.pay("held", northwind, "1.00", "1"))
	f.WantPaid(northwind + " 1.00")
}
