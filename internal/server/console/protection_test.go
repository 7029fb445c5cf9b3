package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAFailingAnchorIsSaidOnEveryPage(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	alice.page("/log").has("data-keeper").says("has the first").lacks(`id="unprotected"`)

	blocked := filepath.Join(t.TempDir(), "file")
	gatetest.Check(t, os.WriteFile(blocked, nil, 0o600))
	g = gatetest.StartPayables(t, "lists:", "audit: { anchors: { share: { type: folder, dir: '"+filepath.Join(blocked, "share")+"' } } }\nlists:")
	alice = signedIn(t, g, "alice")
	alice.await("/log", "Failing folder").says("share")
	for _, path := range everyPage {
		alice.page(path).says("1 witness or anchor is failing")
	}
}

func TestARestoredGateSaysSoUntilItIsSignedBack(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	held := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A")).ID
	backup := filepath.Join(t.TempDir(), "backup")
	_, err := app.Backup(t.Context(), g.Options, backup, false)
	gatetest.Check(t, err)
	alice.sign(held)
	g.Stop()
	g.Options.Anchor = g.Options.Data + ".anchor"
	g.Options.Data, g.Options.Database = filepath.Join(t.TempDir(), "data"), gatetest.Database(t)
	t.Cleanup(g.Stop) // before that database goes
	_, err = app.Restore(t.Context(), g.Options, app.Restoring{From: backup})
	gatetest.Check(t, err)
	g.Restart()

	alice.signIn()
	for _, path := range append([]string{"/actions/" + held, "/actions/" + held + "/story"}, everyPage...) {
		alice.page(path).has(`id="restored"`)
	}
	alice.page("/freeze").says("it went on as the log test.example/gate/restored-")
	unfreeze := alice.submit("/unfreeze").action()
	if alice.sign(unfreeze); !g.Core().View().Freeze.IsZero() {
		g.Sign("succeeded", "erin", unfreeze)
	}
	alice.page("/").lacks(`id="restored"`, `id="frozen"`)
	alice.submit("/freeze").location()
	alice.page("/freeze").says("The gate is frozen").lacks(`id="restored"`)
}
