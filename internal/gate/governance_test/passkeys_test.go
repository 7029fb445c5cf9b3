package governance_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

const boundRule = largeRule + "\n" + `      - { when: 'amount > money("500.00 EUR")', then: sign, device_bound: true }`

// draft signs in with a passkey, and returns an approval that lacks only its assertion.
func (f *firm) draft(p *gatetest.Passkey, text string) (state.Signing, *gate.Draft) {
	f.t.Helper()
	token, err := f.SessionToken(p)
	check(f.t, err)
	session, err := f.Core().Session(f.t.Context(), token)
	check(f.t, err)
	id, err := action.ParseID(text)
	check(f.t, err)
	draft, err := f.Core().Draft(f.t.Context(), session.Principal, signature.Approve, []action.ID{id})
	check(f.t, err)
	return state.Signing{Caller: session.Caller, Statement: draft.Statement, Actions: []action.ID{id}}, draft
}

func (f *firm) synced(person string) *gatetest.Passkey {
	p := f.passkey()
	p.Synced = true
	return f.Enrol(person, p, "erin", "alice")
}

func TestPasskeyDecisionsVerifyOffline(t *testing.T) {
	f := start(t)
	carol := f.synced("carol")
	large := f.pay("held", northwind, "12000.00", "1")
	f.touch(action.Held, carol, signature.Approve, large)
	f.Restart()
	f.Sign("submitted", "bob", large)
	f.touch(action.Refused, carol, signature.Refuse, f.pay("held", contoso, "5.00", "2"))
	f.WantPaid(northwind + " 12000.00")
	f.Verify("erin")
}

func TestSpoiltAssertionsApproveNothing(t *testing.T) {
	f := start(t)
	carol, bob := f.Enrol("carol", f.passkey(), "erin", "alice"), f.Enrol("bob", f.passkey(), "erin", "alice")
	id := f.pay("held", northwind, "12000.00", "1")
	elsewhere, unverified := *carol, *carol
	elsewhere.Origin, unverified.Unverified = "http://localhost:1", true
	for name, assert := range map[string]func([]byte) *signature.Assertion{
		"wrong origin":     elsewhere.Assert,
		"not verified":     unverified.Assert,
		"another person's": bob.Assert,
		"a sign-in":        func([]byte) *signature.Assertion { return carol.Assert([]byte(f.Core().Challenge())) },
		"too late": func(challenge []byte) *signature.Assertion {
			f.Advance(6 * time.Minute)
			return carol.Assert(challenge)
		},
	} {
		t.Log(name)
		signing, draft := f.draft(carol, id)
		signing.Passkey = assert(draft.Challenge)
		_, err := f.Core().SignWithPasskey(t.Context(), draft.Ticket, signing)
		wantReason(t, err, action.BadSignature)
	}
	if signed := f.detail(id).Hold.SignedBy; len(signed) != 0 {
		t.Fatalf("signed by %v", signed)
	}
	f.Verify("erin")
}

func TestAssertionsWorkOnce(t *testing.T) {
	f := start(t)
	carol := f.synced("carol")
	signing, draft := f.draft(carol, f.pay("held", northwind, "12000.00", "1"))
	signing.Passkey = carol.Assert(draft.Challenge)
	_, err := f.Core().SignWithPasskey(t.Context(), draft.Ticket, signing)
	check(t, err)
	_, err = f.Core().SignWithPasskey(t.Context(), draft.Ticket, signing)
	wantReason(t, err, action.BadSignature)

	challenge := f.Core().Challenge()
	assertion := carol.Assert([]byte(challenge))
	_, err = f.Core().SignInWithPasskey(challenge, assertion, nil)
	check(t, err)
	for range 2 {
		_, err = f.Core().SignInWithPasskey(challenge, assertion, nil)
		wantReason(t, err, action.Unauthenticated)
		f.Restart()
	}
}

func TestTwoPasskeysOfOnePersonCountOnce(t *testing.T) {
	f := start(t)
	phone, laptop, securityKey := f.synced("carol"), f.synced("carol"), f.Enrol("carol", f.passkey(), "erin", "alice")
	id := f.pay("held", northwind, "12000.00", "1")
	f.touch(action.Held, phone, signature.Approve, id)
	_, err := f.Decide(laptop, signature.Approve, id)
	wantReason(t, err, action.Duplicate)
	f.touch(action.Held, securityKey, signature.Approve, id)
	f.WantPaid()
}

func TestDeviceBoundRuleRefusesKeysThatCanBeCopied(t *testing.T) {
	f := start(t, largeRule, boundRule)
	phone, securityKey := f.synced("carol"), f.Enrol("carol", f.passkey(), "erin", "alice")
	id := f.pay("held", northwind, "600.00", "1")
	_, err := f.Decide(phone, signature.Approve, id)
	wantReason(t, err, action.NotPermitted)
	f.cannotSign("not_permitted bound to one device", "bob", id)
	f.touch(action.Submitted, securityKey, signature.Approve, id)
	f.touch(action.Submitted, phone, signature.Approve, f.pay("held", northwind, "400.00", "2"))
	f.Verify("erin")
}

func TestDeviceBoundRuleAddedLaterBindsAndCanBeMet(t *testing.T) {
	f := start(t)
	phone := f.synced("alice")
	id := f.pay("held", northwind, "600.00", "1")
	f.tighten(largeRule, boundRule)
	f.touch(action.Held, phone, signature.Approve, id)
	f.Sign("submitted", "alice", id)
	f.Verify("erin")
}

func TestMovingTheGateWarnsThatPasskeysWillStopWorking(t *testing.T) {
	f := start(t)
	f.synced("carol")
	f.wantShown(f.propose("held", "erin", "{{url}}", "https://gate.example"), "every passkey")
}
