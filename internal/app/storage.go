package app

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/failpoint"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Founding is what a new gate is given beside its configuration.
type Founding struct {
	// ConfigFile is remembered, so that the gate can tell when it has edits that were never applied.
	ConfigFile string
	// RecoveryKey is the line of an SSH public key.
	RecoveryKey string
	Passkeys    []op.Key
}

// Options say where a gate keeps its state.
type Options struct {
	// Data is the folder for the gate's keys, and for its log unless Database is set.
	Data string
	// Database is a PostgreSQL URL.
	Database string
	// Seed takes the place of Data where no key may be on local disk. It needs Database.
	// For a rotation or a restore, a space and the next seed follow it.
	Seed string
	// Anchor is a folder for checkpoints, in place of the one beside Data.
	Anchor string
	// EasyAuth believes the principal header of Azure App Service.
	EasyAuth bool
	// AcceptDate is the operator's word for today's date, where the clock is far ahead of the log.
	AcceptDate string
	// Founding is for Init alone.
	Founding Founding
	// Log, Now, Wall and AroundCommit may be left unset. Now is believed, and Wall is held against the time that has passed.
	Log          *slog.Logger
	Now, Wall    func() time.Time
	AroundCommit func(commit func() error) error
}

func (o Options) database() ledger.Database {
	if o.Database != "" {
		return ledger.Postgres(o.Database)
	}
	return datadir.SQLite(o.Data)
}

func (o Options) ledger(k *datadir.Keyring) ledger.Options {
	if o.Now == nil {
		o.Now = failpoint.Now
	}
	return ledger.Options{Kinds: Kinds, Now: o.Now, SealKey: k.SealKey, AroundCommit: o.AroundCommit}
}

// lock keeps a second process out of the data folder, if there is one.
func (o Options) lock() (unlock func() error, err error) {
	if o.Seed != "" {
		return func() error { return nil }, nil
	}
	return datadir.Lock(o.Data)
}

// CheckNew refuses a data folder that a gate has been made in.
func CheckNew(data string) error {
	if _, err := os.Stat(datadir.KeysPath(data)); err == nil && data != "" {
		return fmt.Errorf("%s belongs to a gate already, and is left as it is; use `countersign serve`, or choose another folder", data)
	}
	return nil
}

// Init makes a gate's keys and seals its configuration as the first entry of a
// new log. It returns the key that verifies the log.
func Init(ctx context.Context, c *config.Config, o Options) (logKey string, err error) {
	if o.Seed != "" {
		k, err := o.readKeys()
		if err != nil {
			return "", err
		}
		return o.found(ctx, c, k, func() error { return nil })
	}
	if err := os.MkdirAll(o.Data, 0o700); err != nil {
		return "", err
	}
	unlock, err := o.lock()
	if err != nil {
		return "", err
	}
	defer unlock() //nolint:errcheck // the lock goes with the process in any case
	if err := CheckNew(o.Data); err != nil {
		return "", err
	}
	k, written := datadir.NewKeys(o.Founding.ConfigFile), false
	logKey, err = o.found(ctx, c, k, func() error {
		written = true
		return k.Write(o.Data)
	})
	if err != nil && written {
		err = fmt.Errorf("the gate is half made; remove %s and run init again: %w", o.Data, err)
	}
	return logKey, err
}

// found calls keep just before it commits, since a log whose keys were lost could never be served.
func (o Options) found(ctx context.Context, c *config.Config, k datadir.Keys, keep func() error) (logKey string, err error) {
	founded := entry.Founded{RecoveryKey: o.Founding.RecoveryKey, Passkeys: o.Founding.Passkeys}
	return k.Found(ctx, o.database(), o.ledger(k.Ring(o.Data)), founded, c, func(*state.State) error { return keep() })
}
