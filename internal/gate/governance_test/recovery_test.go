package governance_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

func (f *firm) proposeRecovery(person string) string {
	f.t.Helper()
	return f.call("held", "recovery", "gate.recover", f.Keys.Fill(`{"person":"`+person+`","ssh":{{sk new}}}`)).ID
}

func TestRecoveryTakesEffect72HoursAfterItsSignature(t *testing.T) {
	f := start(t)
	id := f.proposeRecovery("alice")
	f.cannotSign("not_permitted", "erin", id)
	f.Advance(48 * time.Hour)
	f.Sign("held", "recovery", id)
	signed := f.detail(id)
	if wait := signed.Hold.Matures.Sub(signed.History[len(signed.History)-1].Time); wait != 72*time.Hour {
		t.Fatalf("it matures %s after its signature", wait)
	}
	f.Advance(71 * time.Hour)
	f.Restart()
	f.cannotSign("duplicate", "recovery", id)
	_, err := f.As("new").Tools(t.Context())
	gatetest.WantError(t, err, "unauthenticated")

	f.Advance(61 * time.Minute)
	f.Await("succeeded", "erin", id)
	for _, old := range []string{"alice", "alice-spare"} {
		_, err = f.As(old).Tools(t.Context())
		gatetest.WantError(t, err, "unauthenticated")
	}
	f.Sign("submitted", "new", f.pay("held", northwind, "1.00", "1"))
	f.Verify("erin")
}

func TestRecoveryByPasskeyLink(t *testing.T) {
	f := start(t)
	phone := f.passkey()
	id := f.Propose(f.Invite("recovery", "bob"), phone)
	f.Sign("held", "recovery", id)
	_, err := f.SessionToken(phone)
	wantReason(t, err, action.Unauthenticated)
	f.Advance(73 * time.Hour)
	f.Await("succeeded", "erin", id)
	f.touch(action.Submitted, phone, signature.Approve, f.pay("held", northwind, "1.00", "1"))
	f.Verify("erin")
}

func TestAnyOtherPersonCanVetoARecovery(t *testing.T) {
	f := start(t)
	id := f.proposeRecovery("alice")
	f.Sign("held", "recovery", id)
	gatetest.WantError(t, f.refuse("alice", id), "not_permitted")
	check(t, f.refuse("dave", id))
	f.Await("refused", "alice", id)
	f.Verify("alice")
}

func TestReplacedRecoveryKeyRecoversNobody(t *testing.T) {
	f := start(t)
	id := f.proposeRecovery("alice")
	f.Sign("held", "recovery", id)
	f.revoke("denied not_permitted replaced", "erin", "recovery")
	f.widen("governance: { signers: admins", f.Keys.Fill("governance: { recovery_key: {{key spare-recovery}}, signers: admins"))
	f.Advance(73 * time.Hour)
	f.Await("denied", "alice", id)
	f.Verify("alice")
}

func TestRecoveryKeyDoesNothingElse(t *testing.T) {
	f := start(t)
	key := f.As("recovery")
	for _, tool := range []string{"pay", "gate.freeze", "gate.unfreeze", "gate.apply", "gate.settle", "gate.enrol_key", "gate.revoke_key", "gate.list_add.payees"} {
		f.call("denied not_permitted", "recovery", tool, `{}`)
	}
	f.call("denied not_permitted", "erin", "gate.recover", f.Keys.Fill(`{"person":"bob","ssh":{{sk new}}}`))
	_, err := key.StartTask(t.Context(), client.TaskRequest{Role: "payables"})
	gatetest.WantError(t, err, "not_permitted")
	_, err = key.Config(t.Context())
	gatetest.WantError(t, err, "not_permitted")
	_, err = key.Export(t.Context(), t.TempDir())
	gatetest.WantError(t, err, "not_permitted")

	payment, orphan := f.pay("held", northwind, "1.00", "1"), f.Agent("payables").Expect("held", "add_payee", payee(stranger, "Fabrikam")).ID
	if details, _ := key.Details(t.Context(), []string{payment}); len(details) > 0 {
		t.Errorf("the recovery key reads %+v", details)
	}
	f.widen("  add_payee:     { use: gate.list_add, with: { list: payees } }\n", "", "add_payee, ", "")
	for _, id := range []string{payment, orphan} {
		for _, decision := range []signature.Decision{signature.Approve, signature.Refuse} {
			statement := f.Statement("(recovery key)", id)
			statement.Decision = decision
			_, err = key.Submit(t.Context(), f.Signature("recovery", statement, id))
			gatetest.WantError(t, err, "not_permitted")
		}
	}
	f.Verify("erin")
}

func TestRecoveryThatWouldExpireFirstIsNotSigned(t *testing.T) {
	f := start(t)
	id := f.proposeRecovery("alice")
	f.Advance(8 * 24 * time.Hour)
	f.cannotSign("wrong_state propose it again", "recovery", id)
	check(t, f.refuse("recovery", id))
	f.Sign("held", "recovery", f.proposeRecovery("alice"))
}
