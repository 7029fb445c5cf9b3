package gate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestPayeeIsAddedOnlyBySignature(t *testing.T) {
	g, agent := payables(t)
	agent.Expect("denied not_on_list iban", "pay", payment(stranger, "1.00", "S1"))
	add := agent.Expect("held", "add_payee", `{"iban":"`+stranger+`","name":"Stranger"}`).ID
	agent.Expect("denied not_on_list iban", "pay", payment(stranger, "1.00", "S1"))
	g.Sign("succeeded", "alice", add)
	g.Sign("submitted", "bob", hold(agent, stranger, "1.00", "S1"))
	paidOnly(t, g, stranger+" 1.00")
}

func TestCoolingOff(t *testing.T) {
	g, agent := payables(t, "cooling_off: 0s", "cooling_off: 24h")
	agent.Expect("denied cooling_off", "pay", payment(northwind, "1.00", "A1"))
	g.Advance(23 * time.Hour)
	g.Restart()
	g.Agent("payables").Expect("denied cooling_off", "pay", payment(northwind, "1.00", "A1"))
	g.Advance(time.Hour)
	agent = g.Agent("payables")
	paid, stopped := hold(agent, northwind, "1.00", "A1"), hold(agent, contoso, "2.00", "B1")
	g.Sign("submitted", "alice", paid)

	// An entry that comes back starts again, even for what was held before.
	g.Govern("alice", "gate.list_remove.payees", account(contoso))
	g.Govern("alice", "gate.list_add.payees", `{"iban":"`+contoso+`","name":"Contoso"}`)
	g.Sign("denied cooling_off", "alice", stopped)
	paidOnly(t, g, northwind+" 1.00")
}

func TestPayeeRemovedOrChangedAfterFirstSignature(t *testing.T) {
	g, agent := payables(t)
	removed, renamed := hold(agent, northwind, large, "A1"), hold(agent, contoso, large, "B1")
	g.Sign("held", "alice", removed, renamed)
	g.Govern("alice", "gate.list_remove.payees", account(northwind))
	g.Govern("alice", "gate.list_add.payees", `{"iban":"`+contoso+`","name":"Someone Else"}`)
	g.Sign("denied not_on_list", "bob", removed)
	g.Sign("denied changed", "bob", renamed)
	paidOnly(t, g)
}

func TestRemovalAppliesAtOnceOnlyForGovernor(t *testing.T) {
	g, agent := payables(t,
		"  pay:\n", "  drop_payee: { use: gate.list_remove, with: { list: payees } }\n  pay:\n",
		"add_payee, pay]", "add_payee, drop_payee, pay]")
	propose(t, g, "held", "bob", "gate.list_remove.payees", account(northwind))
	propose(t, g, "denied not_permitted", "nightly", "gate.list_remove.payees", account(northwind))
	g.AgentOf("alice", payablesTask).Expect("held", "drop_payee", account(northwind))
	hold(agent, northwind, "1.00", "A1")

	propose(t, g, "succeeded", "alice", "gate.list_remove.payees", account(northwind))
	g.Restart()
	agent.Expect("denied not_on_list", "pay", payment(northwind, "1.00", "A2"))
	paidOnly(t, g)
}

func TestListThatRuleReadsIsChangedOnlyBySignature(t *testing.T) {
	g, agent := payables(t,
		"lists:\n", "lists:\n  blocked: { key: iban, cooling_off: 24h }\n",
		"    rules:\n", "    rules:\n      - { when: 'args.iban in lists.blocked', then: deny, because: blocked }\n")
	g.Govern("alice", "gate.list_add.blocked", `{"iban":"`+contoso+`","name":"Contoso"}`)
	// A ban does not wait for the cooling-off.
	agent.Expect("denied rule blocked", "pay", payment(contoso, "1.00", "B1"))

	removal := propose(t, g, "held", "alice", "gate.list_remove.blocked", account(contoso))
	agent.Expect("denied rule blocked", "pay", payment(contoso, "1.00", "B1"))
	g.Sign("succeeded", "alice", removal)
	hold(agent, contoso, "1.00", "B1")
	paidOnly(t, g)
}

// One signature approves the payment and then takes its payee away, before anything can be sent.
func TestApprovedPaymentIsDecidedAgainBeforeDispatch(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "1.00", "A1")
	removal := propose(t, g, "held", "bob", "gate.list_remove.payees", account(northwind))
	actions, err := g.TrySign("alice", id, removal)
	check(t, err)
	gatetest.Want(t, &actions[0], "denied not_on_list")

	detail, err := g.As("alice").Detail(t.Context(), id)
	check(t, err)
	if !slices.ContainsFunc(detail.History, func(e client.Event) bool { return e.What == client.Approved }) {
		t.Fatalf("the payment was never approved: %+v", detail.History)
	}
	paidOnly(t, g)
}

func TestAgentProposesAPayee(t *testing.T) {
	_, agent := payables(t)
	agent.Expect("held", "add_payee", `{"iban":"`+stranger+`","name":"Stranger"}`)
}
