package gate_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/op"
)

const (
	eachLimit     = "{ each: 20000.00 EUR }"
	totalLimit    = "{ total: 50000.00 EUR, per: 24h }"
	supplierLimit = "{ total: 40000.00 EUR, per: 720h, by: supplier }"
	smallTotal    = "{ total: 100.00 EUR, per: 24h }"
)

func TestEachLimit(t *testing.T) {
	g, agent := payables(t)
	agent.Expect("denied limit_exceeded 20,000.00 EUR each", "pay", payment(northwind, "20000.01", "A1"))
	hold(agent, northwind, "20000.00", "A1")
	paidOnly(t, g)
}

func TestHeldPaymentsReserveTheTotal(t *testing.T) {
	g, agent := payables(t, totalLimit, smallTotal)
	withdrawn, refused := hold(agent, northwind, "60.00", "A1"), hold(agent, contoso, "40.00", "B1")
	g.AgentOf("weekly", payablesTask).Expect("denied limit_exceeded 100.00 EUR per", "pay", payment(contoso, "0.01", "B2"))

	_, err := agent.Withdraw(t.Context(), withdrawn)
	check(t, err)
	agent.Expect("denied limit_exceeded", "pay", payment(contoso, "60.01", "B2"))
	_, err = refuse(t, g, "alice", "", refused)
	check(t, err)

	// At the very limit, a payment does not stand in its own way when it is decided again.
	g.Sign("submitted", "alice", hold(agent, contoso, "100.00", "B2"))
	paidOnly(t, g, contoso+" 100.00")
}

func TestSupplierLimitSpansAccounts(t *testing.T) {
	g, agent := payables(t, supplierLimit, "{ total: 100.00 EUR, per: 720h, by: supplier }")
	g.Govern("alice", "gate.list_add.payees", `{"iban":"`+stranger+`","name":"NW Factoring","supplier":"NORTHWIND  supplies."}`)
	hold(agent, northwind, "60.00", "A1")
	agent.Expect("denied limit_exceeded by supplier", "pay", payment(stranger, "40.01", "A2"))
	hold(agent, stranger, "40.00", "A2")
	hold(agent, contoso, "100.00", "B1")
	paidOnly(t, g)
}

func TestWindowRollsAcrossRestarts(t *testing.T) {
	g, agent := payables(t, totalLimit, smallTotal)
	spend := func(amount, invoice string) {
		id := hold(agent, northwind, amount, invoice)
		g.Sign("submitted", "alice", id)
		g.Govern("alice", "gate.settle", settlement("succeeded", id))
	}
	after := func(d time.Duration) {
		g.Advance(d)
		g.Restart()
		agent = g.Agent("payables")
	}
	spend("70.00", "A1")
	after(12 * time.Hour)
	spend("30.00", "A2")
	after(11 * time.Hour)
	agent.Expect("denied limit_exceeded", "pay", payment(northwind, "0.01", "A3"))
	after(2 * time.Hour)
	agent.Expect("denied limit_exceeded", "pay", payment(northwind, "70.01", "A3"))
	hold(agent, northwind, "70.00", "A3")
	paidOnly(t, g, northwind+" 70.00", northwind+" 30.00")
}

func TestUnfinishedPaymentsNeverAgeOut(t *testing.T) {
	g, agent := payables(t, totalLimit, smallTotal)
	hold(agent, northwind, "30.00", "A1")
	submitted := hold(agent, northwind, "70.00", "A2")
	g.Sign("submitted", "alice", submitted)
	g.Advance(5 * 24 * time.Hour)
	g.Restart()
	agent = g.Agent("payables")
	agent.Expect("denied limit_exceeded not yet settled count however old", "pay", payment(northwind, "0.01", "A3"))

	g.WantPaid(northwind + " 70.00")
	g.Govern("alice", "gate.settle", settlement("failed", submitted))
	agent.Expect("denied limit_exceeded", "pay", payment(northwind, "70.01", "A3"))
	hold(agent, northwind, "70.00", "A3")
	paidOnly(t, g)
}

// twoCurrencies is a bank that loads with a limit in one currency, and is asked to pay in the other.
type twoCurrencies struct {
	sepa.Settings `json:"sepa"`
}

func (*twoCurrencies) Currencies() []string { return []string{"EUR", "USD"} }

func init() { app.Kinds["two_currencies"] = func() op.Settings { return new(twoCurrencies) } }

func TestCurrencyWithoutLimitIsDenied(t *testing.T) {
	g, agent := payables(t, "type: sepa", "type: two_currencies",
		"debtor: {", "sepa: { debtor: {", "}\n    outbox: outbox", "}, outbox: outbox }",
		totalLimit, "{ total: 50000.00 USD, per: 24h }")
	agent.Expect("denied limit_exceeded no total limit in EUR", "pay", payment(northwind, "1.00", "A1"))
	paidOnly(t, g)
}

func TestLimitsAndInvoicesBelongToTheAccount(t *testing.T) {
	g, agent := payables(t, totalLimit, smallTotal,
		"  bank:\n", `  second:
    type: sepa
    debtor: { name: Acme, iban: fr76 3000 6000 0112 3456 7890 189 }
    outbox: outbox
    on_list: { iban: payees }
    limits: [{ total: 99999.00 EUR, per: 1h }]
  bank:
`,
		"  pay:\n", "  pay_again: { use: bank.transfer }\n  pay_elsewhere: { use: second.transfer }\n  pay:\n",
		"add_payee, pay]", "add_payee, pay, pay_again, pay_elsewhere]")
	tools := []string{"pay", "pay_again", "pay_elsewhere"}
	for _, tool := range tools {
		agent.Expect("held", tool, payment(northwind, "33.00", tool))
	}
	for i, tool := range tools {
		agent.Expect("denied limit_exceeded", tool, payment(contoso, "1.01", "B1"))
		agent.Expect("denied duplicate", tool, payment(northwind, "0.01", tools[(i+1)%len(tools)]))
	}
	paidOnly(t, g)
}

func TestCountLimit(t *testing.T) {
	t.Parallel()
	d := startDesk(t, "limits: [{ count: 3, per: 10m }, { count: 1, per: 10m, by: ticket }]")
	d.agent.Expect("succeeded", "note", `{"ticket":"a"}`)
	d.agent.Expect("denied limit_exceeded by ticket", "note", `{"ticket":" A"}`)
	// The upstream said no, and was called all the same.
	d.agent.Expect("failed", "note", `{"ticket":"bad"}`)
	d.agent.Expect("succeeded", "note", `{"ticket":"b"}`)
	d.Restart()
	d.Agent("support").Expect("denied limit_exceeded 3 calls", "note", `{"ticket":"c"}`)
	d.sentOnly(t, 3)

	d.Advance(10 * time.Minute)
	d.Agent("support").Expect("succeeded", "note", `{"ticket":"a"}`)
	d.sentOnly(t, 4)
}

func TestCountLimitByTask(t *testing.T) {
	g, agent := payables(t, eachLimit, "{ count: 1, per: 1h, by: task }")
	id := hold(agent, northwind, "1.00", "A1")
	agent.Expect("denied limit_exceeded by task", "pay", payment(northwind, "1.00", "A2"))
	hold(g.Agent("payables"), northwind, "1.00", "A2")
	g.Sign("submitted", "alice", id)
	paidOnly(t, g, northwind+" 1.00")
}
