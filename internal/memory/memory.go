// Package memory keeps a state's tables with no database, for policy tests and replay.
package memory

import (
	"sort"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Tables are state.Tables. They forget an action once nothing more can happen to it.
type Tables struct {
	// Now is the time at which meters are saved. It must not go back.
	Now time.Time
	// Roots are the log's Merkle roots by size, as far as the owner keeps them.
	Roots map[int64]action.Hash
	// Counts has how many actions were last in each state.
	Counts map[action.State]int

	actions  map[action.ID]*state.Action
	tasks    map[action.ID]*state.Task
	lists    map[[2]string]*op.ListEntry
	claims   map[action.Hash]*state.Claim
	meters   map[action.Hash]*meter
	readings int
}

// A meter keeps of its past only when Spent changed, since nothing else is ever read from there.
type meter struct {
	state.Meter
	readings []reading
}

type reading struct{ at, spent int64 }

// New returns empty tables.
func New() *Tables {
	return &Tables{
		Roots: map[int64]action.Hash{}, Counts: map[action.State]int{}, actions: map[action.ID]*state.Action{}, tasks: map[action.ID]*state.Task{},
		lists: map[[2]string]*op.ListEntry{}, claims: map[action.Hash]*state.Claim{}, meters: map[action.Hash]*meter{},
	}
}

// Size is about how many bytes the rows take, without the entries and texts that they point to.
func (m *Tables) Size() int {
	return 1200*len(m.actions) + 400*len(m.tasks) + 300*len(m.lists) + 250*len(m.claims) + 150*len(m.meters) + 20*m.readings
}

// Root implements state.Tables.
func (m *Tables) Root(size int64) (action.Hash, bool) { return m.Roots[size], !m.Roots[size].IsZero() }

// Action implements state.Tables.
func (m *Tables) Action(id action.ID) *state.Action { return m.actions[id] }

// Keeps reports whether more can happen to an action. A bank can always have more to say.
func Keeps(a *state.Action) bool {
	return a.State.Unfinished() || a.Settleable(action.Failed) || a.Dispatch() != nil && !a.Proposed.Amount.IsZero()
}

// SaveAction implements state.Tables.
func (m *Tables) SaveAction(a *state.Action) {
	if before := m.actions[a.ID]; before != nil {
		if m.Counts[before.State]--; m.Counts[before.State] == 0 {
			delete(m.Counts, before.State)
		}
	}
	m.Counts[a.State]++
	if Keeps(a) {
		m.actions[a.ID] = a
	} else {
		delete(m.actions, a.ID)
	}
}

// Task implements state.Tables.
func (m *Tables) Task(id action.ID) *state.Task { return m.tasks[id] }

// SaveTask implements state.Tables.
func (m *Tables) SaveTask(t *state.Task) { m.tasks[t.Task] = t }

// ListEntry implements state.Tables.
func (m *Tables) ListEntry(list, key string) *op.ListEntry { return m.lists[[2]string{list, key}] }

// SaveListEntry implements state.Tables.
func (m *Tables) SaveListEntry(list, key string, e *op.ListEntry) { m.lists[[2]string{list, key}] = e }

// Claim implements state.Tables.
func (m *Tables) Claim(key action.Hash) *state.Claim { return m.claims[key] }

// SaveClaim implements state.Tables.
func (m *Tables) SaveClaim(key action.Hash, c *state.Claim) { m.claims[key] = c }

// Meter implements state.Tables.
func (m *Tables) Meter(key action.Hash) state.Meter { return m.MeterAt(key, m.Now) }

// MeterAt implements state.Tables.
func (m *Tables) MeterAt(key action.Hash, t time.Time) state.Meter {
	meter, _ := m.Reading(key, t)
	return meter
}

// Reading is MeterAt, and also reports whether the meter had been saved by then.
func (m *Tables) Reading(key action.Hash, t time.Time) (state.Meter, bool) {
	kept, at := m.meters[key], t.UnixMicro()
	switch {
	case kept == nil || at < kept.readings[0].at:
		return state.Meter{}, false
	case at >= kept.readings[len(kept.readings)-1].at:
		return kept.Meter, true
	}
	after := sort.Search(len(kept.readings), func(i int) bool { return kept.readings[i].at > at })
	return state.Meter{Spent: kept.readings[after-1].spent}, true
}

// SaveMeter implements state.Tables.
func (m *Tables) SaveMeter(key action.Hash, saved state.Meter) {
	kept, at := m.meters[key], m.Now.UnixMicro()
	if kept == nil {
		kept = new(meter)
		m.meters[key] = kept
	}
	if last := len(kept.readings) - 1; last >= 0 && (kept.readings[last].at == at || kept.Spent == saved.Spent) {
		kept.readings[last].spent = saved.Spent
	} else {
		kept.readings = append(kept.readings, reading{at, saved.Spent})
		m.readings++
	}
	kept.Meter = saved
}
