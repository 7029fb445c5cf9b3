package app_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func backUp(t *testing.T, g *gatetest.Gate, final bool) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "backup")
	_, err := app.Backup(t.Context(), g.Options, dir, final)
	gatetest.Check(t, err)
	return dir
}

// elsewhere returns the options of a gate with a folder and a database that are new.
func elsewhere(t *testing.T, g *gatetest.Gate) app.Options {
	o := g.Options
	o.Data, o.Database = filepath.Join(t.TempDir(), "data"), gatetest.Database(t)
	t.Cleanup(g.Stop) // before that database goes
	return o
}

// restore serves a backup in the gate's place.
func restore(t *testing.T, g *gatetest.Gate, r app.Restoring) *app.Restored {
	t.Helper()
	g.Stop()
	g.Options = elsewhere(t, g)
	restored, err := app.Restore(t.Context(), g.Options, r)
	gatetest.Check(t, err)
	g.Restart()
	return restored
}

func unfreeze(t *testing.T, g *gatetest.Gate) {
	t.Helper()
	made, err := g.As("alice").Call(t.Context(), "gate.unfreeze", []byte(`{}`))
	gatetest.Check(t, err)
	g.Sign("held", "alice", made.ID) // governance needs one, and a large payment two
	g.Sign("succeeded", "erin", made.ID)
}

func TestASuccessorPaysNothingTwice(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	sent, held, agent := pay(g, "held", "SENT-1"), pay(g, "held", "HELD-1"), g.Agent("payables")
	g.Sign("submitted", "bob", sent)
	change := agent.Expect("held", "add_payee", `{"iban":"`+gatetest.Stranger+`","name":"Stranger"}`).ID
	backup, old := backUp(t, g, false), g.Options
	g.Sign("submitted", "bob", held, pay(g, "held", "LOST-1"))

	restored := restore(t, g, app.Restoring{From: backup})
	if !restored.Successor || restored.Lost < 2 || len(restored.Blocked) != 1 || len(restored.Unknown) != 2 || !restored.Unknown[1].Released || restored.Warnings != nil {
		t.Fatalf("restored: %+v", restored)
	}
	if key := logKey(t, g); key != restored.Key || !strings.HasPrefix(key, "test.example/gate/restored-") {
		t.Fatalf("the successor signs with %s", key)
	}
	wantNoServing(t, old, "gone on elsewhere")
	g.Await("unknown restored", "alice", sent)
	g.Await("unknown restored", "alice", held)
	g.Await("cancelled restored", "alice", change)
	_, err := agent.Tools(t.Context())
	gatetest.WantError(t, err, "unauthenticated")
	pay(g, "denied frozen", "NEW-1")
	refreeze, err := g.As("alice").Call(t.Context(), "gate.freeze", []byte(`{}`))
	gatetest.Check(t, err)
	gatetest.Want(t, refreeze, "denied wrong_state")

	unfreeze(t, g)
	pay(g, "denied duplicate", "sent 1")
	pay(g, "denied duplicate", "held 1")
	pay(g, "denied duplicate after the backup", "lost 1")
	g.Govern("alice", "gate.settle", fmt.Sprintf(`{"actions":[%q,%q],"outcome":"succeeded"}`, sent, held))
	g.Sign("submitted", "bob", pay(g, "held", "NEW-1"))
	g.WantPaid(tenEuros, tenEuros+", "+tenEuros, tenEuros)
	g.Restart()
	g.Verify("alice")
}

func TestABackupRestoredTwiceHasTwoNames(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	backup := backUp(t, g, false)
	first := restore(t, g, app.Restoring{From: backup})
	if !first.Successor || first.Lost != 0 {
		t.Fatalf("an anchor that agrees was taken for proof: %+v", first)
	}
	_, err := app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup})
	wantRefused(t, err, "--old-gate-stopped")
	second := restore(t, g, app.Restoring{From: backup, OldGateStopped: true})
	if name, _, _ := strings.Cut(first.Key, "+"); strings.HasPrefix(second.Key, name+"+") {
		t.Fatalf("both are named %s", name)
	}
	g.Verify("alice")
}

func TestAFinalBackupGoesOnOnceAsTheSameLog(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent, held := g.Agent("payables"), pay(g, "held", "A-1")
	_, err := app.Backup(t.Context(), g.Options, g.Path("early"), true)
	wantRefused(t, err, "stop it first")
	g.Stop()
	backup := backUp(t, g, true)
	wantNoServing(t, g.Options, "retired")
	if restored := restore(t, g, app.Restoring{From: backup}); restored.Successor || logKey(t, g) != g.LogKey {
		t.Fatalf("restored: %+v", restored)
	}
	agent.Expect("succeeded", "list_invoices", `{}`)
	g.Sign("submitted", "bob", held)
	g.Verify("alice")

	_, err = app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup})
	wantRefused(t, err, "--old-gate-stopped")
	if again := restore(t, g, app.Restoring{From: backup, OldGateStopped: true}); !again.Successor {
		t.Fatal("the same log was restored twice")
	}
}

func TestARestoreStopsAnOldGateOnAnotherMachine(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	held, backup := pay(g, "held", "A-1"), backUp(t, g, false)
	_, err := app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup})
	wantRefused(t, err, "--check")
	_, err = app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup, Check: true})
	gatetest.Check(t, err)
	g.Restart() // neither has ended it

	manifest, err := os.ReadFile(filepath.Join(backup, "backup.json"))
	gatetest.Check(t, err)
	gatetest.Check(t, os.WriteFile(filepath.Join(backup, "backup.json"), []byte(strings.Replace(string(manifest), `"data": "`, `"data": "far`, 1)), 0o600))
	_, err = app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup})
	gatetest.Check(t, err)
	gatetest.Eventually(t, "the old gate stops", func() bool {
		_, err := g.As("nightly").StartTask(t.Context(), client.TaskRequest{Role: "reader"})
		return err != nil
	})
	_, err = g.TrySign("bob", held)
	gatetest.WantError(t, err, "unavailable")
	g.WantPaid()
}

