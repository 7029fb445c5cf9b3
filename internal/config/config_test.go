package config_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/internal/config"
)

func want(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v; want %s", what, got, want)
	}
}

func TestExampleCompiles(t *testing.T) {
	c := compile(t)
	effects := map[string]string{}
	for name, tool := range c.Tools {
		effects[name] = fmt.Sprint(tool.Effect, " ", tool.Holdable)
	}
	want(t, "effects", effects, "map[add_payee:widening true find_payee:read false gate.apply:widening true gate.enrol_key:widening true "+
		"gate.erase:audit true gate.freeze:reversible false gate.invite:reversible false gate.list_add.payees:widening true gate.list_import.payees:widening true "+
		"gate.list_remove.payees:widening true gate.override:widening true gate.paid_import:widening true gate.recover:widening true gate.revoke_key:reversible false gate.rotate_keys:audit true gate.settle:widening true gate.unfreeze:widening true "+
		"get_ticket:read false list_invoices:read false pay:irreversible true read_invoice:read false]")

	pay := c.Tools["pay"]
	want(t, "signers", fmt.Sprint(pay.Quorum, pay.Signers, pay.SignWithin), "1 [controller treasurer] 168h0m0s")
	want(t, "limits", pay.Limits, "[20,000.00 EUR each 50,000.00 EUR per 24h 25,000.00 EUR per 720h by supplier]")
	want(t, "on_list", pay.OnList, "[{iban payees}]")
	want(t, "rule's quorum", pay.Rules[0].Quorum, "2")
	takesNote := func(tool string) bool { return strings.Contains(string(c.Tools[tool].Contract.Schema()), "agent_note") }
	want(t, "agent_note", []bool{takesNote("pay"), takesNote("get_ticket")}, "[true false]")

	role := c.Roles["payables"]
	want(t, "role", fmt.Sprint(slices.Sorted(maps.Keys(role.Tools)), role.Starters, role.TTL),
		"[add_payee find_payee list_invoices pay read_invoice] [controller nightly treasurer] 1h0m0s")
}

func TestDefaultsAreStored(t *testing.T) {
	c := compile(t, ", cooling_off: 24h", "", ", ttl: 1h", "", ", quorum: 1", "", "url: http://localhost:8470", "", "effect: read", "")
	for _, part := range []string{`"cooling_off":"24h"`, `"ttl":"15m"`, `"quorum":1`, `"url":"http://localhost:8470"`, `"sign_within":"168h"`} {
		if !strings.Contains(string(c.Stored), part) {
			t.Errorf("%s is not in %s", part, c.Stored)
		}
	}
	want(t, "an undeclared effect", c.Document.Tools["get_ticket"].Effect, "irreversible")
}

func TestRefusesAConfigurationTooLargeToApply(t *testing.T) {
	described := func(size int) []string {
		return []string{"use: inbox.read", "use: inbox.read, description: " + strings.Repeat("x", size)}
	}
	compile(t, described(1_040_000)...)
	if _, err := parse(edited(t, described(1<<20)...)); err == nil || !strings.Contains(err.Error(), "over the 1 MiB that `countersign apply` can send") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyHardwareAndMarkedKeysCount(t *testing.T) {
	c := compile(t, "  treasurer:", "  plain: { ssh_keys: [{{key plain}}] }\n  marked: { ssh_keys: [{{key marked}}], software_keys: true }\n  treasurer:")
	for name, holder := range map[string]config.Holder{
		"controller": {Name: "controller", Person: true, Counts: true, DeviceBound: true},
		"marked":     {Name: "marked", Person: true, Counts: true},
		"plain":      {Name: "plain", Person: true},
		"nightly":    {Name: "nightly"},
	} {
		if got := c.Roster[ssh.FingerprintSHA256(keys.Signer(name).PublicKey())]; got != holder {
			t.Errorf("got %+v; want %+v", got, holder)
		}
	}
	var warned []string
	for _, warning := range c.Warnings {
		warned = append(warned, strings.Join(strings.Fields(warning)[:4], " "))
	}
	want(t, "warnings", warned, "[marked may sign with plain has no key one absence would block]")
}

func TestEffectCanBeMadeStricter(t *testing.T) {
	c := compile(t, "use: inbox.read", "use: inbox.read, effect: audit", "quorum: 1", "quorum: 2")
	read := c.Tools["read_invoice"]
	want(t, "read_invoice", fmt.Sprint(read.Effect, " ", read.Holdable, read.Quorum), "audit true 2")
}

func TestWideningNeedsGovernanceQuorum(t *testing.T) {
	c := compile(t, "quorum: 1", "quorum: 2", "use: gate.list_add,", "use: gate.list_add, quorum: 1,")
	want(t, "quorum", c.Tools["add_payee"].Quorum, "2")
}

func TestConnectorsOnOneAccountShareLimits(t *testing.T) {
	c := compile(t, "  tickets:", `  second:
    type: sepa
    debtor: { name: Acme SAS, iban: fr76 3000 6000 0112 3456 7890 189 }
    outbox: other
    on_list: { iban: payees }
    limits: [{ total: 900000.00 EUR, per: 24h }]
  tickets:`, "  get_ticket:", "  pay_more: { use: second.transfer }\n  get_ticket:")
	first, second := c.Tools["pay"].Limits, c.Tools["pay_more"].Limits
	if len(first) != 4 || !slices.Equal(first, second) {
		t.Errorf("the limits are %v and %v; want the same four", first, second)
	}
}

func TestRemovalTightensUnlessARuleReadsTheList(t *testing.T) {
	want(t, "on_list alone", compile(t).Tools["gate.list_remove.payees"].Tightens, "true")
	c := compile(t, `amount > money("10000.00 EUR")`, "args.iban in lists.payees")
	want(t, "with a rule", c.Tools["gate.list_remove.payees"].Tightens, "false")
}

func TestDigestPinsWhatAToolDoesAndNotWhenItMay(t *testing.T) {
	before := compile(t).Tools["pay"].Digest
	for _, c := range []struct {
		from, to string
		changes  bool
	}{
		{"outbox: outbox", "outbox: elsewhere", true},
		{"FR7630006000011234567890189", "NL91ABNA0417164300", true},
		{"signers: finance", "effect: audit", true},
		{"20000.00 EUR", "100.00 EUR", false},
		{"10000.00 EUR", "100.00 EUR", false},
		{"signers: finance", "signers: controller\n    description: Pay.", false},
	} {
		after := compile(t, c.from, c.to, "quorum: 2, ", "").Tools["pay"].Digest
		if (after != before) != c.changes {
			t.Errorf("%s: the digest changed: %v", c.to, !c.changes)
		}
	}
}
