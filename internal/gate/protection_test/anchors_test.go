package protection_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestADatabaseBehindOrBesideItsAnchorIsRefused(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	rollBack := snapshot(t, g)
	g.Agent("payables") // nothing pressing, so it is the stop that anchors it
	rollBack()
	wantRefused(t, g, "data.anchor", "rolled back", "countersign restore")

	g.Options.Anchor = g.Path("elsewhere")
	wantRefused(t, g, "served before", "--anchor")
	check(t, os.CopyFS(g.Options.Anchor, os.DirFS(g.Path("data.anchor"))))
	forget(t, g)
	g.Options.Anchor = ""
	g.Restart()
	hold(g, "A1")
	g.Stop()
	g.Options.Anchor = g.Path("elsewhere")
	wantRefused(t, g, "forked", "countersign restore")
}

func TestAFolderThatCannotBeWrittenIsExplained(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Stop()
	g.Options.Anchor = g.Path("gate.yaml")
	wantRefused(t, g, "gate.yaml", "let this user read and write it")
}

func TestCheckpointsFollowWhatMatters(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	files := func() int { return checkpoints(t, g) }
	awaitProtected(t, g)
	before, agent := files(), g.Agent("payables")
	for range 20 {
		agent.Expect("succeeded", "list_invoices", `{}`)
	}
	g.Advance(6 * time.Minute)
	awaitProtected(t, g)
	if made := files() - before; made > 2 {
		t.Fatalf("reads made %d files", made)
	}
	before = files()
	g.Advance(7 * time.Hour)
	eventually(t, "a quiet gate wrote a checkpoint", func() bool { return files() > before })

	g.Sign("submitted", "alice", hold(g, "A1"))
	dispatched := g.Core().View().Size - 1
	eventually(t, "the dispatch was anchored", func() bool { return g.Core().Protection().Protected >= dispatched })
}

func TestSignedActionsWaitUntilAConfiguredKeeperHasAnswered(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t, "roles:", "audit: { anchors: { share: { type: folder, dir: share } } }\nroles:")
	id := hold(g, "A1")
	approve(t, g, id)
	g.Agent("payables").Expect("succeeded", "list_invoices", `{}`)
	g.Restart()
	g.WantPaid()
	check(t, os.Mkdir(g.Path("share"), 0o700))
	g.Await("submitted", "alice", id)
}

func TestAClockThatWasFarAheadDoesNotSlowCheckpoints(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Restart() // so that the only checkpoints to come are those for the steps
	for _, step := range []time.Duration{1000 * time.Hour, -1000 * time.Hour} {
		before := checkpoints(t, g)
		g.Advance(step)
		eventually(t, "the step brought a checkpoint", func() bool { return checkpoints(t, g) > before })
	}
	g.Sign("submitted", "alice", hold(g, "A1"))
	dispatched := g.Core().View().Size - 1
	eventually(t, "the dispatch was anchored", func() bool { return g.Core().Protection().Protected >= dispatched })
}

func checkpoints(t *testing.T, g *gatetest.Gate) int {
	names, err := filepath.Glob(g.Path("data.anchor", strings.Repeat("*/", 4), "*.checkpoint"))
	check(t, err)
	return len(names)
}
