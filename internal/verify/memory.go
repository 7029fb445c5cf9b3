package verify

import (
	"sort"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// memory is the state.Tables of a verification. It forgets an action once nothing more can happen to it.
type memory struct {
	// roots holds a zero for each size whose root is wanted and not yet reached.
	roots   map[int64]action.Hash
	counts  map[action.State]int
	actions map[action.ID]*state.Action
	tasks   map[action.ID]*state.Task
	lists   map[[2]string]*op.ListEntry
	claims  map[action.Hash]*state.Claim
	meters  map[action.Hash][]reading
	now     time.Time
}

type reading struct {
	at time.Time
	state.Meter
}

func newMemory() *memory {
	return &memory{
		map[int64]action.Hash{}, map[action.State]int{}, map[action.ID]*state.Action{}, map[action.ID]*state.Task{},
		map[[2]string]*op.ListEntry{}, map[action.Hash]*state.Claim{}, map[action.Hash][]reading{}, time.Time{},
	}
}

func (m *memory) extend(tree *entry.Tree, e *entry.Entry) error {
	_, err := tree.Append(e.Hash)
	if _, wanted := m.roots[tree.Size()]; wanted && err == nil {
		m.roots[tree.Size()], err = tree.Root()
	}
	return err
}

func (m *memory) Root(size int64) (action.Hash, bool) { return m.roots[size], !m.roots[size].IsZero() }

func (m *memory) SaveAction(a *state.Action) {
	if before := m.actions[a.ID]; before != nil {
		if m.counts[before.State]--; m.counts[before.State] == 0 {
			delete(m.counts, before.State)
		}
	}
	m.counts[a.State]++
	if a.State.Unfinished() || a.Settleable(action.Failed) || a.Dispatch() != nil && !a.Proposed.Amount.IsZero() { // a bank can always have more to say
		m.actions[a.ID] = a
	} else {
		delete(m.actions, a.ID)
	}
}

func (m *memory) Action(id action.ID) *state.Action               { return m.actions[id] }
func (m *memory) Task(id action.ID) *state.Task                   { return m.tasks[id] }
func (m *memory) SaveTask(t *state.Task)                          { m.tasks[t.Task] = t }
func (m *memory) ListEntry(list, key string) *op.ListEntry        { return m.lists[[2]string{list, key}] }
func (m *memory) SaveListEntry(list, key string, e *op.ListEntry) { m.lists[[2]string{list, key}] = e }
func (m *memory) Claim(key action.Hash) *state.Claim              { return m.claims[key] }
func (m *memory) SaveClaim(key action.Hash, c *state.Claim)       { m.claims[key] = c }
func (m *memory) Meter(key action.Hash) state.Meter               { return m.MeterAt(key, m.now) }

func (m *memory) MeterAt(key action.Hash, t time.Time) state.Meter {
	readings := m.meters[key]
	if after := sort.Search(len(readings), func(i int) bool { return readings[i].at.After(t) }); after > 0 {
		return readings[after-1].Meter
	}
	return state.Meter{}
}

// Only Spent is ever read from the past, so a reading that leaves it as it was takes the last one's place.
func (m *memory) SaveMeter(key action.Hash, meter state.Meter) {
	readings := m.meters[key]
	if last := len(readings) - 1; last >= 0 && (readings[last].at.Equal(m.now) || readings[last].Spent == meter.Spent) {
		readings[last].Meter = meter
	} else {
		m.meters[key] = append(readings, reading{m.now, meter})
	}
}
