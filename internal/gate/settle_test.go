package gate_test

import "testing"

func TestOnlySignedFailureFreesAnInvoice(t *testing.T) {
	g, agent := payables(t)
	arrived, bounced := hold(agent, northwind, "1.00", "A1"), hold(agent, northwind, "2.00", "A2")
	propose(t, g, "denied wrong_state", "alice", "gate.settle", settlement("succeeded", arrived))
	g.Sign("submitted", "alice", arrived, bounced)
	agent.Expect("denied not_permitted", "gate.settle", settlement("failed", bounced))

	g.Govern("alice", "gate.settle", settlement("succeeded", arrived))
	g.Await("succeeded settled", "alice", arrived)
	agent.Expect("denied duplicate succeeded", "pay", payment(northwind, "1.00", "A1"))
	propose(t, g, "denied wrong_state", "alice", "gate.settle", settlement("failed", arrived))

	settle := propose(t, g, "held", "alice", "gate.settle", settlement("failed", bounced))
	agent.Expect("denied duplicate submitted", "pay", payment(northwind, "2.00", "A2"))
	g.Sign("succeeded", "alice", settle)
	g.Await("failed settled", "alice", bounced)
	g.Sign("submitted", "alice", hold(agent, northwind, "2.00", "A2"))
	paidOnly(t, g, northwind+" 1.00, "+northwind+" 2.00", northwind+" 2.00")
}

func TestStaleSettlementCannotFreeTheNextPayment(t *testing.T) {
	g, agent := payables(t)
	first := hold(agent, northwind, "1.00", "A1")
	g.Sign("submitted", "alice", first)
	stale := propose(t, g, "held", "bob", "gate.settle", settlement("failed", first))
	g.Govern("alice", "gate.settle", settlement("failed", first))
	g.Sign("submitted", "alice", hold(agent, northwind, "1.00", "A1"))

	g.Sign("denied wrong_state", "alice", stale)
	agent.Expect("denied duplicate", "pay", payment(northwind, "1.00", "A1"))
	paidOnly(t, g, northwind+" 1.00") // the first file was taken back
}
