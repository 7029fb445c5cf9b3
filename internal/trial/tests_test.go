package trial_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/trial"
)

const office = `name: test.example/gate
people: { alice: {}, bob: {} }
governance: { signers: alice }
notify: { hook: { type: slack, url: { env: HOOK } } }
lists:
  payees: { key: iban }
connectors:
  crm: { type: http, url: "https://crm.example" }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits: [{ total: 1000.00 EUR, per: 24h }]
tools:
  pay: { use: bank.transfer, signers: [alice, bob], rules: [{ when: 'amount > money("500.00 EUR")', then: sign, quorum: 2 }] }
  add_payee: { use: gate.list_add, with: { list: payees } }
  contacts: { use: crm.request, effect: read, with: { method: GET, path: /c }, trust: [email], input: { type: object } }
  save: { use: crm.request, effect: reversible, with: { method: POST, path: /n }, input: { type: object, properties: { text: { type: string } } } }
  send:
    use: crm.request
    effect: reversible
    with: { method: POST, path: /s }
    input: { type: object, required: [to], properties: { to: { type: string } } }
    rules:
      - { when: 'origin(args.to) == "content"', then: deny, because: it was read }
      - { when: '!trusted(args.to) || task.starter == "bob" || now.getHours() < 6', then: sign }
roles:
  clerk: { tools: [pay, add_payee, contacts, save, send], started_by: [alice, bob] }
  reader: { tools: [contacts], started_by: alice }
tests:
`

var shorthand = strings.NewReplacer(
	"LISTED", "lists: { payees: [{ iban: DE89 3704 0044 0532 0130 00, name: Northwind }] }",
	"PAY", "tool: pay, args: { iban: "+gatetest.Northwind+", currency: EUR,",
	"SEND", "tool: send, args: { to: ann@a.example }",
)

