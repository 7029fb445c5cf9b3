package protection_test

import "testing"

func TestWitnessedCallsRunOnAReplicaThatDoesNotLead(t *testing.T) {
	g, witnesses := start(t, 1)
	r := g.Replica()
	agent := r.Agent("payables")
	agent.Expect("succeeded", "list_invoices", `{}`)
	id := hold(r, "A1")
	_, err := r.TrySign("alice", id)
	check(t, err)
	r.Await("submitted", "alice", id)
	if r.Core().Vitals().Leader || r.Core().Protection().Protected == 0 {
		t.Errorf("the replica has %+v", r.Core().Vitals())
	}

	witnesses[0].Down.Store(true)
	agent.Expect("failed upstream witnesses", "list_invoices", `{}`)
	witnesses[0].Down.Store(false)
	g.Stop()
	awaitProtected(t, r)
	agent.Expect("succeeded", "list_invoices", `{}`)
}
