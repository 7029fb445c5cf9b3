package trial

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/memory"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/state"
)

// A History is what a gate has committed. Its methods are the ledger's, but for the last two.
type History interface {
	TimeOf(ctx context.Context, index int64) (time.Time, error)
	FirstSince(ctx context.Context, size int64, t time.Time) (int64, error)
	Page(ctx context.Context, from, before int64) ([]*entry.Entry, map[int64]bool, error)
	Straddling(ctx context.Context, after, index int64) ([]*state.Action, error)
	Action(context.Context, action.ID) (*state.Action, error)
	Task(context.Context, action.ID) (*state.Task, error)
	Claim(context.Context, action.Hash) (*state.Claim, error)
	Readings(ctx context.Context, meter action.Hash, times ...time.Time) ([]state.Meter, error)
	// Changes returns some of the changes to the gate that succeeded, oldest first.
	Changes(ctx context.Context, after action.ID) ([]*state.Action, error)
	// Origins finds folded values in what a task had read before a call, trusting what a configuration trusts.
	Origins(ctx context.Context, under *config.Config, task, call action.ID, values []string) ([]provenance.Origin, error)
}

// The past is the state as it stood before the entry at start, read from the history as it is needed.
type past struct {
	History
	ctx   context.Context
	start int64
	// until is the last instant before that entry.
	until  time.Time
	worlds [2]*world
	err    error

	carried map[action.ID]bool
	// The second world mostly asks what the first just has.
	claims   map[action.Hash]*state.Claim
	readings map[reading]state.Meter
}

type reading struct {
	meter action.Hash
	at    int64
}

func (p *past) fail(err error) { p.err = cmp.Or(p.err, err) }

func remember[K comparable, V any](known map[K]V, key K, value V) V {
	const most = 1 << 15
	if len(known) >= most {
		clear(known)
	}
	known[key] = value
	return value
}

// claim gives only what actions took before the period. Other claims are made again from the changes that made them.
func (p *past) claim(key action.Hash) *state.Claim {
	claim, known := p.claims[key]
	if known {
		return claim
	}
	claim, err := p.Claim(context.WithoutCancel(p.ctx), key) // to watch for a deadline costs more than this query
	if p.fail(err); claim == nil || claim.State == "" || claim.Action.IsZero() || claim.Action.Index() >= p.start {
		claim = nil
	} else if claim.State.Unfinished() {
		p.carry(claim.Action)
	}
	return remember(p.claims, key, claim)
}

func (p *past) meter(key action.Hash, t time.Time) state.Meter {
	if t.After(p.until) {
		t = p.until
	}
	at := reading{key, t.UnixMicro()}
	if meter, known := p.readings[at]; known {
		return meter
	}
	meters, err := p.Readings(context.WithoutCancel(p.ctx), key, t)
	p.fail(err)
	return remember(p.readings, at, meters[0])
}

// carry brings an action from before the period into both worlds.
func (p *past) carry(id action.ID) {
	if id.Index() < p.start && !p.carried[id] {
		a, err := p.Action(p.ctx, id)
		if p.fail(err); a != nil {
			p.carryAsItWas(a)
		}
	}
}

func (p *past) carryAsItWas(a *state.Action) {
	p.carried[a.ID] = true
	a, err := state.Fold(slices.DeleteFunc(slices.Clone(a.Entries), func(e *entry.Entry) bool { return e.Index >= p.start })...)
	if p.fail(err); err != nil {
		return
	}
	keys := slices.Clone(a.Keys)
	if hold := a.Proposed.Hold; hold != nil && a.State.Unfinished() {
		keys = append(keys, hold.Repeat)
	}
	for _, w := range p.worlds {
		w.SaveAction(a)
		for _, key := range keys {
			if a.KeepsKeys && w.Tables.Claim(key) == nil {
				w.SaveClaim(key, &state.Claim{Action: a.ID, State: a.State})
			}
		}
	}
}

// A world is the period as it goes under one configuration, laid over the past.
type world struct {
	*memory.Tables
	past   *past
	config *config.Config
	trial  *state.Trial
}

func (w *world) Claim(key action.Hash) *state.Claim {
	if claim := w.Tables.Claim(key); claim != nil {
		return claim
	}
	return w.past.claim(key)
}

func (w *world) Meter(key action.Hash) state.Meter { return w.MeterAt(key, w.Now) }

func (w *world) MeterAt(key action.Hash, t time.Time) state.Meter {
	if meter, saved := w.Reading(key, t); saved {
		return meter
	}
	return w.past.meter(key, t)
}

// sent stands for the story of any action that has left the gate, and its first entry for that of any other.
var sent = []*entry.Entry{{}, {Facts: entry.Facts{Dispatched: new(entry.Dispatched)}}}

// SaveAction keeps no payload, and lets no action change the gate: lists are as people had them.
func (w *world) SaveAction(a *state.Action) {
	bare := *a
	if bare.Entries = sent[:1]; a.Dispatch() != nil {
		bare.Entries = sent
	}
	bare.Proposed = new(*a.Proposed) // a copy, since the facts share their memory with the call
	bare.Proposed.Governs = false
	w.Tables.SaveAction(&bare)
}

// A change is one to a list or to what may be paid, which took effect by the entry at an index.
type change struct {
	*op.Change
	id    action.ID
	index int64
	at    time.Time
}
