package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/strict"
)

// A mistake replaces from with to in the example. Its problem stands where the
// text at first does in the result, and reads like says.
type mistake struct{ from, to, at, says string }

func wantProblems(t *testing.T, mistakes ...mistake) string {
	t.Helper()
	var edits []string
	for _, m := range mistakes {
		edits = append(edits, m.from, m.to)
	}
	source := edited(t, edits...)
	c, err := parse(source)
	problems, _ := errors.AsType[strict.Problems](err)
	if c != nil || len(problems) != len(mistakes) {
		t.Fatalf("got %v\nwant %d problems", err, len(mistakes))
	}
	for i, m := range mistakes {
		before, _, found := strings.Cut(source, keys.Fill(m.at))
		place := fmt.Sprintf("%d:%d: ", 1+strings.Count(before, "\n"), len(before)-strings.LastIndex(before, "\n"))
		if got := problems[i].String(); !found || !strings.HasPrefix(got, place) || !strings.Contains(got, m.says) {
			t.Errorf("got %s\nwant %s…%s", got, place, m.says)
		}
	}
	return err.Error()
}

var mistakes = map[string]mistake{
	"unknown key at the top":       {"url: http", "listen: http", "listen:", "listen: unknown key; use one of: audit, connectors,"},
	"unknown key of a connector":   {"dir: inbox", "dir: inbox, glob: x", "glob:", "connectors.inbox.glob: unknown key"},
	"unknown key in with":          {"method: GET", "method: GET, verb: x", "verb:", "tools.get_ticket.with.verb: unknown key"},
	"key in the wrong case":        {"ttl: 1h", "TTL: 1h", "TTL:", "unknown key; use one of: started_by, suspend_after, tools, ttl"},
	"duplicate tool":               {"  pay:", "  read_invoice: { use: bank.transfer }\n  pay:", "read_invoice: { use: bank", "written twice"},
	"duplicate limits":             {"  tickets:", "    limits: []\n  tickets:", "limits: []", "written twice"},
	"log name":                     {"acme.example/gate", "Acme gate", "name:", "name the log"},
	"plain HTTP for the gate":      {"localhost:8470", "gate.example", "url:", "use https"},
	"path in the gate's URL":       {"8470", "8470/gate", "url:", "remove the path"},
	"plain HTTP upstream":          {"https://tickets", "http://tickets", `url: "http`, "use https"},
	"unknown connector type":       {"type: http", "type: soap", "type: soap", "not a type of connector; use one of: "},
	"connector named gate":         {"  tickets:", "  gate: { type: invoices, dir: x }\n  tickets:", "gate: { type", "taken by the built-in"},
	"home path":                    {"outbox: outbox", "outbox: ~/outbox", "outbox:", "only a shell expands ~"},
	"mistyped funding account":     {"890189", "890188", "iban: FR", "check digits"},
	"unknown connector":            {"inbox.read", "mail.read", "use: mail", "use one of: bank, gate, inbox, tickets"},
	"unknown operation":            {"inbox.read", "inbox.delete", "use: inbox.delete", "use one of: list, read"},
	"operation for people alone":   {"inbox.read", "gate.unfreeze", "use: gate.unfreeze", `gate has no operation "unfreeze"`},
	"reserved tool":                {"  get_ticket:", "  action_status:", "action_status", "taken by the gate"},
	"tool named as the gate's own": {"  get_ticket:", "  gate.freeze:", "gate.freeze", "a name has"},
	"input on a built-in":          {"inbox.read", "inbox.read, input: { type: object }", "input:", "has its own contract"},
	"bad schema":                   {"type: integer", "type: int", "type: int", "input.properties.id.type"},

	"laxer payment":  {"signers: finance", "effect: reversible", "effect: rev", "bank.transfer is irreversible; an effect can be made stricter, never laxer"},
	"laxer widening": {"gate.list_add,", "gate.list_add, effect: irreversible,", "effect: irr", "gate.list_add is widening"},
	"unknown effect": {"signers: finance", "effect: safe", "effect: safe", `"safe" is not an effect`},

	"no on_list":              {"on_list: { iban: payees }", "", "bank:", "needs a list of payees"},
	"on_list of no list":      {"iban: payees", "iban: vendors", "iban: vendors", `no list is named "vendors"`},
	"on_list of other keys":   {"key: iban", "key: name", "iban: payees", "must have key: iban"},
	"on_list of no argument":  {"type: http,", "type: http, on_list: { host: payees },", "host: payees", "no tool of this connector has an argument"},
	"tool's on_list":          {"signers: finance", "on_list: { to: payees }", "to: payees", "no such argument"},
	"no overall total":        {"- { total: 50000.00 EUR, per: 24h }", "", "limits:", "needs a total limit"},
	"total without a window":  {", per: 24h", "", "{ total: 5", "name the rolling window"},
	"each with a window":      {"20000.00 EUR", "20000.00 EUR, per: 1h", "{ each", "use total for a sum"},
	"limit that caps nothing": {"20000.00 EUR", "20000.00 USD", "{ each", "would cap nothing; use one of: EUR"},
	"two kinds of limit":      {"20000.00 EUR", "20000.00 EUR, count: 1", "{ each", "exactly one of"},
	"no currency":             {"20000.00 EUR", "20000.00", "each: 2", "a number and a currency"},
	"money limit on no money": {"count: 600", "total: 1.00 EUR", "{ total: 1.", "use count"},
	"limit by nothing":        {"by: supplier", "by: vendor", "by: vendor", `cannot be counted by "vendor"`},
	"optional business key":   {"signers: finance", "unique: [reference]", "reference]", "required arguments"},

	"rule that allows":     {"then: sign", "then: allow", "then:", "a rule can only tighten"},
	"denial with a quorum": {"then: sign", "then: deny", "quorum: 2", "goes with then: sign"},
	"misspelt variable":    {"'amount >", "'amout >", "when:", "did you mean 'amount'"},
	"misspelt argument":    {"'amount >", `'args.ibn == "" && amount >`, "when:", "ibn"},
	"money and a number":   {`money("10000.00 EUR")`, "10000", "when:", "money"},
	"rule that is no test": {` > money("10000.00 EUR")`, "", "when:", "true or false"},

	"not a key":                  {"{{key nightly}}", "id_ed25519.pub", "id_ed25519", "not an SSH public key"},
	"key of two holders":         {"{{key nightly}}", "{{sk controller}} ", "{{sk controller}} ", "listed for controller already"},
	"key of two people":          {"treasurer:  {", "treasurer: { ssh_keys: [{{sk controller}} ],", "{{sk controller}} ", "listed for controller already"},
	"workload without a key":     {"ssh_keys: [{{key nightly}}]", "", "nightly:", "needs a key"},
	"workload named as a person": {"  nightly:", "  treasurer: { ssh_keys: [{{key other}}] }\n  nightly:", "treasurer: { ssh", "a person has this name too"},
	"group named as a workload":  {"admins]", "admins, nightly]", "nightly]", "rename the group"},
	"workload signs":             {"signers: finance", "signers: nightly", "signers: nightly", "can never sign"},
	"workload governs":           {"signers: admins", "signers: [admins, nightly]", "nightly], q", "can never sign"},
	"nobody governs":             {"signers: admins, ", "", "governance:", "governance.signers: required"},
	"quorum of zero":             {"quorum: 1", "quorum: 0", "quorum: 0", "1 or more"},
	"tool's quorum":              {"signers: finance", "quorum: 3", "quorum: 3", "3 people must sign, and only controller, treasurer can"},
	"rule's quorum":              {"quorum: 2", "quorum: 3", "quorum: 3", "3 people must sign"},
	"one person named twice":     {"signers: finance", "signers: [controller, controller]", "quorum: 2", "only controller can"},

	"role's unknown tool":     {"add_payee, pay]", "add_payee, pai]", "pai]", `no tool is named "pai"`},
	"role with an own tool":   {"add_payee, pay]", "gate.settle]", "gate.settle", "no tool is named"},
	"unknown starter":         {"[nightly, finance]", "[nightly, sales]", "sales", `no person or group is named "sales"`},
	"lifetime without a unit": {"ttl: 1h", "ttl: 60", "ttl:", "like 90s, 15m"},
	"lifetime of zero":        {"ttl: 1h", "ttl: 0s", "ttl:", "at least 1s"},
}

