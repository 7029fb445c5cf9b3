package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Restored is what a restore found, and so what people must reconcile.
type Restored struct {
	// Successor is set unless it is certain that nothing was lost. Key is then a new one.
	Successor bool   `json:"successor"`
	Key       string `json:"key"`
	// Entries is the backup's size, and Until the time of its last entry.
	Entries int64     `json:"entries"`
	Until   time.Time `json:"until"`
	// Lost is how many later entries are known of. There may have been more.
	Lost int64 `json:"lost"`
	// Unknown are the actions that were unfinished, and Blocked the references of payments that left after the backup.
	Unknown []Unfinished `json:"unknown"`
	Blocked []string     `json:"blocked"`
	// Keys says whose each fingerprint is that is still good.
	Keys     map[string]string `json:"keys"`
	Warnings []string          `json:"warnings"`
}

// An Unfinished action may have run after the backup. Released is set if a bank file with it is known to have left.
type Unfinished struct {
	ID       action.ID `json:"id"`
	Title    string    `json:"title"`
	Released bool      `json:"released"`
}

// A revival decides what the working copy of a backup goes on as.
type revival struct {
	Options
	Restoring
	manifest Manifest
	log      *ledger.Ledger
	ring     *datadir.Keyring

	view    *ledger.View // the backup's
	signer  note.Signer
	anchors gate.Anchors
	report  Restored
}

func (v *revival) warn(format string, args ...any) {
	v.report.Warnings = append(v.report.Warnings, fmt.Sprintf(format, args...))
}

func (v *revival) run(ctx context.Context) (_ *Restored, err error) {
	v.view = v.log.View()
	keys := v.view.OwnKeys()
	v.report = Restored{Key: keys.Log, Entries: v.view.Size, Until: v.view.Now, Keys: map[string]string{}}
	if err := v.log.CheckEntries(ctx); err != nil {
		return nil, fmt.Errorf("%s is damaged; use another backup: %w", v.From, err)
	}
	for fingerprint, holder := range v.view.Roster {
		v.report.Keys[fingerprint] = holder.Name
	}
	for _, fingerprint := range v.Revoke {
		if _, enrolled := v.view.Roster[fingerprint]; !enrolled {
			return nil, fmt.Errorf("--revoke: no key in the backup has the fingerprint %q; `countersign restore --check` lists them", fingerprint)
		}
		delete(v.report.Keys, fingerprint)
	}
	if v.signer, _, err = v.ring.Private(keys); err != nil {
		return nil, err
	}
	head, err := audit.Sign(v.signer, &v.view.Tree)
	if err != nil {
		return nil, err
	}
	held, alone, err := v.compare(ctx, head)
	if err != nil {
		return nil, err
	}
	// Anchors lag, so they never show that nothing is lost. Only a gate that was retired at this very entry does.
	retired, err := v.log.Retired()
	if err != nil {
		return nil, err
	}
	if retired && alone && held.Size > 0 && !held.Lacking && v.anchors.Len() > 0 && v.Revoke == nil {
		return &v.report, v.move(ctx, head)
	}
	if !held.Lacking || held.Checkpoint == nil {
		held.Checkpoint = head
	}
	return &v.report, v.succeed(ctx, held.Checkpoint)
}

// folder returns the old gate's folder of checkpoints, or "".
func (v *revival) folder() string {
	if v.Anchor != "" {
		return v.Anchor
	}
	for _, folder := range []string{v.manifest.Anchor, datadir.Anchor(v.Data, "")} {
		if _, err := os.Stat(filepath.Join(folder, anchor.Home(v.view.Identity))); folder != "" && err == nil {
			return folder
		}
	}
	return ""
}

// compare asks what is held elsewhere. alone is set if all have answered, and none knows of a gate that went on from this backup.
func (v *revival) compare(ctx context.Context, head []byte) (held gate.Held, alone bool, _ error) {
	own, folder := v.view.OwnKeys().Log, v.folder()
	v.anchors = gate.AnchorsOf(v.view, folder)
	held, doubt := gate.HeldElsewhere(ctx, v.log, folder, head)
	sequels, err := v.anchors.Sequels(ctx, own)
	if doubt == nil {
		doubt = err
	}
	largest := held.Size
	for _, sequel := range sequels {
		if sequel.Key != own || sequel.Size >= v.view.Size {
			largest = max(largest, sequel.Size)
			doubt = fmt.Errorf("since this backup the log has been restored, or its keys rotated, and it went on as %s", sequel.Key)
		}
	}
	v.report.Lost = max(0, largest-v.view.Size)
	switch {
	case held.Size == 0:
		v.warn("no checkpoint of this log was found, so it is not known how much is lost; if the old gate's folder of them survives, pass it as --anchor")
	case held.Lacking && held.Size <= v.view.Size:
		v.warn("%s holds a checkpoint of %d entries that the backup does not begin with: it has forked or been rewritten, and `countersign verify` will say so", held.Keeper, held.Size)
	}
	if doubt != nil && !v.OldGateStopped && !v.Check {
		return held, false, fmt.Errorf("%w\nanother gate of this log may be serving, which this restore cannot stop; "+
			"use the latest backup, or make sure that none will serve again and add --old-gate-stopped", doubt)
	}
	if doubt != nil {
		v.warn("%v", doubt)
	}
	if doubt != nil || v.anchors.Len() == 0 {
		v.warn("the anchors cannot stop every other gate of this log; make sure yourself that none serves again")
	}
	return held, doubt == nil, nil
}

