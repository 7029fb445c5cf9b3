package protection_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// startWithShare starts a gate with an anchor that can be taken away and brought back.
func startWithShare(t *testing.T) (g *gatetest.Gate, unmount, mount func()) {
	t.Parallel()
	g = gatetest.StartPayables(t, "roles:", "audit: { anchors: { share: { type: folder, dir: share } } }\nroles:")
	g.Stop()
	check(t, os.Mkdir(g.Path("share"), 0o700))
	g.Restart()
	return g, func() { check(t, os.Rename(g.Path("share"), g.Path("away"))) }, func() { check(t, os.Rename(g.Path("away"), g.Path("share"))) }
}

func TestAnAnchorThatMissedARotationIsToldAfterARestart(t *testing.T) {
	g, unmount, mount := startWithShare(t)
	rotation, err := g.As("alice").RotateKeys(t.Context())
	check(t, err)
	rollBack := snapshot(t, g)
	g.Stop()
	unmount()
	g.Restart()
	g.Sign("succeeded", "alice", rotation.ID)
	g.Stop()
	mount()
	g.Restart()
	eventually(t, "the old seed was destroyed", func() bool {
		k, err := datadir.ReadKeys(g.Path("data"))
		return err == nil && len(k.Later) == 0
	})
	rollBack()
	forget(t, g)
	wantRefused(t, g, "gone on elsewhere")
}

func TestAnAnchorThatAnswersLateTellsOfASuccessorBeforeAnythingIsPaid(t *testing.T) {
	g, unmount, mount := startWithShare(t)
	id := hold(g, "A1")
	g.Stop()
	_, err := app.Backup(t.Context(), g.Options, g.Path("backup"), false)
	check(t, err)
	far := g.Options
	far.Data, far.Database, far.Anchor = g.Path("far"), "", t.TempDir()
	_, err = app.Restore(t.Context(), far, app.Restoring{From: g.Path("backup")})
	check(t, err)

	unmount()
	g.Restart()
	approve(t, g, id)
	mount()
	eventually(t, "the gate stopped acting", func() bool {
		g.WantPaid()
		return g.Core().Ready(t.Context()) != nil
	})
	g.Stop()
	g.WantPaid()
}

// A restore that another user ran leaves a note that the gate's user cannot read.
func TestAGateThatCannotReadItsSequelsDoesNotStart(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	home := g.Path("data.anchor", anchor.Home(g.Core().View().Identity))
	g.Stop()
	check(t, os.WriteFile(filepath.Join(home, "sequels"), nil, 0o600))
	wantRefused(t, g, "sequels", "let this user read and write it")
}
