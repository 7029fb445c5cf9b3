package events_test

import (
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// loseATask restores the gate from a backup that lacks one entry. It returns the cursors from before and after that entry.
func loseATask(t *testing.T, g *gatetest.Gate) (kept, lost string) {
	t.Helper()
	kept = read(t, g.As("dave"), client.EventQuery{}).Cursor
	backup := filepath.Join(t.TempDir(), "backup")
	_, err := app.Backup(t.Context(), g.Options, backup, false)
	gatetest.Check(t, err)
	_, _ = g.As("nightly").StartTask(t.Context(), client.TaskRequest{Role: "payables"}) // an entry even if a freeze rejects it
	lost = read(t, g.As("dave"), client.EventQuery{}).Cursor
	g.Stop()
	g.Options.Data, g.Options.Database = filepath.Join(t.TempDir(), "data"), gatetest.Database(t)
	t.Cleanup(g.Stop) // before that database goes
	_, err = app.Restore(t.Context(), g.Options, app.Restoring{From: backup})
	gatetest.Check(t, err)
	g.Restart()
	return kept, lost
}

func TestACursorGoesOnIntoSuccessors(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	first := g.Core().View().Size
	kept, lost := loseATask(t, g)
	second := g.Core().View().Size
	_, lostLater := loseATask(t, g)
	for _, c := range []struct {
		cursor     string
		from, lost int64
	}{{kept, first, 0}, {lost, first, 1}, {lostLater, second, 1}} {
		page := read(t, g.As("dave"), client.EventQuery{Cursor: c.cursor})
		if e := page.Events[0]; e.Kind != "restored" || e.Index != c.from || e.Log == e.Gate || page.Lost != c.lost {
			t.Errorf("want the restore at %d and %d lost; got %+v", c.from, c.lost, page)
		}
	}
}
