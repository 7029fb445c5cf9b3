package governance_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTaskThatKeepsTryingWhatIsForbiddenIsSuspended(t *testing.T) {
	f := start(t, "ttl: 1h", "ttl: 1h, suspend_after: 3")
	agent := f.Agent("payables")
	held, other := agent.Expect("held", "pay", gatetest.Payment(northwind, "1.00", "1")).ID, f.pay("held", contoso, "2.00", "2")
	agent.Expect("denied not_permitted", "gate.unfreeze", `{}`)
	agent.Expect("denied not_on_list", "pay", gatetest.Payment(stranger, "1.00", "3"))
	f.Restart()
	agent.Expect("denied unexpected_field", "find_payee", `{"list":"other"}`)
	f.Restart()
	agent.Expect("denied suspended", "find_payee", `{}`)
	_, err := f.As("nightly").RenewTask(t.Context(), agent.Grant.ID)
	gatetest.WantError(t, err, "wrong_state")
	f.cannotSign("not_permitted suspended", "bob", held, other)
	f.Sign("submitted", "bob", held)
	f.Verify("erin")
}

func TestRepeatsFullCapsAndSlipsSuspendNobody(t *testing.T) {
	f := start(t, "ttl: 1h", "ttl: 1h, suspend_after: 1")
	f.Sign("submitted", "bob", f.pay("held", northwind, "1.00", "1"))
	agent := f.Agent("payables")
	agent.Expect("denied duplicate", "pay", gatetest.Payment(northwind, "1.00", "1"))
	agent.Expect("denied limit_exceeded", "pay", gatetest.Payment(northwind, "20000.01", "2"))
	agent.Expect("denied invalid_argument", "pay", gatetest.Payment(northwind, "1,00", "3"))
	agent.Expect("denied malformed_request", "pay", `{"iban":`)
	agent.Expect("held", "pay", gatetest.Payment(northwind, "4.00", "4"))
}
