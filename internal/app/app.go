// Package app wires a gate together. It is the only place that knows every connector.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/gofrs/flock"

	"github.com/countersign-gate/countersign/internal/config"
	httpconnector "github.com/countersign-gate/countersign/internal/connector/http"
	"github.com/countersign-gate/countersign/internal/connector/invoices"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Kinds are the types of connector.
var Kinds = op.Kinds{
	"http":     httpconnector.New,
	"invoices": invoices.New,
	"sepa":     sepa.New,
}

// Version is the version of the module that this program was built from.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// ReadConfig compiles a configuration file.
func ReadConfig(path string) (*config.Config, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return config.Parse(source, dir, Kinds)
}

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
	// Founding is for Init alone.
	Founding Founding
	// Log, Now and AroundCommit may be left unset.
	Log          *slog.Logger
	Now          func() time.Time
	AroundCommit func(commit func() error) error
}

func (o Options) database() ledger.Database {
	if o.Database != "" {
		return ledger.Postgres(o.Database)
	}
	return ledger.SQLite(filepath.Join(o.Data, "ledger.db"))
}

func (o Options) ledger(k keys) ledger.Options {
	if o.Now == nil {
		o.Now = time.Now
	}
	return ledger.Options{Kinds: Kinds, Now: o.Now, SealKey: k.sealKey(), AroundCommit: o.AroundCommit}
}

// lock keeps a second process out of the data folder until Close.
func (o Options) lock() (*flock.Flock, error) {
	lock := flock.New(filepath.Join(o.Data, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another countersign is using %s; stop it first", o.Data)
	}
	return lock, err
}

// CheckNew refuses a data folder that a gate has been made in.
func CheckNew(data string) error {
	if _, err := os.Stat(keysPath(data)); err == nil {
		return fmt.Errorf("%s belongs to a gate already, and is left as it is; use `countersign serve`, or choose another folder", data)
	}
	return nil
}

// Init makes a gate's keys and seals its configuration as the first entry of a
// new log. It returns the key that verifies the log.
func Init(ctx context.Context, c *config.Config, o Options) (logKey string, err error) {
	if err := os.MkdirAll(o.Data, 0o700); err != nil {
		return "", err
	}
	lock, err := o.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := CheckNew(o.Data); err != nil {
		return "", err
	}
	k, founded, hashKey, err := newKeys(c.Document.Name)
	if err != nil {
		return "", err
	}
	k.ConfigFile, founded.RecoveryKey, founded.Passkeys = o.Founding.ConfigFile, o.Founding.RecoveryKey, o.Founding.Passkeys
	err = ledger.Create(ctx, o.database(), o.ledger(k), func(s *state.State) error {
		s.Found(founded, c, hashKey)
		k.Gate = s.Identity
		return k.write(o.Data) // first, since a log whose keys were lost could never be served
	})
	if err != nil && !k.Gate.IsZero() {
		err = fmt.Errorf("the gate is half made; remove %s and run init again: %w", o.Data, err)
	}
	return founded.LogKey, err
}

// An App is a gate that is ready to be served.
type App struct {
	Gate       *gate.Gate
	Handler    http.Handler
	configFile string
	lock       *flock.Flock
}

// Open opens a gate that Init made.
func Open(ctx context.Context, o Options) (_ *App, err error) {
	k, err := readKeys(o.Data)
	if err != nil {
		return nil, err
	}
	a := &App{configFile: k.ConfigFile}
	if a.lock, err = o.lock(); err != nil {
		return nil, err
	}
	options := gate.Options{Now: o.ledger(k).Now, Log: cmp.Or(o.Log, slog.Default())}
	l, err := ledger.Open(ctx, o.database(), o.ledger(k))
	if errors.Is(err, ledger.ErrNoLog) {
		err = fmt.Errorf("%s has a gate's keys, but its log is missing. If the gate was made with --database, give the same URL; "+
			"otherwise restore the log from a backup. A missing log is never replaced by a new one: %w", o.Data, err)
	}
	if err != nil {
		return nil, errors.Join(err, a.lock.Close())
	}
	if options.LogSigner, options.TokenKey, err = k.unlock(l.View().Identity); err == nil {
		a.Gate, err = gate.New(l, options)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close(), a.lock.Close())
	}
	a.Handler = server.Handler(a.Gate, Version(), options.Log)
	return a, nil
}

// Unapplied says how the file that the gate was made from differs from the configuration in force.
func (a *App) Unapplied() (warnings []string) {
	edited, err := ReadConfig(a.configFile)
	if _, mistaken := errors.AsType[strict.Problems](err); mistaken {
		return []string{a.configFile + " has edits that were never applied, and mistakes; see `countersign check`"}
	}
	if err != nil {
		return nil // the gate needs no file, so one that has gone is no news
	}
	if changes := op.Differences(a.Gate.View().Config.Stored, edited.Stored); changes != nil {
		warnings = append(warnings, a.configFile+" differs from the configuration in force, which is the one in the log. These edits are not applied until `countersign apply`:")
		for _, change := range changes {
			warnings = append(warnings, "  "+op.Abbreviate(change, 200))
		}
	}
	return warnings
}

// Close stops the gate. Stop serving its Handler first.
func (a *App) Close() error { return errors.Join(a.Gate.Close(), a.lock.Close()) }
