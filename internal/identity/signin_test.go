package identity_test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

func TestSignIn(t *testing.T) {
	const host = "gate.example"
	i, keys := issuer(t, 1, 1), new(gatetest.Keys)
	fingerprint := ssh.FingerprintSHA256(keys.Signer("alice").PublicKey())
	roster := config.Roster{fingerprint: {Name: "alice", Person: true}}
	type attempt struct{ key, namespace, host, challenge string }
	try := func(a attempt) error {
		proof, err := client.SignerKey(keys.Signer(a.key)).Sign(t.Context(), a.namespace, signature.SignInMessage(a.host, a.challenge))
		check(t, err)
		caller, err := i.SignIn(roster, host, a.challenge, proof, nil, now)
		if err == nil && (caller.Name != "alice" || caller.Key != fingerprint || caller.IsAgent()) {
			t.Errorf("alice signed in as %+v", caller)
		}
		return err
	}
	good, stale := attempt{"alice", signature.SignInNamespace, host, i.Challenge(now)}, i.Challenge(now.Add(-time.Hour))
	for name, spoil := range map[string]func(*attempt){
		"a stranger's key":              func(a *attempt) { a.key = "mallory" },
		"an approval":                   func(a *attempt) { a.namespace = signature.StatementNamespace },
		"an answer to another host":     func(a *attempt) { a.host = "other.example" },
		"an old challenge":              func(a *attempt) { a.challenge = stale },
		"an old challenge made younger": func(a *attempt) { a.challenge = "9" + stale },
		"another gate's challenge":      func(a *attempt) { a.challenge = issuer(t, 2, 2).Challenge(now) },
		"no challenge":                  func(a *attempt) { a.challenge = "" },
	} {
		a := good
		if spoil(&a); try(a) == nil {
			t.Errorf("%s signs in", name)
		}
	}
	// None of those has spent the challenge, and this does.
	check(t, try(good))
	if err := try(good); err == nil || !strings.Contains(err.Error(), "has been used") {
		t.Errorf("a replay gets %v", err)
	}
}
