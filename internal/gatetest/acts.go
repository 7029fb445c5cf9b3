package gatetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
)

// Accounts for tests.
const (
	Northwind = "DE89370400440532013000"
	Contoso   = "NL91ABNA0417164300"
	Stranger  = "LT121000011101001000"
)

// Payables is a configuration for paying invoices. alice and bob sign, alice and erin
// govern, and erin looks after the payees; carol's key file is not marked, and dave signs nothing.
const Payables = `
name: test.example/gate
url: {{url}}
people:
  alice: { groups: [finance, admins], ssh_keys: [{{sk alice}}, {{sk alice-spare}}] }
  bob:   { groups: [finance], ssh_keys: [{{key bob}}], software_keys: true }
  carol: { groups: [finance], ssh_keys: [{{key carol}}] }
  dave:  { ssh_keys: [{{sk dave}}] }
  erin:  { groups: [admins], ssh_keys: [{{sk erin}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
  weekly:  { ssh_keys: [{{key weekly}}] }
governance: { signers: admins }
lists:
  payees: { key: iban, cooling_off: 0s }
connectors:
  inbox: { type: invoices, dir: inbox }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits:
      - { each: 20000.00 EUR }
      - { total: 50000.00 EUR, per: 24h }
      - { total: 40000.00 EUR, per: 720h, by: supplier }
tools:
  list_invoices: { use: inbox.list }
  read_invoice:  { use: inbox.read }
  find_payee:    { use: gate.list_find, with: { list: payees } }
  add_payee:     { use: gate.list_add, with: { list: payees } }
  pay:
    use: bank.transfer
    signers: finance
    rules:
      - { when: 'amount > money("10000.00 EUR")', then: sign, quorum: 2, because: large payment }
roles:
  payables: { tools: [list_invoices, read_invoice, find_payee, add_payee, pay], started_by: [nightly, weekly, finance], ttl: 1h }
  reader:   { tools: [list_invoices], started_by: [nightly] }
`

// StartPayables starts Payables with Northwind and Contoso on the list. Each
// pair of edits is some text of the configuration and what to put in its place.
func StartPayables(t testing.TB, edits ...string) *Gate {
	t.Helper()
	g := Start(t, editAll(t, Payables, edits))
	g.Govern("erin", "gate.list_add.payees", `{"iban":"`+Northwind+`","name":"Northwind Supplies"}`)
	g.Govern("erin", "gate.list_add.payees", `{"iban":"`+Contoso+`","name":"Contoso"}`)
	return g
}

// Payment returns the arguments of a payment in euros.
func Payment(iban, amount, invoice string) string {
	return fmt.Sprintf(`{"iban":%q,"amount":%q,"currency":"EUR","invoice":%q}`, iban, amount, invoice)
}

// As returns a new client for whoever holds the key of this name.
func (g *Gate) As(key string) *client.Client {
	g.t.Helper()
	c, err := client.WithKey(g.URL, client.SignerKey(g.Keys.Signer(key)))
	Check(g.t, err)
	return c
}

// An Agent is a client with a task's token.
type Agent struct {
	*client.Client
	Grant *client.Grant
	t     testing.TB
}

// Agent has the workload nightly start a task of a role.
func (g *Gate) Agent(role string) *Agent {
	g.t.Helper()
	return g.AgentOf("nightly", client.TaskRequest{Role: role})
}

// AgentOf has a starter start a task.
func (g *Gate) AgentOf(starter string, request client.TaskRequest) *Agent {
	g.t.Helper()
	grant, err := g.As(starter).StartTask(g.t.Context(), request)
	Check(g.t, err)
	c, err := client.WithToken(g.URL, grant.Token)
	Check(g.t, err)
	return &Agent{c, grant, g.t}
}

// Expect calls a tool, and ends the test unless the action is as wanted; see Want.
func (a *Agent) Expect(want, tool, arguments string) *client.Action {
	a.t.Helper()
	made, err := a.Call(a.t.Context(), tool, []byte(arguments))
	Check(a.t, err)
	Want(a.t, made, want)
	return made
}

// Want ends the test unless an action is as wanted: "STATE", "STATE CODE" or "STATE CODE part of the message".
func Want(t testing.TB, a *client.Action, want string) {
	t.Helper()
	var reason client.Reason
	if a.Reason != nil {
		reason = *a.Reason
	}
	state, because, _ := strings.Cut(want, " ")
	if a.State != state || !matches(reason, because) {
		t.Fatalf("%s is %s (%s: %s); want %s", a.Tool, a.State, reason.Code, reason.Message, want)
	}
}

// WantError ends the test unless the gate refused as wanted: "CODE" or "CODE part of the message".
func WantError(t testing.TB, err error, want string) {
	t.Helper()
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		t.Fatalf("got %v; want a refusal: %s", err, want)
	}
	if !matches(refusal.Reason, want) {
		t.Fatalf("got %s: %s; want %s", refusal.Reason.Code, refusal.Reason.Message, want)
	}
}

func matches(reason client.Reason, want string) bool {
	code, words, _ := strings.Cut(want, " ")
	return want == "" || reason.Code == code && strings.Contains(reason.Message, words)
}

// TrySign has the holder of a key approve actions with one signature.
func (g *Gate) TrySign(key string, ids ...string) ([]client.Action, error) {
	c := g.As(key)
	details, err := c.Details(g.t.Context(), ids)
	if err != nil {
		return nil, err
	}
	return c.Sign(g.t.Context(), details)
}

// Sign is TrySign, and ends the test unless every action is then as wanted.
func (g *Gate) Sign(want, key string, ids ...string) []client.Action {
	g.t.Helper()
	actions, err := g.TrySign(key, ids...)
	Check(g.t, err)
	for i := range ids {
		Want(g.t, &actions[i], want)
	}
	return actions
}

// Govern has a person call one of the gate's own tools, and sign it if it is held.
func (g *Gate) Govern(person, tool, arguments string) {
	g.t.Helper()
	made, err := g.As(person).Call(g.t.Context(), tool, []byte(arguments))
	Check(g.t, err)
	if made.State == client.Held {
		made = &g.Sign("succeeded", person, made.ID)[0]
	}
	Want(g.t, made, "succeeded")
}

// Await ends the test unless, as a person sees it, an action comes to be as wanted.
func (g *Gate) Await(want, person, id string) *client.Action {
	g.t.Helper()
	state, _, _ := strings.Cut(want, " ")
	c := g.As(person)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		a, err := c.Action(g.t.Context(), id, 0)
		Check(g.t, err)
		if a.State == state || !a.Pending() || time.Now().After(deadline) {
			Want(g.t, a, want)
			return a
		}
	}
}
