package ledger

import (
	"crypto/hmac"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// A change tells other replicas how to keep their caches through one commit. Folding its entries
// would not do: a row that the cache lacked would be read as the commit has left it.
type change struct {
	Now time.Time `json:"now"`
	// Leaves are the hashes of its entries, end to end.
	Leaves []byte `json:"leaves,omitempty"`
	// Meters come with their values, since nearly every commit needs them.
	Meters  []byte        `json:"readings,omitempty"`
	Files   bool          `json:"files,omitzero"`
	Actions []action.ID   `json:"actions,omitempty"`
	Tasks   []action.ID   `json:"tasks,omitempty"`
	Claims  []action.Hash `json:"claims,omitempty"`
	Lists   bool          `json:"lists,omitzero"`
	Erased  bool          `json:"erased,omitzero"`
	// Unsettled is set if an action ended submitted or unknown.
	Unsettled bool `json:"unsettled,omitzero"`
}

// keptChanges is how far a replica may lag before it drops its cache instead.
const keptChanges = 1024

// change describes what the session is about to commit.
func (s *session) change() *change {
	c := &change{
		Now: s.state.Now, Tasks: slices.Collect(maps.Keys(s.tasks.dirty)), Lists: len(s.lists.dirty) > 0, Meters: s.packMeters(), Files: s.mustFile(),
		Erased: s.erased != nil, Unsettled: slices.ContainsFunc(s.reached, action.State.Unsettled),
	}
	for _, dirty := range []map[action.ID]struct{}{s.actions.dirty, s.holders.dirty} {
		for id := range dirty {
			if id.Index() < s.committedSize() { // nobody else knows of a new one
				c.Actions = append(c.Actions, id)
			}
		}
	}
	if s.crew == nil {
		return c
	}
	c.Claims = slices.Collect(maps.Keys(s.claims.dirty))
	for _, e := range s.entries {
		c.Leaves = append(c.Leaves, e.hashes[0][:]...)
	}
	return c
}

// nextChange names the one place in the log's history where the next change can stand.
func (s *session) nextChange() []byte {
	return binary.BigEndian.AppendUint64(append([]byte("change "), s.last[:]...), uint64(s.crew.changes+1))
}

// telling returns the statements that pass a change on.
func (s *session) telling(c *change) ([]write, error) {
	body, err := op.Encode(c)
	number := s.crew.changes + 1
	writes := []write{{`INSERT INTO changes (number, body) VALUES ($1, $2)`, []any{number, sealed(s.sealKey, s.nextChange(), body)}}}
	if number%(keptChanges/4) == 0 {
		writes = append(writes, write{`DELETE FROM changes WHERE number <= $1`, []any{number - keptChanges}})
	}
	return writes, err
}

// follow takes the cache through other replicas' commits, and reports whether that has brought it to the head
// with this seal. If not, governance has changed, or changes are missing, and the session must load afresh.
func (s *session) follow(missed [][]byte, seal []byte) (changes []*change, ok bool) {
	for _, stored := range missed {
		c := new(change)
		if body, ok := unsealed(s.sealKey, s.nextChange(), stored); !ok || json.Unmarshal(body, c) != nil {
			return nil, false
		}
		for leaf := range slices.Chunk(c.Leaves, len(s.last)) {
			s.last = action.Hash(leaf)
			if _, err := s.tree.Append(s.last); err != nil {
				return nil, false
			}
		}
		s.state.Size, s.crew.changes = s.tree.Size(), s.crew.changes+1
		s.state.Advance(c.Now)
		if s.keepUp(c) != nil {
			return nil, false
		}
		s.actions.drop(c.Actions)
		s.holders.drop(c.Actions)
		s.tasks.drop(c.Tasks)
		s.claims.drop(c.Claims)
		if c.Lists {
			clear(s.lists.rows)
		}
		changes = append(changes, c)
	}
	s.trim()
	return changes, hmac.Equal(seal, s.currentSeal())
}
