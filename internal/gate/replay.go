package gate

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/trial"
)

// ReplayPeriod is how far back a replay goes, unless it is told otherwise.
const ReplayPeriod = 7 * 24 * time.Hour

// replays run one at a time, so that their bounds are the gate's.
type replays struct {
	turn sync.Mutex
	mu   sync.Mutex
	held map[action.ID]*heldReplay
}

// A heldReplay is that of a held change, which every signer is shown.
type heldReplay struct {
	under  *config.Config
	done   chan struct{}
	stale  time.Time
	report *op.Replay
	err    error
}

// Replay tells a person which of a period's calls would get another verdict under a stored configuration. It covers the whole period, or refuses.
func (g *Gate) Replay(ctx context.Context, who state.Principal, stored jsontext.Value, period time.Duration) (*op.Replay, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	return g.replay(ctx, stored, period, true)
}

func (g *Gate) replay(ctx context.Context, stored jsontext.Value, period time.Duration, whole bool) (*op.Replay, error) {
	g.replays.turn.Lock()
	defer g.replays.turn.Unlock()
	next, err := config.Load(stored, g.ledger.Kinds())
	if err == nil {
		err = g.View().Config.MayBecome(next)
	}
	if err != nil {
		return nil, action.Because(action.InvalidArgument, "config: %.2000s", err)
	}
	const longest = 5 * time.Minute
	bounded, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	replay := g.newReplay(next, period)
	replay.Whole = whole
	report, err := replay.Run(bounded)
	if ctx.Err() != nil {
		return nil, action.Because(action.Unavailable, "the replay was broken off; ask again")
	}
	if refusal, refused := errors.AsType[*action.Reason](err); refused && refusal.Code == action.InvalidArgument {
		return nil, refusal
	}
	return report, g.unavailable(err)
}

func (g *Gate) newReplay(next *config.Config, period time.Duration) trial.Replay {
	head, now := g.View().Head, g.Now()
	return trial.Replay{
		History: &history{Ledger: g.ledger, gate: g, trails: map[trailKey]*trail{}}, Kinds: g.ledger.Kinds(), Head: head, Next: next,
		From: now.Add(-period).Truncate(time.Second), Until: now, Bounds: trial.Bounds{Entries: 3_000_000, Bytes: 512 << 20},
	}
}

// Replayable reports whether an action is a change of the configuration that waits for signatures.
func Replayable(a *state.Action) bool {
	return a.State == action.Held && a.Change() != nil && a.Change().Config != nil
}

// ReplayOf is Replay for such an action, whose signer cannot choose the period and so gets as much of it as fits.
// It returns nil if ctx ends first; the work goes on, and its result is kept for a while.
func (g *Gate) ReplayOf(ctx context.Context, who state.Principal, a *state.Action) (*op.Replay, error) {
	switch {
	case !who.Person:
		return nil, errPeopleOnly
	case !Replayable(a):
		return nil, action.Because(action.WrongState, "action %s is not a held change of the configuration", a.ID)
	}
	r := g.replayOf(a)
	select {
	case <-r.done:
		return r.report, r.err
	case <-ctx.Done():
		return nil, nil
	}
}

func (g *Gate) replayOf(a *state.Action) *heldReplay {
	g.replays.mu.Lock()
	defer g.replays.mu.Unlock()
	inForce, now := g.View().Config, g.Now()
	maps.DeleteFunc(g.replays.held, func(_ action.ID, r *heldReplay) bool {
		return r.under != inForce || !r.stale.IsZero() && now.After(r.stale)
	})
	if r := g.replays.held[a.ID]; r != nil {
		return r
	}
	if g.replays.held == nil {
		g.replays.held = map[action.ID]*heldReplay{}
	}
	r := &heldReplay{under: inForce, done: make(chan struct{})}
	g.replays.held[a.ID] = r
	g.background.Go(func() {
		defer close(r.done)
		keep := 15 * time.Minute
		if r.report, r.err = g.replay(g.stopping, a.Change().Config.After, ReplayPeriod, false); r.err != nil {
			keep = 10 * time.Second // long enough for a page that polls to learn of it
		}
		g.replays.mu.Lock()
		defer g.replays.mu.Unlock()
		r.stale = g.Now().Add(keep)
	})
	return r
}

// history is the ledger as one replay reads it, with trails of its own.
type history struct {
	*ledger.Ledger
	gate   *Gate
	trails map[trailKey]*trail
	size   int
}

type trailKey struct {
	task  action.ID
	under *config.Config
}

func (h *history) Changes(ctx context.Context, after action.ID) ([]*state.Action, error) {
	return h.Actions(ctx, ledger.Filter{Governs: true, States: []action.State{action.Succeeded}, After: after, OldestFirst: true, Limit: 16})
}

// Origins reads a task's whole trail once, and leaves out what came after the call.
func (h *history) Origins(ctx context.Context, under *config.Config, task, call action.ID, values []string) (origins []provenance.Origin, err error) {
	const budget = 128 << 20
	key := trailKey{task, under}
	t := h.trails[key]
	if t == nil {
		if h.size > budget {
			h.trails, h.size = map[trailKey]*trail{}, 0
		}
		t = &trail{under: under, open: map[int64]bool{}}
		if err := h.gate.extend(ctx, t, task); err != nil {
			return nil, err
		}
		h.trails[key], h.size = t, h.size+t.Size()+500
	}
	searches := t.Searches()
	for _, folded := range values {
		origin, err := h.gate.find(ctx, t, folded, call.Index(), &searches)
		if err != nil {
			return nil, err
		}
		if origin.Kind != provenance.Nowhere || origin.Vouchers != nil {
			origins = append(origins, origin)
		}
	}
	return origins, nil
}
