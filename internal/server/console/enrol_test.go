package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/console"
)

func TestAKeyCountsOnceGovernanceHasSignedIt(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, dave := signedIn(t, g, "alice"), newBrowser(t, g.Origin)
	_, token, _ := strings.Cut(alice.submit("/people/invite", "person", "dave").find(secret), "#")
	if found := dave.lookUp(token).reply(); found.Person != "dave" || found.Step != "create" {
		t.Fatalf("the link stands for %+v", found)
	}
	made := dave.enrol(token, "Phone").reply()
	if made.Step != "waiting" || made.Fingerprint == "" {
		t.Fatalf("enrolling gave %+v", made)
	}
	dave.signIn().status(http.StatusUnauthorized)

	id := alice.page("/").find(`id="action-(\w+)"`)
	alice.page("/actions/"+id).says(made.Fingerprint, "Compare this with what the person sees on their screen")
	alice.sign(id)
	dave.lookUp(token).has(`"step":"enrolled"`)
	dave.signIn().status(http.StatusOK)
	dave.page("/people").says("Phone", made.Fingerprint)
	dave.submit("/people/invite", "person", "bob").status(http.StatusForbidden).says("only a governance signer")

	dave.page("/people/revoke?key=" + made.Fingerprint).says("you will be signed out")
	dave.submit("/people/revoke?key=" + made.Fingerprint).action()
	dave.get("/").status(http.StatusSeeOther)
}

func TestALinksOwnerIsNeverShownAThiefsFingerprint(t *testing.T) {
	g := gatetest.StartPayables(t)
	token := g.Invite("alice", "dave")
	thief, dave := newBrowser(t, g.Origin), newBrowser(t, g.Origin)
	stolen := thief.enrol(token, "").reply().Fingerprint
	dave.lookUp(token).status(http.StatusOK).has(`"step":"waiting"`).lacks(stolen)
	dave.enrol(token, "").has("reason").lacks(stolen)
	thief.signIn().status(http.StatusUnauthorized)
}

func TestALinkExpires(t *testing.T) {
	g := gatetest.StartPayables(t)
	token, dave := g.Invite("alice", "dave"), newBrowser(t, g.Origin)
	late := enrolling{token, "", dave.key.Register(dave.lookUp(token).reply().Challenge)}
	g.Advance(73 * time.Hour)
	dave.post("/enrol", late).status(http.StatusUnauthorized).has("expired")
	dave.lookUp("").status(http.StatusUnauthorized)
}

func TestARecoveryIsAnnouncedAndCanBeVetoed(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	id := g.Propose(g.Invite("recovery", "bob"), gatetest.NewPasskey(g.Origin))
	alice.page("/limits").lacks("data-recovery")
	g.Sign("held", "recovery", id)
	for _, path := range everyPage {
		alice.page(path).says("The recovery key is replacing the keys of bob")
	}
	alice.page("/actions/"+id).has(`id="veto"`, "data-until").lacks(`id="sign"`)
	alice.post("/signatures", alice.touch("refuse", id)).status(http.StatusOK)
	g.Await("refused", "alice", id)
	alice.page("/").lacks("data-recovery")
}

func TestFounding(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	origin := "http://" + strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	compiled, err := config.Parse([]byte("{name: new, url: '"+origin+"', people: {controller: {}}, governance: {signers: controller}}"), "", app.Kinds)
	gatetest.Check(t, err)
	ceremony := app.NewCeremony(compiled)
	server.Config.Handler = console.Founding(ceremony)
	server.Start()
	defer server.Close()

	_, token, _ := strings.Cut(ceremony.Invite("controller"), "#")
	founder := newBrowser(t, origin)
	founder.page(founder.page("/enrol").says("setting up the gate").find(`src="([^"]+)"`))
	founder.get("/people").status(http.StatusServiceUnavailable).says("still being set up")
	founder.send(http.MethodPost, "/enrol", encode(t, enrolling{Token: token}), "Origin", server.URL).status(http.StatusForbidden)

	made := founder.enrol(token, "Phone").reply()
	key := <-ceremony.Proposed
	if made.Fingerprint != key.Passkey.Fingerprint() {
		t.Errorf("the page shows %s, and init %s", made.Fingerprint, key.Passkey.Fingerprint())
	}
	ceremony.Decide(key, action.Succeeded)
	founder.lookUp(token).has(`"step":"enrolled"`)
}