// move goes on with the same log. It first leaves word of that, so that no other restore of this backup does.
func (v *revival) move(ctx context.Context, head []byte) error {
	if v.Check {
		return nil
	}
	claim := anchor.Sequel{Size: v.view.Size, Key: v.report.Key}
	if err := v.anchors.PutSequel(ctx, claim.Key, v.signer, claim); err != nil {
		return err
	}
	sequels, err := v.anchors.Sequels(ctx, claim.Key)
	if err != nil {
		return err
	}
	if since := slices.DeleteFunc(sequels, func(s anchor.Sequel) bool { return s.Size < claim.Size && s.Key == claim.Key }); len(since) != v.anchors.Len() {
		return errors.New("another restore of this log is under way; run only one")
	}
	// Wherever it is served, the gate must find that it has a checkpoint.
	if folder := datadir.Anchor(v.Data, v.Anchor); folder != "" {
		if err := os.MkdirAll(folder, 0o750); err != nil {
			return err
		}
		if err := gate.AnchorsOf(v.view, folder).PutCheckpoint(ctx, head); err != nil {
			return err
		}
	}
	return errors.Join(v.ring.Moved(claim.Size), v.log.SetRetired(false))
}

// succeed begins a frozen successor, and has the anchors stop the old gate.
func (v *revival) succeed(ctx context.Context, cited []byte) error {
	v.report.Successor = true
	restored := entry.Restored{Anchor: string(cited), Revoked: v.Revoke}
	released, err := v.readRegisters(ctx)
	if err != nil {
		return err
	}
	for _, reference := range v.report.Blocked {
		restored.Released = append(restored.Released, v.view.ReleasedKey(reference))
	}
	unfinished, err := v.log.Actions(ctx, ledger.Filter{OldestFirst: true, States: slices.DeleteFunc(slices.Clone(action.States), func(s action.State) bool { return !s.Unfinished() })})
	if err != nil {
		return err
	}
	var ids []action.ID
	for _, a := range unfinished {
		if ids = append(ids, a.ID); state.OnceRestored(a) == action.Unknown {
			v.report.Unknown = append(v.report.Unknown, Unfinished{a.ID, a.Title(), released[a.ID]})
		}
	}
	if v.Check {
		return nil
	}
	var entropy action.Entropy
	var tag [5]byte
	rand.Read(entropy[:])
	rand.Read(tag[:])
	old := v.view.OwnKeys()
	if restored.Keys, err = v.ring.Next(old, fmt.Sprintf("%s/restored-%x", v.view.Config.Document.Name, tag)); err != nil {
		return err
	}
	v.report.Key = restored.Keys.Log
	if err := v.log.Do(func(s *state.State) { s.Succeed(restored, entropy.AsUUID(), ids) }); err != nil {
		return err
	}
	if err := v.anchors.PutSequel(ctx, old.Log, v.signer, anchor.Sequel{Size: v.view.Size, Key: restored.Keys.Log}); err != nil && !v.OldGateStopped {
		return fmt.Errorf("%w\nso the old gate could go on serving; make sure that it never will, and add --old-gate-stopped", err)
	}
	return v.ring.Retire(restored.Keys)
}

// readRegisters finds the payments that have left in a bank file. It returns those that the backup knows, and blocks the rest.
func (v *revival) readRegisters(ctx context.Context) (known map[action.ID]bool, _ error) {
	known, blocked := map[action.ID]bool{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(v.view.Config.Connectors)) {
		settings := v.view.Config.Connectors[name]
		bank, files := settings.(*sepa.Settings)
		if _, pays := settings.(op.Funded); !pays || v.view.Config.Document.Connectors[name].Rail != "" {
			continue // a rail remembers for itself
		}
		if !files {
			v.warn("connector %s keeps no register here; ask its bank what was paid since the backup", name)
			continue
		}
		releases, err := bank.Released()
		if err != nil {
			v.warn("connector %s: its register of released payments cannot be read, so none made since the backup is blocked: %v", name, err)
		}
		for _, release := range releases {
			marks := map[action.Hash]bool{}
			for _, id := range release.Actions {
				a, err := v.log.Action(ctx, id)
				if err != nil {
					return nil, err
				}
				if a != nil {
					known[id] = true
					for _, mark := range a.Proposed.Marks {
						marks[mark] = true
					}
				}
			}
			for _, reference := range release.References {
				if !marks[v.view.ReferenceMark(reference)] {
					blocked[reference] = true
				}
			}
		}
	}
	v.report.Blocked = slices.Sorted(maps.Keys(blocked))
	return known, nil
}