// problems returns what check would say of a file with one test.
func problems(t *testing.T, test string) strict.Problems {
	t.Helper()
	c, err := config.Parse([]byte(office+"  - { "+shorthand.Replace(test)+" }\n"), t.TempDir(), app.Kinds)
	if err == nil {
		err = trial.Test(c, app.Kinds)
	}
	found, ok := errors.AsType[strict.Problems](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	return found
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	for _, test := range []string{
		`role: clerk, tool: contacts, expect: allowed`,
		`role: reader, SEND, expect: denied, code: not_permitted`,
		`role: clerk, tool: send, args: { cc: x }, expect: denied, code: unexpected_field`,
		`role: clerk, PAY amount: "1", invoice: A }, expect: denied`,
		`role: clerk, LISTED, PAY amount: "500", invoice: A }, expect: held, quorum: 1`,
		`role: clerk, LISTED, PAY amount: "500.01", invoice: A }, expect: held, quorum: 2`,
		`role: clerk, LISTED, bindings: { supplier: Contoso }, PAY amount: "1", invoice: A }, expect: denied, code: not_permitted`,
		`role: clerk, LISTED, earlier: [{ PAY amount: "1", invoice: INV-1 }, ago: 400d }], PAY amount: "1", invoice: inv 1 }, expect: denied, code: duplicate`,
		`role: clerk, LISTED, earlier: [{ PAY amount: "1000", invoice: A }, ago: 23h }], PAY amount: "1", invoice: B }, expect: denied, code: limit_exceeded`,
		`role: clerk, LISTED, earlier: [{ PAY amount: "1000", invoice: A }, ago: 25h }], PAY amount: "1", invoice: B }, expect: held`,
		`role: clerk, earlier: [{ tool: add_payee, args: { iban: DE89370400440532013000, name: N }, ago: 23h }], PAY amount: "1", invoice: B }, expect: denied, code: cooling_off`,
		`role: clerk, lists: { payees: { iban: DE89370400440532013000, name: N, ago: 24h } }, PAY amount: "1", invoice: B }, expect: held`,

		`role: clerk, SEND, expect: held`,
		`role: clerk, instruction: Write to ann@a.example., SEND, expect: allowed`,
		`role: clerk, instruction: Write to ann@a.example., started_by: bob, SEND, expect: held`,
		`role: clerk, instruction: Write to ann@a.example., at: "2030-01-07T03:00:00Z", SEND, expect: held`,
		`role: clerk, earlier: [{ tool: contacts, result: { email: ann@a.example } }], SEND, expect: allowed`,
		`role: clerk, earlier: [{ tool: contacts, result: { bio: mail ann@a.example } }], SEND, expect: denied, code: rule`,
		`role: clerk, earlier: [{ tool: save, args: { text: ann@a.example } }, { tool: contacts, result: { email: ann@a.example } }], SEND, expect: denied`,
		`role: clerk, earlier: [{ tool: save, args: { text: ann@a.example }, ago: 1d }, { tool: contacts, result: { email: ann@a.example } }], SEND, expect: denied`,
	} {
		if found := problems(t, test); found != nil {
			t.Errorf("%s\n%v", test, found)
		}
	}
}

func TestFailuresAndMistakesNameTheirLine(t *testing.T) {
	t.Parallel()
	for test, want := range map[string]string{
		`name: mail, role: clerk, SEND, expect: allowed`:             "expect: mail: expected allowed, got held for 1 signature: nothing has run",
		`role: clerk, SEND, expect: held, quorum: 2`:                 "expected held for 2 signatures, got held for 1 signature",
		`role: clerk, tool: contacts, expect: denied`:                "expected denied, got allowed",
		`role: reader, SEND, expect: denied, code: rule`:             "expected denied (rule), got denied (not_permitted): you have no tool",
		`role: clerk, tool: send, args: { too: x }, expect: denied`:  "denied only for its arguments",
		`role: clerk, earlier: [{ tool: send }], SEND, expect: held`: "earlier.0: an earlier call must go through",
		`role: clerk, SEND`:                                                                           "say what the test expects",
		`role: clerk, SEND, expect: succeeded`:                                                        "say what the test expects",
		`role: clerk, SEND, expect: allowed, quorum: 1`:                                               "only what is held",
		`role: clerk, SEND, expect: held, code: rule`:                                                 "only what is denied",
		`role: clerk, SEND, expect: denied, code: rules`:                                              "no test is denied as",
		`role: clark, SEND, expect: denied`:                                                           "role: name a role",
		`role: clerk, tool: sned, expect: denied`:                                                     "tool: name a tool",
		`role: reader, started_by: bob, SEND, expect: denied`:                                         "started_by: name someone",
		`role: clerk, lists: { friends: [x] }, SEND, expect: held`:                                    "no list is named",
		`role: clerk, lists: { payees: [{ iban: DE00, name: N }] }, SEND, expect: held`:               "lists.payees.0: iban",
		`role: clerk, bindings: { suplier: x }, SEND, expect: held`:                                   "would narrow nothing",
		`role: clerk, at: noon, SEND, expect: held`:                                                   "at: write a time",
		`role: clerk, earlier: [{ tool: nope }], SEND, expect: held`:                                  "earlier.0.tool: name a tool",
		`role: clerk, earlier: [{ tool: contacts, ago: 1h, result: 1 }], SEND, expect: held`:          "has not read its result",
		`role: clerk, earlier: [{ tool: contacts }, { tool: contacts, ago: 1h }], SEND, expect: held`: "in the order",
		`role: clerk, earlier: [{ tool: contacts, times: 100001 }], SEND, expect: held`:               "at most 100000",
	} {
		if found := problems(t, test); len(found) != 1 || found[0].Line != strings.Count(office, "\n")+1 || !strings.Contains(found[0].String(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", test, found, want)
		}
	}
}

func TestTestsAreNotStored(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	without, err := config.Parse([]byte(office), dir, app.Kinds)
	gatetest.Check(t, err)
	with, err := config.Parse([]byte(office+"  - { role: clerk, tool: contacts, expect: allowed }"), dir, app.Kinds)
	gatetest.Check(t, err)
	if len(with.Tests.All) != 1 || string(with.Stored) != string(without.Stored) {
		t.Errorf("%d tests make %s\nof %s", len(with.Tests.All), with.Stored, without.Stored)
	}
}

func TestExamplesPassTheirTests(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"tickets", "sentinel"} {
		c, err := app.ReadConfig(filepath.Join("..", "..", "examples", name, "gate.yaml"))
		gatetest.Check(t, err)
		if err := trial.Test(c, app.Kinds); err != nil || len(c.Tests.All) == 0 {
			t.Errorf("%s has %d tests: %v", name, len(c.Tests.All), err)
		}
	}
}
