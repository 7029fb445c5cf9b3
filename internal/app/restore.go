package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/ledger"
)

// A Restoring says what to restore. The Options beside it say where to, but their Anchor is the old gate's.
type Restoring struct {
	// From is a backup, or a data folder with its log in it.
	From string
	// Revoke has the fingerprints of keys that were revoked after the backup.
	Revoke []string
	// OldGateStopped is the operator's word, where the anchors cannot stop another gate of this log.
	OldGateStopped bool
	// Check changes nothing, and only reports.
	Check bool
}

// Restore makes a gate from a backup, in a place that has none.
func Restore(ctx context.Context, o Options, r Restoring) (*Restored, error) {
	m, err := readManifest(r.From)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(o.Anchor); o.Anchor != "" && err != nil {
		return nil, fmt.Errorf("--anchor names the folder in which the old gate kept its checkpoints: %w", err)
	}
	if _, err := os.Stat(datadir.KeysPath(m.Data)); err == nil && m.Data != "" && (!r.Check || m.SHA256.IsZero()) {
		unlock, err := datadir.Lock(m.Data)
		if err != nil {
			return nil, fmt.Errorf("a restore ends the old gate for good, and to try a backup there is --check: %w", err)
		}
		defer unlock() //nolint:errcheck // the lock goes with the process in any case
	}
	k, err := o.keysOf(r.From)
	if err != nil {
		return nil, err
	}
	var d draft
	if o.Seed == "" && !r.Check {
		d, err = newDraft(o.Data)
	} else {
		d.path, err = os.MkdirTemp("", "countersign-restore-")
	}
	if err != nil {
		return nil, err
	}
	defer d.discard()
	if o.Database != "" && !r.Check {
		if err := ledger.CheckEmpty(ctx, o.database()); err != nil {
			return nil, err
		}
	}
	ring := k.Ring("")
	if o.Seed == "" {
		ring, err = k.Ring(d.path), k.Write(d.path)
	}
	if err := errors.Join(err, m.unpack(r.From, d.path)); err != nil {
		return nil, err
	}
	l, err := o.openCopy(ctx, datadir.SQLite(d.path), ring)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.From, err)
	}
	report, err := (&revival{Options: o, Restoring: r, manifest: m, log: l, ring: ring}).run(ctx)
	if err := errors.Join(err, l.Close()); err != nil || r.Check {
		return report, err
	}
	if o.Database != "" {
		if err := ledger.Copy(ctx, datadir.SQLite(d.path), o.database()); err != nil || o.Seed != "" {
			return report, err
		}
		if err := os.Remove(datadir.SQLitePath(d.path)); err != nil {
			return nil, err
		}
	}
	return report, d.publish()
}

// readManifest makes one up for a data folder.
func readManifest(dir string) (m Manifest, err error) {
	if _, err := os.Stat(datadir.SQLitePath(dir)); err != nil {
		return m, fmt.Errorf("%s holds no log; for a gate on PostgreSQL, first run `countersign backup` on it, even if it does not serve: %w", dir, err)
	}
	content, err := os.ReadFile(manifestPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{Data: dir, Anchor: datadir.Anchor(dir, "")}, nil
	}
	if err == nil && (json.Unmarshal(content, &m) != nil || m.SHA256.IsZero()) {
		err = fmt.Errorf("%s is damaged; use another backup", manifestPath(dir))
	}
	return m, err
}

func (o Options) keysOf(backup string) (datadir.Keys, error) {
	if o.Seed != "" {
		return o.seeds()
	}
	k, err := datadir.ReadKeys(backup)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s holds no keys; if the gate had COUNTERSIGN_SEED, set that in place of --data", backup)
	case k.Rail:
		err = fmt.Errorf("%s belongs to a rail, which is not restored; make a new one with `countersign-rail init`", backup)
	}
	return k, err
}

// unpack copies the log's files, since SQLite would write beside them even to read them.
func (m Manifest) unpack(from, to string) error {
	from, to = datadir.SQLitePath(from), datadir.SQLitePath(to)
	if err := copyFile(from, to); err != nil {
		return err
	}
	if m.SHA256.IsZero() { // a data folder, whose latest commits may be in the write-ahead log
		if err := copyFile(from+"-wal", to+"-wal"); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	sum, err := sumOf(to)
	if err == nil && sum != m.SHA256 {
		err = fmt.Errorf("%s has changed since the backup was made; use another backup than %s", filepath.Base(from), filepath.Dir(from))
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
