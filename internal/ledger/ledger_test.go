package ledger_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

var check = gatetest.Check

// A fixture is the log of a gate that has been stopped, opened directly.
type fixture struct {
	*ledger.Ledger
	gate     *gatetest.Gate
	database ledger.Database
	options  ledger.Options
}

func open(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	g := gatetest.Start(t, gatetest.Payables)
	g.Stop()
	f := &fixture{gate: g, database: ledger.SQLite(g.Path("data", "ledger.db"))}
	if g.Options.Database != "" {
		f.database = ledger.Postgres(g.Options.Database)
	}
	f.options = ledger.Options{Kinds: app.Kinds, Now: g.Now, SealKey: func(op.GateKeys) []byte { return g.Steal("seal") }, AroundCommit: g.Options.AroundCommit}
	f.reopen(t)
	return f
}

func (f *fixture) reopen(t *testing.T) {
	t.Helper()
	if f.Ledger != nil {
		check(t, f.Close())
	}
	l, err := ledger.Open(t.Context(), f.database, f.options)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	f.Ledger = l
}

// verified hands the log back to its gate, and returns how many entries verify.
func (f *fixture) verified(t *testing.T) int64 {
	t.Helper()
	check(t, f.Close())
	f.gate.AroundCommit(nil)
	f.gate.Restart()
	return f.gate.Verify("alice").Entries
}

// knock records one entry: a stranger's call, denied.
func knock(s *state.State) {
	call := state.Call{Tool: "pay", Body: []byte(`{}`)}
	rand.Read(call.Entropy[:])
	s.Propose(&call)
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v; want an error that says %q", err, words)
	}
}

func TestTreeIsTheSameAfterReopeningAtAnySize(t *testing.T) {
	f := open(t)
	const size = 18
	for f.View().Size < size {
		check(t, f.Do(knock))
		before, err := f.View().Tree.Root()
		check(t, err)
		f.reopen(t)
		if after, err := f.View().Tree.Root(); err != nil || after != before {
			t.Fatalf("at size %d the root went from %s to %s, %v", f.View().Size, before, after, err)
		}
	}
	if got := f.verified(t); got != size {
		t.Fatalf("%d entries verify; want %d", got, size)
	}
}

func TestPanicFailsOnlyItsOwnCommand(t *testing.T) {
	f := open(t)
	errs := make([]error, 200)
	var commands sync.WaitGroup
	for i := range errs {
		commands.Go(func() {
			errs[i] = f.Do(func(s *state.State) {
				if knock(s); i%50 == 49 {
					panic("a bug")
				}
			})
		})
	}
	commands.Wait()
	for i, err := range errs {
		if i%50 == 49 {
			wantError(t, err, "a bug")
		} else {
			check(t, err)
		}
	}
	if got := f.verified(t); got != 1+196 {
		t.Fatalf("%d entries verify; want the first, and one for each command that succeeded", got)
	}
}

func TestFailedCommitLeavesNoGap(t *testing.T) {
	f := open(t)
	for _, around := range []func(func() error) error{
		func(func() error) error { return gatetest.ErrDisk },
		func(commit func() error) error { return errors.Join(gatetest.ErrDisk, commit()) },
	} {
		f.gate.AroundCommit(around)
		wantError(t, f.Do(knock), gatetest.ErrDisk.Error())
		f.gate.AroundCommit(nil)
		check(t, f.Do(knock))
	}
	if got := f.verified(t); got != 4 {
		t.Fatalf("%d entries verify; want all but the one that was lost", got)
	}
}

func TestCommitIsAllOrNothing(t *testing.T) {
	f := open(t)
	db := f.gate.DB()
	// The entry's own row is written first, and then the action's fails.
	_, err := db.Exec(`ALTER TABLE actions RENAME TO aside`)
	check(t, err)
	wantError(t, f.Do(knock), "actions")
	_, err = db.Exec(`ALTER TABLE aside RENAME TO actions`)
	check(t, err)
	check(t, f.Do(knock))
	if got := f.verified(t); got != 2 {
		t.Fatalf("%d entries verify; want 2", got)
	}
}

func TestWatcherHearsOfCommitThatWasKeptAndReportedFailed(t *testing.T) {
	f := open(t)
	call := state.Call{Tool: "pay"}
	changed, stop := f.Watch(action.NewID(f.View().Size, call.Entropy))
	defer stop()
	f.gate.AroundCommit(func(commit func() error) error { return errors.Join(gatetest.ErrDisk, commit()) })
	wantError(t, f.Do(func(s *state.State) { s.Propose(&call) }), gatetest.ErrDisk.Error())
	if len(changed) == 0 {
		t.Fatal("the action changed, and its watcher is still waiting")
	}
}

func TestRecoveryRefusesADatabaseThatWasRolledBack(t *testing.T) {
	f := open(t)
	check(t, f.Do(knock))
	_, err := f.gate.DB().Exec(`DELETE FROM entries WHERE idx = 1`)
	check(t, err)
	f.gate.AroundCommit(func(func() error) error { return gatetest.ErrDisk })
	wantError(t, f.Do(knock), gatetest.ErrDisk.Error())
	f.gate.AroundCommit(nil)
	wantError(t, f.Do(knock), "rolled back")
}

func TestEachEntryPagesThroughALongLog(t *testing.T) {
	f := open(t)
	check(t, f.Do(func(s *state.State) {
		for range 1100 {
			knock(s)
		}
	}))
	var next int64
	check(t, f.EachEntry(t.Context(), 1050, func(e *entry.Sealed) error {
		if e.Index != next {
			t.Fatalf("got entry %d; want %d", e.Index, next)
		}
		next++
		return nil
	}))
	if next != 1050 {
		t.Fatalf("got %d entries; want 1050", next)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	f := open(t)
	check(t, f.Close())
	if err := f.Do(knock); !errors.Is(err, ledger.ErrClosed) {
		t.Fatalf("a closed ledger answered %v", err)
	}
	_, err := f.gate.DB().Exec(`INSERT INTO migrations (version_id, is_applied) VALUES (9999, true)`)
	check(t, err)
	_, err = ledger.Open(t.Context(), f.database, f.options)
	wantError(t, err, "newer countersign")
}

func TestAnotherGatesDatabaseIsLeftInItsFormat(t *testing.T) {
	f := open(t)
	check(t, f.Close())
	db := f.gate.DB()
	_, err := db.Exec(`DELETE FROM migrations WHERE version_id > 1`) // so a step that is taken fails
	check(t, err)
	wantError(t, ledger.CheckEmpty(t.Context(), f.database), "holds a log already")
	wantError(t, ledger.Create(t.Context(), f.database, f.options, nil), "holds a log already")
}

func TestWriterThatReconnectsRefusesANewerFormat(t *testing.T) {
	f := open(t)
	f.gate.AroundCommit(func(func() error) error { return gatetest.ErrDisk })
	wantError(t, f.Do(func(s *state.State) {
		knock(s)
		_, err := f.gate.DB().Exec(`INSERT INTO migrations (version_id, is_applied) VALUES (9999, true)`)
		check(t, err)
	}), gatetest.ErrDisk.Error())
	f.gate.AroundCommit(nil)
	wantError(t, f.Do(knock), "newer countersign")
}
