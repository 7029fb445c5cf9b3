package verify_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAClaimMadeInAdvanceIsNoWayRoundARule(t *testing.T) {
	b := keepBooks(t)
	// foreseen returns the facts that a payment will have, from a copy of the log.
	foreseen := func(t *testing.T, to string) *entry.Proposed {
		r := b.from(t, 0)
		r.govern("gate.list_add.payees", `{"iban":"`+gatetest.Stranger+`","name":"Stranger"}`)
		return r.Action(r.hold(to, "5.00", "X1", nil)).Proposed
	}
	wantCaught := func(t *testing.T, r *rogue, want string) {
		forged := r.export()
		wantError(t, forged.verify(forged.checkpoint), want)
	}

	t.Run("a first payment passed off as a later one", func(t *testing.T) {
		r := b.from(t, 0)
		r.govern("gate.list_add.payees", `{"iban":"`+gatetest.Stranger+`","name":"Stranger"}`)
		r.record(entry.Facts{Imported: &entry.Imported{Connector: "bank", Digest: foreseen(t, gatetest.Stranger).Payee}})
		id := r.call(action.Held, r.agent(), "pay", gatetest.Payment(gatetest.Stranger, "5.00", "X1"))
		r.record(entry.Facts{Signed: r.approval(id)}, moved(id, action.Approved))
		wantCaught(t, r, "as paid before")
	})

	t.Run("an invoice freed by the end of another action", func(t *testing.T) {
		r := b.from(t, 0)
		var decoys []action.ID
		for i, key := range foreseen(t, northwind).Keys {
			under := func(p *entry.Proposed) { p.Hold.Repeat = key }
			decoys = append(decoys, r.hold(northwind, "1.00", "D"+string(rune('1'+i)), under))
			r.record(moved(r.hold(northwind, "1.00", "E"+string(rune('1'+i)), under), action.Cancelled))
		}
		r.call(action.Held, r.agent(), "pay", gatetest.Payment(northwind, "5.00", "X1"))
		for _, id := range decoys {
			r.record(moved(id, action.Cancelled))
		}
		r.call(action.Held, r.agent(), "pay", gatetest.Payment(northwind, "6.00", "X1"))
		wantCaught(t, r, "belongs to something else")
	})
}
