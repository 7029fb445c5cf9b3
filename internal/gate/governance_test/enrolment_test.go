package governance_test

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

func (f *firm) useLink(link string, p *gatetest.Passkey) (gate.Invitation, error) {
	return f.Core().Enrol(f.t.Context(), link, "phone", p.Register(gate.Invitation{}.Challenge(link)))
}

func TestStolenLinkYieldsNoKeyThatCounts(t *testing.T) {
	f := start(t)
	link, thief := f.Invite("erin", "bob"), f.passkey()
	enrolment := f.Propose(link, thief)
	_, err := f.SessionToken(thief)
	wantReason(t, err, action.Unauthenticated)

	// Even beside a session of the person's own, the proposed key signs nothing.
	own := f.Enrol("bob", f.passkey(), "erin", "alice")
	signing, draft := f.draft(own, enrolment)
	signing.Passkey = thief.Assert(draft.Challenge)
	_, err = f.Core().SignWithPasskey(t.Context(), draft.Ticket, signing)
	wantReason(t, err, action.BadSignature)

	f.Restart()
	_, err = f.useLink(link, f.passkey())
	wantReason(t, err, action.Unauthenticated)
	check(t, f.refuse("erin", enrolment))
	_, err = f.SessionToken(thief)
	wantReason(t, err, action.Unauthenticated)
	f.Verify("erin")
}

func TestLinkExpires(t *testing.T) {
	f := start(t)
	link := f.Invite("bob", "bob")
	f.Advance(identity.InvitationLifetime + time.Minute)
	_, err := f.useLink(link, f.passkey())
	wantReason(t, err, action.Unauthenticated)
}

func TestRaceForALinkHasOneWinnerWhomTheLinkThenNames(t *testing.T) {
	f := start(t)
	link := f.Invite("erin", "dave")
	winners := make(chan gate.Invitation, 16)
	var racers sync.WaitGroup
	for range cap(winners) {
		racers.Go(func() {
			if won, err := f.useLink(link, f.passkey()); err == nil {
				winners <- won
			}
		})
	}
	if racers.Wait(); len(winners) != 1 {
		t.Fatalf("%d keys were proposed with one link", len(winners))
	}
	shown, err := f.Core().Invitation(t.Context(), link)
	if won := <-winners; err != nil || shown != won {
		t.Fatalf("the link shows %+v (%v); want %+v", shown, err, won)
	}
	f.Verify("erin")
}

func TestOnlyGovernanceInvitesOthers(t *testing.T) {
	f := start(t)
	for _, c := range []*client.Client{f.As("bob"), f.As("nightly"), f.Agent("payables").Client} {
		_, err := c.Invite(t.Context(), "alice")
		gatetest.WantError(t, err, "not_permitted")
	}
}

func TestTokensDoNotPassForEachOther(t *testing.T) {
	f := start(t)
	console, err := f.SessionToken(f.Enrol("dave", f.passkey(), "erin"))
	check(t, err)
	person, err := f.As("erin").Session(t.Context())
	check(t, err)
	for _, token := range []struct{ kind, value string }{
		{"console", console}, {"link", f.Invite("erin", "dave")}, {"api", person.Token}, {"api", f.Agent("payables").Grant.Token},
	} {
		c, err := client.WithToken(f.URL, token.value)
		check(t, err)
		answers := map[string]error{}
		_, answers["api"] = c.Tools(t.Context())
		_, answers["console"] = f.Core().Session(t.Context(), token.value)
		_, answers["link"] = f.Core().Invitation(t.Context(), token.value)
		for door, err := range answers {
			if (err == nil) != (door == token.kind) {
				t.Errorf("a token for %s, at the door for %s: %v", token.kind, door, err)
			}
		}
	}
}

func TestFoundingPasskeyCountsFromTheFirstEntry(t *testing.T) {
	f := start(t)
	founder := f.passkey()
	public, err := founder.Register([]byte("founding challenge")).Verify(f.Origin, []byte("founding challenge"))
	check(t, err)
	f.Stop()
	check(t, os.RemoveAll(f.Options.Data))
	f.Options.Database, f.Options.Founding.Passkeys = gatetest.Database(t), []op.Key{{Person: "erin", Passkey: public}}
	c, err := app.ReadConfig(f.Path("gate.yaml"))
	check(t, err)
	f.LogKey, err = app.Init(t.Context(), c, f.Options)
	check(t, err)
	f.Restart()

	f.touch(action.Succeeded, founder, signature.Approve, f.Agent("payables").Expect("held", "add_payee", payee(stranger, "Fabrikam")).ID)
	f.Verify("erin")
}