func TestEachMistakeIsOneProblemAtItsPlace(t *testing.T) {
	for name, m := range mistakes {
		t.Run(name, func(t *testing.T) { wantProblems(t, m) })
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	wantProblems(t, mistakes["log name"], mistakes["unknown key at the top"], mistakes["not a key"], mistakes["quorum of zero"],
		mistakes["unknown key of a connector"], mistakes["mistyped funding account"], mistakes["no currency"], mistakes["plain HTTP upstream"],
		mistakes["laxer widening"], mistakes["misspelt variable"], mistakes["rule that allows"], mistakes["bad schema"], mistakes["role's unknown tool"])
}

func TestGovernanceQuorumMustBeReachable(t *testing.T) {
	wantProblems(t, mistake{"quorum: 1", "quorum: 3", "quorum: 3", "governance.quorum: 3 people must sign"},
		mistake{"add_payee:", "add_payee:", "add_payee:", "3 people must sign"})
}

func TestSecretsAreReferencesAndNeverEchoed(t *testing.T) {
	const reference = "bearer: { env: TICKETS_TOKEN }"
	for name, m := range map[string]mistake{
		"value":             {reference, "bearer: hunter2", "bearer:", "a secret is a reference"},
		"value in a list":   {reference, "bearer: [hunter2]", "bearer:", "a secret is a reference"},
		"value under a key": {reference, "bearer: { value: hunter2 }", "value:", "unknown key; use one of: env, file"},
		"value as a name":   {reference, "bearer: { env: sk-hunter2 }", "env:", "the variable's name"},
		"shell syntax":      {reference, "bearer: { env: $hunter2 }", "env:", "without a $"},
		"two sources":       {reference, "bearer: { env: A, file: hunter2 }", "bearer:", "a secret is a reference"},
		"header":            {reference, "headers: { X-Key: hunter2 }", "X-Key", "a secret is a reference"},
		"other key":         {reference, "password: hunter2", "password:", "unknown key"},
		"in a URL":          {"//tickets", "//me:hunter2@tickets", `url: "https`, "no user, password"},
		"private key":       {"{{key nightly}}", `"-----BEGIN hunter2"`, `"-----`, "not an SSH public key"},
	} {
		t.Run(name, func(t *testing.T) {
			if message := wantProblems(t, m); strings.Contains(message, "hunter2") {
				t.Errorf("the secret is in %q", message)
			}
		})
	}
}
