package governance_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestOwnerOrGovernorRevokesAtOnceEvenWhenFrozen(t *testing.T) {
	f := start(t)
	f.call("succeeded", "dave", "gate.freeze", `{}`)
	f.revoke("denied not_permitted", "bob", "alice")
	f.revoke("denied not_permitted", "nightly", "nightly")
	f.revoke("succeeded", "bob", "bob")
	f.revoke("succeeded", "erin", "dave")
	f.Restart()
	for _, key := range []string{"bob", "dave"} {
		_, err := f.As(key).Tools(t.Context())
		gatetest.WantError(t, err, "unauthenticated")
	}
	f.Verify("erin")
}

func TestRevocationVoidsEarlierSignaturesForGood(t *testing.T) {
	f := start(t)
	id := f.pay("held", northwind, "12000.00", "1")
	f.Sign("held", "alice", id)
	f.revoke("succeeded", "alice-spare", "alice")
	f.Sign("held", "bob", id)
	f.tighten("ttl: 1h", "ttl: 50m") // the configuration still lists the key
	_, err := f.As("alice").Tools(t.Context())
	gatetest.WantError(t, err, "unauthenticated")
	f.Sign("submitted", "alice-spare", id)
	f.Verify("erin")
}

func TestRevokingAPasskeyEndsItsSession(t *testing.T) {
	f := start(t)
	token, err := f.SessionToken(f.Enrol("dave", f.passkey(), "erin"))
	check(t, err)
	session, err := f.Core().Session(t.Context(), token)
	check(t, err)
	f.call("succeeded", "dave", "gate.revoke_key", `{"key":"`+session.Key+`"}`)
	_, err = f.Core().Session(t.Context(), token)
	wantReason(t, err, action.Unauthenticated)
}

func TestKeyFileThatDoesNotCountRevokesOnlyItsOwnersKeys(t *testing.T) {
	f := start(t, "[{{sk erin}}]", "[{{sk erin}}, {{key erin-file}}]")
	f.revoke("denied not_permitted", "erin-file", "recovery")
	f.revoke("denied not_permitted", "erin-file", "alice")
	f.revoke("succeeded", "erin-file", "erin")
	f.Verify("alice")
}
