package gate_test

import "testing"

func TestAnyPersonFreezesAndOnlySignatureUnfreezes(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "1.00", "A1")
	agent.Expect("denied not_permitted", "gate.freeze", `{}`)
	propose(t, g, "succeeded", "dave", "gate.freeze", `{"because":"odd mail"}`)
	g.Restart()

	agent.Expect("denied frozen", "find_payee", `{}`)
	agent.Expect("denied frozen", "pay", payment(northwind, "2.00", "A2"))
	unfreeze := propose(t, g, "held", "alice", "gate.unfreeze", `{}`)
	_, err := g.TrySign("bob", unfreeze)
	wantError(t, err, "not_permitted")
	_, err = g.TrySign("alice", id)
	wantError(t, err, "frozen")
	g.WantPaid()

	g.Sign("succeeded", "alice", unfreeze)
	g.Restart()
	g.Sign("submitted", "alice", id)
	paidOnly(t, g, northwind+" 1.00")
}

func TestStaleUnfreezeCannotEndLaterFreeze(t *testing.T) {
	g, agent := payables(t)
	g.Govern("dave", "gate.freeze", `{}`)
	stale := propose(t, g, "held", "bob", "gate.unfreeze", `{}`)
	g.Govern("alice", "gate.unfreeze", `{}`)
	g.Govern("dave", "gate.freeze", `{}`)
	g.Sign("denied changed", "alice", stale)
	agent.Expect("denied frozen", "pay", payment(northwind, "1.00", "A1"))
	paidOnly(t, g)
}
