package rail_test

import (
	"testing"

	. "github.com/countersign-gate/countersign/internal/gatetest"
)

func TestFirst(t *testing.T) {
	g, r := StartBehindRail(t)
	g.Govern("erin", "gate.list_add.payees", `{"iban":"`+Stranger+`","name":"Fabrikam"}`)
	id := g.Agent("payables").Expect("held", "pay", Payment(Stranger, "10.00", "A-1")).ID
	g.Sign("submitted", "alice", id)
	g.WantPaid(Stranger + " 10.00")
	r.Verify("alice")
	g.Verify("alice")
}
