package gate_test

import "testing"

func TestInvoiceIsPaidOnceHoweverItIsSpelt(t *testing.T) {
	g, agent := payables(t)
	g.Sign("submitted", "alice", hold(agent, northwind, "1.00", "INV-3317"))
	g.Restart()
	for _, spelling := range []string{"INV-3317", "inv 3317", "INV3317", " Inv/003317. ", "ＩＮＶ－３３１７"} {
		agent.Expect("denied duplicate invoice", "pay", payment(northwind, "2.00", spelling))
	}
	for _, another := range []string{"1-23", "12-3", "123", "INV-33170"} {
		hold(agent, northwind, "1.00", another)
	}
	hold(agent, contoso, "1.00", "INV-3317")
	paidOnly(t, g, northwind+" 1.00")
}

func TestInvoiceIsPaidOnceWhateverBecomesOfThePayee(t *testing.T) {
	g, agent := payables(t)
	g.Sign("submitted", "alice", hold(agent, northwind, "1.00", "A1"))
	g.Govern("alice", "gate.list_add.payees", `{"iban":"`+stranger+`","name":"Northwind Supplies"}`)
	agent.Expect("denied duplicate", "pay", payment(stranger, "1.00", "A1"))
	g.Govern("alice", "gate.list_add.payees", `{"iban":"`+northwind+`","name":"Southwind"}`)
	agent.Expect("denied duplicate", "pay", payment(northwind, "1.00", "A1"))
	paidOnly(t, g, northwind+" 1.00")
}

func TestUniqueArguments(t *testing.T) {
	t.Parallel()
	d := startDesk(t, "unique: [ticket]")
	d.agent.Expect("succeeded", "note", `{"ticket":"Ab"}`)
	d.agent.Expect("denied duplicate ticket", "note", `{"ticket":" aB","copies":2}`)

	// It reached the upstream, so only people can say that it had no effect.
	failed := d.agent.Expect("failed", "note", `{"ticket":"bad"}`)
	d.agent.Expect("denied duplicate failed", "note", `{"ticket":"bad"}`)
	d.sentOnly(t, 2)
	d.Govern("alice", "gate.settle", settlement("failed", failed.ID))
	d.agent.Expect("failed", "note", `{"ticket":"bad"}`)
	d.sentOnly(t, 3)
}
