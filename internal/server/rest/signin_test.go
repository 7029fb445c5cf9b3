package rest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

func (f *fixture) host() string { return strings.TrimPrefix(f.URL, "http://") }

func (f *fixture) challenge(t *testing.T) string {
	t.Helper()
	return into[client.Challenge](t, f.send(t, "", "GET /v1/challenge", "")).Challenge
}

func (f *fixture) signIn(t *testing.T, key, host, challenge string) string {
	t.Helper()
	return f.signInFor(t, signature.SignInNamespace, key, host, challenge)
}

// signInFor spells the message out, since the document promises this form to other clients.
func (f *fixture) signInFor(t *testing.T, namespace, key, host, challenge string) string {
	t.Helper()
	proof, err := client.SignerKey(f.Keys.Signer(key)).Sign(t.Context(), namespace, []byte(host+"\n"+challenge+"\n"))
	gatetest.Check(t, err)
	return encode(t, client.SignIn{Challenge: challenge, Signature: proof})
}

func TestChallengeIsAnsweredOnce(t *testing.T) {
	t.Parallel()
	f := start(t)
	challenge := f.challenge(t)
	proof := f.signIn(t, "alice", f.host(), challenge)
	session := into[client.Session](t, f.send(t, "", "POST /v1/sessions", proof).want(t, 201, ""))
	if session.Name != "alice" {
		t.Errorf("signed in as %q", session.Name)
	}
	f.send(t, session.Token, "GET /v1/actions", "").want(t, 200, "")

	f.send(t, "", "POST /v1/sessions", proof).want(t, 401, "unauthenticated has been used")
	f.send(t, "", "POST /v1/sessions", f.signIn(t, "bob", f.host(), challenge)).want(t, 401, "unauthenticated has been used")
	f.Restart()
	f.send(t, "", "POST /v1/sessions", proof).want(t, 401, "unauthenticated")
}

func TestSignInIsRefused(t *testing.T) {
	t.Parallel()
	f := start(t)
	stale := f.challenge(t)
	f.Advance(3 * time.Minute)
	fresh := f.challenge(t)
	for name, proof := range map[string]string{
		"made for another host": f.signIn(t, "alice", "other.example", fresh),
		"made for another port": f.signIn(t, "alice", "127.0.0.1:1", fresh),
		"made as an approval":   f.signInFor(t, signature.StatementNamespace, "alice", f.host(), fresh),
		"unknown key":           f.signIn(t, "mallory", f.host(), fresh),
		"stale challenge":       f.signIn(t, "alice", f.host(), stale),
		"prolonged challenge":   f.signIn(t, "alice", f.host(), "9"+stale),
		"no signature":          encode(t, client.SignIn{Challenge: fresh}),
	} {
		t.Run(name, func(t *testing.T) { f.send(t, "", "POST /v1/sessions", proof).want(t, 401, "unauthenticated") })
	}
	// None of that has spent the challenge, or a stranger could lock people out.
	f.send(t, "", "POST /v1/sessions", f.signIn(t, "alice", f.host(), fresh)).want(t, 201, "")
}

func TestAnswerToAnotherHostCannotBePassedOn(t *testing.T) {
	t.Parallel()
	f := start(t)
	proof := f.signIn(t, "alice", "other.example", f.challenge(t))
	f.send(t, "", "POST /v1/sessions", proof, host("other.example")).want(t, 403, "not_permitted Host")
}

// A program on another local port could ask for a sign-in, and pass it on with its own Host.
func TestAnswerToAnotherLoopbackPortCannotBePassedOn(t *testing.T) {
	t.Parallel()
	f := &fixture{Gate: gatetest.StartPayables(t, "{{url}}", "http://localhost:2")}
	signInAt := func(address string) *answer {
		return f.send(t, "", "POST /v1/sessions", f.signIn(t, "alice", address, f.challenge(t)), host(address))
	}
	for _, other := range []string{"127.0.0.1:1", "localhost:1", "LOCALHOST:1", "[::1]:1", "localhost", "localhost:22", "127.0.0.1:2"} {
		signInAt(other).want(t, 401, "unauthenticated the port that it listens on")
	}
	for _, own := range []string{f.host(), strings.TrimPrefix(f.Origin, "http://"), "localhost:2"} {
		signInAt(own).want(t, 201, "")
	}
}
