// Package gate is the road that every action takes, whichever door it came in
// by. It adds to the core what the core lacks: a clock, randomness, storage and
// connectors. Nothing has an effect or an answer before its entry is durable.
package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/clock"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/notify"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Options are what a gate needs beside its ledger.
type Options struct {
	Keys Keyring
	// Anchor is a folder outside the database that keeps checkpoints, or "".
	Anchor string
	// MovedAt is the log's size when a move brought it here. It tells this gate from a copy that stayed behind.
	MovedAt int64
	// EasyAuth believes the principal header of Azure App Service.
	EasyAuth bool
	Now      func() time.Time
	// Clock, if Now is that of a real one, tells of its leaps. AcceptDate is the operator's word that it is right.
	Clock      *clock.Clock
	AcceptDate string
	// AroundSend, if set, runs each exchange with an upstream.
	AroundSend func(ctx context.Context, send func(context.Context) op.Outcome) op.Outcome
	Log        *slog.Logger
	// Documents reads invoices, and Rail gives the connector to the rail at a URL. A rail needs neither.
	Documents connector.Documents
	Rail      func(url string) connector.Opener
}

// A Gate decides, records and acts. An error from its methods is an
// *action.Reason, fit to show to the caller.
type Gate struct {
	options    Options
	ledger     *ledger.Ledger
	signers    sync.Map // the *signers of each log key
	federation *federation.Verifier
	standing   sync.Map // the latest *state.Task of each standingKey
	connectors connectors
	folders    folders
	inHand     inHand
	protection protection
	replays    replays
	trails     *lru.Cache[action.ID, *trail]
	slots      slots
	backlog    backlog
	errands    chan func()
	importing  sync.Mutex

	stopping   context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New opens the connectors, and takes up whatever an earlier process left unfinished.
func New(l *ledger.Ledger, options Options) (_ *Gate, err error) {
	g := &Gate{options: options, ledger: l, federation: federation.New(), errands: make(chan func())}
	g.trails, _ = lru.New[action.ID, *trail](1 << 12) // fails only for a size below one
	view := l.View()
	g.stopping, g.stop = context.WithCancel(context.Background())
	if err := g.checkClock(); err != nil {
		return nil, err
	}
	if err := g.checkAnchors(); err != nil {
		return nil, err
	}
	if err := g.recallFolders(); err != nil {
		return nil, err
	}
	// A stopped gate could not take the change that mends an earlier one, or a move, so after either it starts regardless.
	if err := g.tryOutside(view.Config); err != nil && !view.Amended && !errors.Is(err, errFolderGone) {
		g.closeConnectors(nil)
		return nil, err
	}
	_ = g.noteFolders() // before any is used; the sweep tries again, and reports a failure
	g.background.Go(g.keepTime)
	g.background.Go(g.keepSweeping)
	g.background.Go(g.keepAsking)
	g.background.Go(g.keepImporting)
	g.background.Go(g.keepErasing)
	g.background.Go(g.keepProtecting)
	g.background.Go(g.keepSharingProtection)
	g.background.Go(g.keepShipping)
	if !view.IsRail() {
		g.background.Go(g.keepRailsCurrent)
		g.background.Go(g.keepOnlyGate)
	} else {
		g.background.Go(g.keepWatchingVaults)
	}
	g.background.Go(g.keepComparingPins)
	g.background.Go(func() {
		notify.Run(g.stopping, notify.Options{
			Gate: view.Config.Document.Name, Console: view.Config.Document.URL, Outbox: l, Reveal: connector.Reveal, Log: options.Log, Now: g.Now,
			Channels: func() map[string]notice.Channel {
				if !l.Leads() {
					return nil
				}
				return g.View().Config.Document.Notify
			},
		})
	})
	return g, nil
}

// Close lets what is running finish, and closes the ledger. Close the doors first.
func (g *Gate) Close() error {
	g.stop()
	g.background.Wait()
	g.closeConnectors(nil)
	return g.ledger.Close()
}

// View returns the configuration in force and the head of the log.
func (g *Gate) View() *ledger.View { return g.ledger.View() }

// do runs a command, and returns its own error only once that is on record.
func do[T any](g *Gate, command func(*state.State) (T, error)) (T, error) {
	return doBy(g, g.ledger.Do, command)
}

func doBy[T any](g *Gate, writer func(func(*state.State)) error, command func(*state.State) (T, error)) (T, error) {
	var result, nothing T
	var refusal error
	if err := g.leapt(); err != nil {
		return nothing, err
	}
	if err := writer(func(s *state.State) { result, refusal = command(s) }); err != nil {
		return nothing, g.unavailable(err)
	}
	return result, refusal
}

// unavailable keeps an internal cause in the process log.
func (g *Gate) unavailable(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ledger.ErrBusy) {
		return action.Because(action.Busy, "the gate has more calls than it can record; nothing has run, so call again shortly")
	}
	if !errors.Is(err, context.Canceled) { // as when a caller hangs up
		g.options.Log.Error("the ledger failed", "error", err)
	}
	return action.Because(action.Unavailable, "the gate cannot use its log just now, and does nothing without it; send the same request again. If this lasts, its operator should check the database and the room on its disk")
}

func entropy() (e action.Entropy) {
	rand.Read(e[:])
	return e.AsUUID()
}