func TestADatabaseFromBeforeARotationIsRefusedAndRescued(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	rotation := proposeRotation(t, g)
	backup := backUp(t, g, false)
	g.Sign("succeeded", "alice", rotation)
	g.Stop()
	byHand := g.Options
	byHand.Data, byHand.Database, byHand.Anchor = backup, "", datadir.Anchor(g.Options.Data, "")
	wantNoServing(t, byHand, "is a backup")
	gatetest.Check(t, os.Remove(filepath.Join(backup, "backup.json")))
	wantNoServing(t, byHand, "countersign restore")

	g.Options.Anchor = byHand.Anchor
	if restored := restore(t, g, app.Restoring{From: backup, OldGateStopped: true}); restored.Lost == 0 {
		t.Fatalf("restored: %+v", restored)
	}
	g.Verify("alice")
}

func TestARestoreWithNoAnchorSaysSoAndRevokes(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Stop()
	backup := backUp(t, g, true)
	gatetest.Check(t, os.RemoveAll(datadir.Anchor(g.Options.Data, "")))
	checked, err := app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup, Check: true})
	gatetest.Check(t, err)
	if !checked.Successor || len(checked.Warnings) != 2 {
		t.Fatalf("checked: %+v", checked)
	}
	_, err = app.Restore(t.Context(), elsewhere(t, g), app.Restoring{From: backup, Revoke: []string{"SHA256:mistyped"}})
	wantRefused(t, err, "no key in the backup")
	r := app.Restoring{From: backup}
	for fingerprint, name := range checked.Keys {
		if name == "bob" {
			r.Revoke = append(r.Revoke, fingerprint)
		}
	}
	restore(t, g, r)
	_, err = g.As("bob").People(t.Context())
	gatetest.WantError(t, err, "unauthenticated revoked")
	g.Verify("alice")
}

func TestARailServesASuccessorAndRemembersWhatItLost(t *testing.T) {
	t.Parallel()
	g, r := gatetest.StartBehindRail(t)
	backup := backUp(t, g, false)
	g.Sign("submitted", "bob", pay(g, "held", "LOST-1"))
	restore(t, g, app.Restoring{From: backup})
	unfreeze(t, g)
	g.Sign("failed upstream duplicate", "bob", pay(g, "held", "LOST-1"))
	g.Sign("succeeded", "alice", proposeRotation(t, g))
	g.Sign("submitted", "bob", pay(g, "held", "NEW-1"))
	g.WantPaid(tenEuros, tenEuros)
	g.Verify("alice")
	r.Verify("alice")
}

func TestABackupOfABusyGateIsWholeAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	for range 20 { // more rows than one batch takes
		agent.Expect("succeeded", "list_invoices", `{}`)
	}
	busy, rest := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	calling.Go(func() {
		for busy.Err() == nil {
			_, _ = agent.Call(busy, "list_invoices", []byte(`{}`)) // the last is cut short
		}
	})
	backup := backUp(t, g, false)
	rest()
	calling.Wait()
	_, err := app.Backup(t.Context(), g.Options, backup, false)
	wantRefused(t, err, "is there already")
	g.Stop()
	_, err = app.Restore(t.Context(), g.Options, app.Restoring{From: backup})
	wantRefused(t, err, "is there already")
	if o := elsewhere(t, g); o.Database != "" {
		o.Database = g.Options.Database
		_, err = app.Restore(t.Context(), o, app.Restoring{From: backup})
		wantRefused(t, err, "holds a log already")
	}
	restore(t, g, app.Restoring{From: backup})
	g.Verify("alice")

	content, err := os.ReadFile(datadir.SQLitePath(backup))
	gatetest.Check(t, err)
	content[len(content)-1]++
	gatetest.Check(t, os.WriteFile(datadir.SQLitePath(backup), content, 0o600))
	o := elsewhere(t, g)
	_, err = app.Restore(t.Context(), o, app.Restoring{From: backup})
	wantRefused(t, err, "has changed since")
	if left, _ := os.ReadDir(filepath.Dir(o.Data)); len(left) > 0 {
		t.Fatalf("a failed restore left %v", left)
	}
}

func TestASuccessorThatLostOneEntryVerifies(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	backup := backUp(t, g, false)
	g.Agent("reader")
	if restored := restore(t, g, app.Restoring{From: backup}); restored.Lost != 1 {
		t.Fatalf("restored: %+v", restored)
	}
	g.Verify("alice")
}

func TestACopyFromJustBeforeAMoveIsNotServed(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Stop()
	copied := g.Options
	copied.Data, copied.Anchor = g.Path("copy"), datadir.Anchor(g.Options.Data, "")
	if copied.Database != "" {
		t.Skip("the log is not in the data folder")
	}
	gatetest.Check(t, os.CopyFS(copied.Data, os.DirFS(g.Options.Data)))
	g.Options.Anchor = copied.Anchor // the moved gate finds the same note, at the same size
	restore(t, g, app.Restoring{From: backUp(t, g, true)})
	g.Restart()
	wantNoServing(t, copied, "has been moved")
}
