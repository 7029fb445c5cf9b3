package console_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAChangeShowsTheCallsThatItWouldLetThrough(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	denied := g.Agent("reader").Expect("denied", "find_payee", `{"name":"<b>north</b>"}`)
	wider := strings.Replace(string(g.Core().View().Config.Stored), `"tools":["list_invoices"]`, `"tools":["list_invoices","find_payee"]`, 1)
	change, err := g.As("erin").Call(t.Context(), "gate.apply", []byte(encode(t, builtin.ApplyArgs{Config: wider})))
	gatetest.Check(t, err)
	alice := signedIn(t, g, "alice")
	alice.page("/actions/" + change.ID).has(`id="replay"`)

	_, err = g.As("erin").Replay(t.Context(), client.ReplayRequest{Action: change.ID}) // waits for the page's own
	gatetest.Check(t, err)
	alice.page("/actions/"+change.ID).has(`href="/actions/`+denied.ID).lacks("<b>north", "aria-busy", "-replaying").
		says("Of 1 recorded call, 1 would get a laxer verdict", "1 call to find_payee, now denied (not_permitted), would be allowed, with no signature")
	alice.page("/actions/" + denied.ID).lacks(`id="replay"`)
}
