package governance_test

import "testing"

func TestWhoeverAloneListedAnAccountCannotAloneSignItsFirstPayment(t *testing.T) {
	f := start(t)
	f.Govern("alice", "gate.list_add.payees", payee(stranger, "Fabrikam"))
	f.Restart()
	first := f.pay("held", stranger, "10.00", "1")
	f.Sign("held", "alice", first)
	f.cannotSign("duplicate", "alice-spare", first)
	f.WantPaid()
	f.Sign("submitted", "bob", first)
	f.Sign("submitted", "alice", f.pay("held", stranger, "20.00", "2"))
	f.Verify("erin")
}

func TestARefusedPaymentIsNotAFirstPayment(t *testing.T) {
	f := start(t)
	f.Govern("alice", "gate.list_add.payees", payee(stranger, "Fabrikam"))
	check(t, f.refuse("alice", f.pay("held", stranger, "0.01", "1")))
	f.Sign("held", "alice", f.pay("held", stranger, "10.00", "2"))
}

func TestASoleSignerIsNotLockedOut(t *testing.T) {
	f := start(t, "signers: finance", "signers: alice", "quorum: 2", "quorum: 1")
	f.Govern("alice", "gate.list_add.payees", payee(stranger, "Fabrikam"))
	f.Sign("submitted", "alice", f.pay("held", stranger, "10.00", "1"))
	f.Verify("erin")
}
