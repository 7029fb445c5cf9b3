package identity_test

import (
	"crypto/ed25519"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/identity"
)

// No text speaks for anyone but whom the gate issued it to, and for nothing but what it was issued for.
func FuzzVerify(f *testing.F) {
	invited := entry.Caller{Name: "bob", Invitation: action.ID{2}}
	i, err := identity.NewIssuer("test.example/gate", action.Hash{1}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), memory{})
	check(f, err)
	token, _, issuing := i.Issue(agent, now, now.Add(time.Minute))
	session, _, signingIn := i.Session(person, now, now)
	link, inviting := i.Invitation(invited.Name, invited.Invitation, now)
	check(f, errors.Join(issuing, signingIn, inviting))
	for _, seed := range []string{token, session, link, token[:strings.LastIndex(token, ".")+1], "9999999999.a.b", ".."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if caller, err := i.Verify(text, now); err == nil && caller != agent || err != nil && text == token {
			t.Fatalf("as a token %q gives %+v, %v", text, caller, err)
		}
		if caller, _, err := i.VerifySession(text, now); err == nil && caller != person || err != nil && text == session {
			t.Fatalf("as a session %q gives %+v, %v", text, caller, err)
		}
		if caller, err := i.VerifyInvitation(text, now); err == nil && caller != invited || err != nil && text == link {
			t.Fatalf("as a link %q gives %+v, %v", text, caller, err)
		}
		if i.CheckTicket(text, []byte("statement"), now) == nil {
			t.Fatalf("%q passes for a ticket", text)
		}
	})
}
