//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestConsoleFoundingInvitationAndRevocation(t *testing.T) {
	t.Parallel()
	f := planFirm(t, "alice")
	term := f.terminal(f.initArgs()...)
	offer := func(p *phone, answer string) string {
		t.Helper()
		shown := p.enrol(term.expect(`alice: (http\S+)\n`))
		if asked := term.expect(`Does alice see the fingerprint (.+)\? \[y/N\]`); asked != shown {
			t.Fatalf("the terminal asks about %s, and the page shows %s", asked, shown)
		}
		term.press(answer + "\n")
		return shown
	}
	other, alice := newPhone(t, deviceBound), newPhone(t, deviceBound)
	offer(other, "n")
	other.see("[data-step=refused]")
	sealed := offer(alice, "y")
	f.write("log.key", term.expect(`log key:\n\s+(\S+)\n`))
	term.wantSuccess()
	f.serve()
	other.cannotSignIn(f.origin)
	alice.see("[data-step=closed], [data-step=enrolled]") // which one depends on when the page last asked
	alice.signIn(f.origin, "alice")

	bob := newPhone(t, synced)
	fingerprint := bob.enrol(alice.invite(f.origin, "bob"))
	alice.review(f.origin)
	alice.see("#fingerprint", fingerprint)
	alice.sign("succeeded")
	bob.tap("#sign-in")
	bob.wantSignedIn("bob")

	alice.tap(`nav a[href="/people"]`)
	alice.see("#person-alice", sealed, "bound to one device")
	alice.wantCount("#person-alice [data-key]", 1)
	alice.see("#person-bob", fingerprint, "Work phone", "synced")
	alice.tap("#person-bob [data-revoke]")
	alice.tap("#confirm")
	alice.see("#lead[data-state=succeeded]")
	bob.see("h1", "Sign in") // his open page finds out by itself
	bob.cannotSignIn(f.origin)
	f.wantVerified(1)
}

func TestConsoleStolenLinkYieldsNoKey(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	alice, thief, bob := f.phoneOf("alice", deviceBound), newPhone(t, deviceBound), newPhone(t, deviceBound)
	link := alice.invite(f.origin, "bob")
	stolen := thief.enrol(link)
	thief.cannotSignIn(f.origin)

	bob.open(link)
	bob.see("[data-step=used]", "If that was not you")
	bob.wantCount("#fingerprint:empty", 1)
	alice.review(f.origin)
	alice.see("#fingerprint", stolen)
	alice.refuse("#refuse", "Bob did not make it")
	thief.cannotSignIn(f.origin)
	members := decode[[]client.Member](t, f.run(f.as("ivan", "people", "list", "--json")))
	keys := map[string]int{}
	for _, m := range members {
		keys[m.Name] = len(m.Keys)
	}
	if keys["alice"] != 1 || keys["bob"] != 0 {
		t.Errorf("people hold these numbers of keys: %v", keys)
	}
	f.wantVerified(3)
}

func TestConsoleRecoveryIsAnnouncedAndVetoed(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	bob, replacement := f.phoneOf("bob", deviceBound), newPhone(t, deviceBound)
	fingerprint := replacement.enrol(f.run(f.as("recovery", "people", "recover", "alice")))
	replacement.see("[data-step=waiting]", "72 hours")
	id := f.pending("recovery").ID
	wantText(t, f.run(f.as("recovery", "show", id)), fingerprint)
	f.sign("held", "recovery", id)

	bob.see("[data-recovery]", "replacing the keys of alice")
	bob.tap("[data-recovery] a")
	bob.see("#countdown", "Ask alice")
	bob.see("#fingerprint", fingerprint)
	bob.refuse("#veto", "Alice has lost nothing")
	bob.wantCount("[data-recovery]", 0)
	replacement.see("[data-step=refused]")
	replacement.cannotSignIn(f.origin)
	f.wantVerified(4)
}

// The binary's clock cannot be moved, so this gate runs in the test's own process.
func TestConsoleRecoveryTakesEffectAfter72Hours(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	replacement := newPhone(t, deviceBound)
	link := g.Origin + "/enrol#" + g.Invite("recovery", "bob")
	replacement.enrol(link)
	held, err := g.As("erin").Actions(t.Context(), client.Filter{States: []string{client.Held}})
	if err != nil || len(held) != 1 {
		t.Fatalf("%d actions wait (%v); want 1", len(held), err)
	}
	g.Sign("held", "recovery", held[0].ID)
	g.Advance(71 * time.Hour)
	replacement.cannotSignIn(g.Origin)

	g.Advance(61 * time.Minute)
	g.Await("succeeded", "erin", held[0].ID)
	replacement.signIn(g.Origin, "bob")
	replacement.open(g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "1")).URL)
	replacement.sign("submitted")
	g.WantPaid(gatetest.Northwind + " 10.00")
	_, err = g.As("bob").Tools(t.Context())
	gatetest.WantError(t, err, "unauthenticated")
	g.Verify("erin")
}
