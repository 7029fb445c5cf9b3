package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/ledger"
)

// A Manifest says what a backup is. Beside it lie the files of a data folder whose log is in SQLite.
type Manifest struct {
	Origin  string    `json:"origin"`
	Entries int64     `json:"entries"`
	Made    time.Time `json:"made"`
	// Final is only for people to read: restore goes by the seal.
	Final bool `json:"final"`
	// Data and Anchor are where the gate had its folders.
	Data   string      `json:"data,omitzero"`
	Anchor string      `json:"anchor,omitzero"`
	SHA256 action.Hash `json:"sha256"`
}

func manifestPath(backup string) string { return filepath.Join(backup, "backup.json") }

// Backup copies a gate, which may be serving, into a new folder. A final backup is of a stopped gate, which never serves again.
func Backup(ctx context.Context, o Options, dir string, final bool) (*Manifest, error) {
	if _, err := o.readKeys(); err != nil {
		return nil, err
	}
	draft, err := newDraft(dir)
	if err != nil {
		return nil, err
	}
	defer draft.discard()
	if final {
		if err := o.retire(ctx); err != nil {
			return nil, err
		}
	}
	m, err := o.copyTo(ctx, draft.path)
	if err == nil {
		err = draft.publish()
	}
	if err != nil && final {
		err = fmt.Errorf("the gate is retired, and its backup is not made; run this again: %w", err)
	}
	return m, err
}

func (o Options) retire(ctx context.Context) error {
	unlock, err := o.lock()
	if err != nil {
		return err
	}
	defer unlock() //nolint:errcheck // the lock goes with the process in any case
	k, err := o.readKeys()
	if err != nil {
		return err
	}
	l, err := o.openCopy(ctx, o.database(), k.Ring(""))
	if err != nil {
		return err
	}
	if err = l.CheckEntries(ctx); err == nil { // first, since a log that cannot be restored must stay in service
		err = l.SetRetired(true)
	}
	return errors.Join(err, l.Close())
}

func (o Options) openCopy(ctx context.Context, database ledger.Database, ring *datadir.Keyring) (*ledger.Ledger, error) {
	options := o.ledger(ring)
	options.Copy = true
	return ledger.Open(ctx, database, options)
}

func (o Options) copyTo(ctx context.Context, dir string) (*Manifest, error) {
	k, err := o.readKeys()
	if err != nil {
		return nil, err
	}
	if err := ledger.Copy(ctx, o.database(), datadir.SQLite(dir)); errors.Is(err, ledger.ErrNoLog) {
		return nil, fmt.Errorf("if the gate was made with --database, give the same URL: %w", err)
	} else if err != nil {
		return nil, err
	}
	// Opening the copy also shows that no rotation came between the keys and the log.
	l, err := o.openCopy(ctx, datadir.SQLite(dir), k.Ring(""))
	if err != nil {
		return nil, err
	}
	m := &Manifest{Origin: l.View().OwnKeys().Origin(), Entries: l.View().Size, Made: o.ledger(nil).Now().UTC().Truncate(time.Second)}
	m.Final, err = l.Retired()
	if err := errors.Join(err, l.CheckEntries(ctx), l.Close()); err != nil {
		return nil, err
	}
	m.Data, m.Anchor = absolute(o.Data), absolute(datadir.Anchor(o.Data, o.Anchor))
	if m.SHA256, err = sumOf(datadir.SQLitePath(dir)); err != nil {
		return nil, err
	}
	if o.Seed == "" {
		if err := k.Write(dir); err != nil {
			return nil, err
		}
	}
	content, err := json.Marshal(m, jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	return m, durable.Create(manifestPath(dir), content, 0o600)
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); path != "" && err == nil {
		return whole
	}
	return path
}

func sumOf(path string) (action.Hash, error) {
	file, err := os.Open(path)
	if err != nil {
		return action.Hash{}, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return action.Hash(sum.Sum(nil)), err
}

// A draft is a private folder that takes its name only once it is complete.
type draft struct{ path, name string }

func newDraft(name string) (d draft, err error) {
	d.name = absolute(name)
	if _, err := os.Lstat(d.name); !errors.Is(err, fs.ErrNotExist) {
		return d, errors.Join(fmt.Errorf("%s is there already, and is left as it is; name a new folder", name), err)
	}
	if err = os.MkdirAll(filepath.Dir(d.name), 0o700); err == nil {
		d.path, err = os.MkdirTemp(filepath.Dir(d.name), filepath.Base(d.name)+".partial-")
	}
	return d, err
}

func (d draft) publish() error {
	if err := os.Rename(d.path, d.name); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(d.name))
}

func (d draft) discard() { _ = os.RemoveAll(d.path) } // what stays is named as partial
