package verify_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestOlderCheckpointProtectsItsPartOfTheLog(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	old, agent := exportOf(t, g), g.Agent("payables")
	g.Sign("submitted", "alice", agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A1")).ID)
	agent.Expect("denied", "pay", `{}`)
	now := exportOf(t, g)

	report, err := now.report(old.checkpoint)
	check(t, err)
	states := map[action.State]int{action.Succeeded: 2, action.Submitted: 1, action.Denied: 1}
	if report.Protected != int64(len(old.lines())) || report.Entries != int64(len(now.lines())) || report.Signatures != 3 || !maps.Equal(report.Actions, states) {
		t.Errorf("the report is %+v", report)
	}
}

func TestRollbackAndForkFailAgainstAKeptCheckpoint(t *testing.T) {
	t.Parallel()
	g := gatetest.Start(t, gatetest.Payables)
	var seal []byte
	check(t, g.DB().QueryRow(`SELECT seal FROM seal`).Scan(&seal))
	g.Agent("reader")
	kept := exportOf(t, g).checkpoint

	// As a restore from a backup would.
	g.Stop()
	_, err := g.DB().Exec(`DELETE FROM entries WHERE idx > 0; DELETE FROM tasks`)
	check(t, err)
	_, err = g.DB().Exec(`UPDATE seal SET seal = $1`, seal)
	check(t, err)
	// Its administrator can empty the gate's own anchor too.
	homes, err := filepath.Glob(g.Path("data.anchor", "*"))
	check(t, errors.Join(err, os.RemoveAll(homes[0])))
	g.Restart()
	wantError(t, exportOf(t, g).verify(kept), "rolled back")
	for range 2 {
		g.Agent("payables")
		wantError(t, exportOf(t, g).verify(kept), "rewritten")
	}
}

func TestAnotherGatesExportFails(t *testing.T) {
	t.Parallel()
	own, other := exportOf(t, gatetest.Start(t, gatetest.Payables)), exportOf(t, gatetest.Start(t, gatetest.Payables))
	wantError(t, own.verify(other.checkpoint), "your checkpoint")
	wantError(t, own.verify(nil), "your checkpoint")
	other.key = own.key
	wantError(t, other.verify(own.checkpoint), "the export's checkpoint")
}
