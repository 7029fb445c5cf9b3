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
	Stretch(ctx context.Context, meter action.Hash, from int64) (instants []int64, meters []state.Meter, until int64, err error)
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
	claims map[action.Hash]*state.Claim
	// stretches hold this many readings between them.
	stretches map[window]*stretch
	readings  int
}

type window struct {
	meter  action.Hash
	length time.Duration
}

// A stretch follows the far end of a window along a meter's readings, so that not every call need ask for one.
type stretch struct {
	instants []int64
	meters   []state.Meter
	until    int64
}

func (p *past) fail(err error) { p.err = cmp.Or(p.err, err) }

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
	if len(p.claims) >= 1<<15 {
		clear(p.claims)
	}
	p.claims[key] = claim
	return claim
}

// meter returns a window's meter as it stood at its far end, which never goes back.
func (p *past) meter(w window, t time.Time) state.Meter {
	if t.After(p.until) {
		t, w.length = p.until, 0
	}
	s, at := p.stretches[w], t.UnixMicro()
	if s == nil || at > s.until {
		if p.readings >= 1<<19 {
			p.stretches, p.readings = map[window]*stretch{}, 0
		}
		var err error
		s = new(stretch)
		s.instants, s.meters, s.until, err = p.Stretch(context.WithoutCancel(p.ctx), w.meter, at)
		p.fail(err)
		p.stretches[w], p.readings = s, p.readings+len(s.meters)+4
	}
	for len(s.instants) > 1 && s.instants[1] <= at {
		s.instants, s.meters = s.instants[1:], s.meters[1:]
	}
	return s.meters[0]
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
	// listing is set while a list changes, which asks for no claim that an action took.
	listing bool
}

func (w *world) Claim(key action.Hash) *state.Claim {
	if claim := w.Tables.Claim(key); claim != nil || w.listing {
		return claim
	}
	return w.past.claim(key)
}

func (w *world) Meter(key action.Hash) state.Meter { return w.MeterAt(key, w.Now) }

func (w *world) MeterAt(key action.Hash, t time.Time) state.Meter {
	if meter, saved := w.Reading(key, t); saved {
		return meter
	}
	return w.past.meter(window{key, w.Now.Sub(t)}, t)
}

// sent stands for the story of any action that has left the gate, and its first entry for that of any other.
var sent = []*entry.Entry{{}, {Facts: entry.Facts{Dispatched: new(entry.Dispatched)}}}

// SaveAction keeps no payload, and lets no action change the gate: lists are as people had them.
func (w *world) SaveAction(a *state.Action) {
	if !memory.Keeps(a) {
		w.Tables.SaveAction(a)
		return
	}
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
