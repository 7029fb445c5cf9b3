// Package rail is countersign-rail: a gate with a log of its own, which alone holds a bank's credential or outbox,
// and pays only what it finds that people have signed.
package rail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/countersign-gate/countersign/internal/clock"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/kinds"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/state"
)

// Options say where a rail keeps its state.
type Options struct {
	// Data is the folder for the rail's keys and its log.
	Data string
	// Relay opens the connectors to a chain. It is handed in, so that no other program links its libraries.
	Relay evm.Relay
	// AcceptDate is the operator's word for today's date, where the clock is far ahead of the log.
	AcceptDate string
	// Log, Now and AroundCommit may be left unset.
	Log          *slog.Logger
	Now          func() time.Time
	AroundCommit func(commit func() error) error
}

func (o Options) ledger(k *datadir.Keyring) ledger.Options {
	if o.Now == nil {
		o.Now = time.Now
	}
	return ledger.Options{Kinds: kinds.With(o.Relay), Now: o.Now, SealKey: k.SealKey, AroundCommit: o.AroundCommit}
}

// A Rail is ready to be served.
type Rail struct {
	Gate    *gate.Gate
	Handler http.Handler
	unlock  func() error
}

// openLedger opens the log of a rail that Init made, and locks its folder.
func openLedger(ctx context.Context, o Options) (l *ledger.Ledger, ring *datadir.Keyring, unlock func() error, _ error) {
	k, err := datadir.ReadKeys(o.Data)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !k.Rail {
		err = fmt.Errorf("%s holds no rail's keys; for a new rail run `countersign-rail init`", o.Data)
	}
	if err == nil {
		unlock, err = datadir.Lock(o.Data)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	ring = k.Ring(o.Data)
	l, err = ledger.Open(ctx, datadir.SQLite(o.Data), o.ledger(ring))
	if errors.Is(err, ledger.ErrNoLog) {
		err = fmt.Errorf("%s has a rail's keys, but its log is missing; make a new rail in another folder, from a new export: %w", o.Data, err)
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, unlock())
	}
	return l, ring, unlock, nil
}

// Inspect hands over the configuration and roster of a rail that is not running, and keeps it from starting meanwhile.
func Inspect(ctx context.Context, o Options, use func(*state.Head) error) error {
	l, _, unlock, err := openLedger(ctx, o)
	if err != nil {
		return err
	}
	return errors.Join(use(&l.View().Head), l.Close(), unlock())
}

// Open opens a rail that Init made.
func Open(ctx context.Context, o Options) (*Rail, error) {
	var guarded *clock.Clock
	if o.Now == nil {
		guarded = clock.New(time.Now)
		o.Now = guarded.Now
	}
	l, ring, unlock, err := openLedger(ctx, o)
	if err != nil {
		return nil, err
	}
	r := &Rail{unlock: unlock}
	options := gate.Options{Now: o.Now, Clock: guarded, AcceptDate: o.AcceptDate, Log: cmp.Or(o.Log, slog.Default()), Keys: ring, Anchor: datadir.Anchor(o.Data, "")}
	if r.Gate, err = gate.New(l, options); err != nil {
		return nil, errors.Join(err, l.Close(), r.unlock())
	}
	r.Gate.Announce()
	r.Handler = r.Routes(port.Plain(options.Log))
	return r, nil
}

// Close stops the rail. Stop serving its Handler first.
func (r *Rail) Close() error { return errors.Join(r.Gate.Close(), r.unlock()) }
