package verify

import (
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
	meters  map[action.Hash]state.Meter
}

func newMemory() *memory {
	return &memory{
		map[int64]action.Hash{}, map[action.State]int{}, map[action.ID]*state.Action{}, map[action.ID]*state.Task{},
		map[[2]string]*op.ListEntry{}, map[action.Hash]*state.Claim{}, map[action.Hash]state.Meter{},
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
	if a.State.Unfinished() || a.Settleable(action.Failed) {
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
func (m *memory) Meter(key action.Hash) state.Meter               { return m.meters[key] }
func (m *memory) SaveMeter(key action.Hash, meter state.Meter)    { m.meters[key] = meter }
