package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A session implements state.Tables and state.Log: from its cache where it can, and else from the database.

func (s *session) Fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *session) Append(e *entry.Entry) {
	var salt action.Salt
	rand.Read(salt[:])
	sealed, err := e.Seal(salt)
	if s.Fail(err); err == nil {
		hashes, err := s.tree.Append(e.Hash)
		s.Fail(err)
		s.entries = append(s.entries, storedEntry{sealed, hashes})
		switch f := e.Facts; {
		case f.Proposed != nil:
			s.reached = append(s.reached, f.Proposed.State)
			if f.Proposed.State == action.Running && s.crew != nil {
				s.holders.keep(f.Proposed.Action, s.crew.self)
			}
		case f.Moved != nil:
			s.reached = append(s.reached, f.Moved.State)
		case f.Dispatched != nil:
			for _, id := range f.Dispatched.Actions {
				if s.reached = append(s.reached, action.Running); s.crew != nil {
					s.holders.put(id, s.crew.self)
				}
			}
		case f.Erased != nil:
			s.erased = append(s.erased, f.Erased.Entries...)
		}
	}
}

func (s *session) Root(size int64) (action.Hash, bool) {
	if size < 1 || size > s.committedSize() {
		return action.Hash{}, false
	}
	root, err := tlog.TreeHash(size, s.hashReader(context.Background()))
	s.Fail(err)
	return action.Hash(root), err == nil
}

func (s *session) Action(id action.ID) *state.Action { return s.actions.get(s, id, s.loadAction) }
func (s *session) SaveAction(a *state.Action)        { s.actions.put(a.ID, a) }
func (s *session) Task(id action.ID) *state.Task     { return s.tasks.get(s, id, s.task) }
func (s *session) SaveTask(t *state.Task)            { s.tasks.put(t.Task, t) }

// loadAction does not take a row's word that an action is approved and unsent,
// since its signatures would still be good if the row had been wound back.
func (s *session) loadAction(ctx context.Context, id action.ID) (*state.Action, error) {
	a, err := s.Reader.Action(ctx, id)
	if a == nil || a.State != action.Approved {
		return a, err
	}
	var row entryRow
	const dispatched = `{"dispatched"`
	return a, s.each(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx > $1 AND substr(facts, 1, 13) = $2`, []any{a.Latest().Index, []byte(dispatched)}, row.columns(), func() error {
		e, err := row.open()
		if err == nil && slices.Contains(e.Facts.Dispatched.Actions, id) {
			err = fmt.Errorf("the database calls action %s approved, and entry %d has sent it already; someone has edited the database", id, e.Index)
		}
		return err
	})
}

// matching returns, oldest first, the actions that match in the database or in this batch.
func (s *session) matching(filter Filter, matches func(*state.Action) bool) (found []*state.Action) {
	stored, err := s.Actions(context.Background(), filter)
	s.Fail(err)
	for _, a := range stored {
		if _, changed := s.actions.dirty[a.ID]; !changed {
			found = append(found, a)
		}
	}
	for id := range s.actions.dirty {
		if a := s.actions.rows[id]; slices.Contains(filter.States, a.State) && matches(a) {
			found = append(found, a)
		}
	}
	slices.SortFunc(found, func(a, b *state.Action) int { return cmp.Compare(a.ID.Index(), b.ID.Index()) })
	return found
}

func (s *session) Waiting(task action.ID) (ids []action.ID) {
	filter := Filter{Task: task, States: []action.State{action.Held, action.Approved}}
	for _, a := range s.matching(filter, func(a *state.Action) bool { return a.Proposed.By.Task == task }) {
		ids = append(ids, a.ID)
	}
	return ids
}

func (s *session) Marked(mark action.Hash, limit int) []*state.Action {
	live := []action.State{action.Held, action.Approved, action.Running, action.Submitted, action.Unknown, action.Succeeded}
	found := s.matching(Filter{Mark: mark, States: live, Limit: limit}, func(a *state.Action) bool { return slices.Contains(a.Proposed.Marks, mark) })
	slices.Reverse(found)
	return found[:min(len(found), limit)]
}

func (s *session) Children(task action.ID) (ids []action.ID) {
	children, err := s.tasksWhere(context.Background(), `t.parent > 0 AND t.parent = $1 ORDER BY t.idx`, task.Index())
	s.Fail(err)
	for id := range s.tasks.dirty {
		if t := s.tasks.rows[id]; t.Parent == task && id.Index() >= s.committedSize() {
			children = append(children, t)
		}
	}
	for _, child := range children {
		ids = append(ids, child.Task)
	}
	return ids
}

func (s *session) ListEntry(list, key string) *op.ListEntry {
	const longerThanAnyKey = 4096 // so that an agent cannot fill the cache with misses
	if len(key) > longerThanAnyKey {
		return nil
	}
	return s.lists.get(s, listKey{list, key}, func(ctx context.Context, k listKey) (*op.ListEntry, error) {
		return s.Reader.ListEntry(ctx, k.list, k.key)
	})
}

func (s *session) SaveListEntry(list, key string, e *op.ListEntry) {
	s.lists.put(listKey{list, key}, e)
}

func (s *session) Claim(key action.Hash) *state.Claim        { return s.claims.get(s, key, s.Reader.Claim) }
func (s *session) SaveClaim(key action.Hash, c *state.Claim) { s.claims.put(key, c) }

func (s *session) Meter(key action.Hash) state.Meter        { return s.meters.get(s, key, s.loadMeter) }
func (s *session) SaveMeter(key action.Hash, m state.Meter) { s.meters.put(key, m) }
