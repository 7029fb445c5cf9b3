package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A session is the writer's connection and all that it has cached or not yet
// committed. It is the core's tables and log, and is thrown away whole at the first error.
type session struct {
	Reader
	database Database
	db       *sql.DB
	conn     *sql.Conn
	state    *state.State
	tree     entry.Tree
	err      error

	entries  []storedEntry
	frozenBy action.ID // as the database has it
	actions  table[action.ID, *state.Action]
	tasks    table[action.ID, *state.Task]
	lists    table[listKey, *op.ListEntry]
	claims   table[action.Hash, *state.Claim]
	meters   table[action.Hash, state.Meter]
	// readings lasts for one batch, whose calls all look back to the same instants.
	readings table[readingKey, state.Meter]
}

type (
	listKey    struct{ list, key string }
	readingKey struct {
		meter action.Hash
		at    int64
	}
	storedEntry struct {
		*entry.Sealed
		hashes []tlog.Hash
	}
)

// A table is a write-back cache of rows, which remembers absence too.
type table[K comparable, V any] struct {
	rows  map[K]V
	dirty map[K]struct{}
}

func (t *table[K, V]) get(s *session, key K, load func(context.Context, K) (V, error)) V {
	value, cached := t.rows[key]
	if !cached {
		var err error
		value, err = load(context.Background(), key)
		s.Fail(err)
		t.keep(key, value)
	}
	return value
}

func (t *table[K, V]) keep(key K, value V) {
	if t.rows == nil {
		t.rows, t.dirty = map[K]V{}, map[K]struct{}{}
	}
	t.rows[key] = value
}

func (t *table[K, V]) put(key K, value V) {
	t.keep(key, value)
	t.dirty[key] = struct{}{}
}

// committed forgets what was dirty, and everything once there is more than most.
func (t *table[K, V]) committed(most int) {
	if clear(t.dirty); len(t.rows) > most {
		clear(t.rows)
	}
}

func connect(ctx context.Context, database Database) (_ *session, err error) {
	s := &session{database: database}
	if s.db, err = database.open(false); err != nil {
		return nil, err
	}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	s.Reader = newReader(&statements{on: s.conn})
	if err := database.becomeWriter(ctx, s.conn); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) close() {
	for _, stmt := range s.prepared.Range {
		stmt.(*sql.Stmt).Close()
	}
	s.conn.Close()
	s.db.Close()
}

// load reads only the two ends of the log, so start-up does not grow with it.
func (s *session) load(ctx context.Context, kinds op.Kinds) error {
	index, err := s.lastIndex(ctx)
	if err != nil {
		return err
	}
	first, err := s.Entry(ctx, 0)
	if err != nil {
		return err
	}
	last, err := s.Entry(ctx, index)
	if err != nil {
		return err
	}
	var frozenBy []byte
	if _, err := s.one(ctx, `SELECT frozen_by FROM gate`, nil, &frozenBy); err != nil {
		return err
	}
	if frozenBy != nil {
		if err := s.frozenBy.UnmarshalText(frozenBy); err != nil {
			return err
		}
	}
	if s.tree, err = entry.LoadTree(index+1, s.hashReader(ctx)); err != nil {
		return err
	}
	s.state = state.New(kinds, s, s)
	return s.state.Resume(first, last, s.frozenBy)
}

// decide runs a batch against the cache. All of it happens at one instant.
func (s *session) decide(now time.Time, batch []*job) (err error) {
	defer func() {
		if bug := recover(); bug != nil {
			err = errors.Join(s.err, fmt.Errorf("panic: %v\n%s", bug, debug.Stack()))
		}
	}()
	s.state.Advance(now)
	for _, j := range batch {
		if j.run(s.state); s.err != nil {
			break
		}
	}
	return s.err
}

func (s *session) commit() error {
	writes, err := s.writes()
	if err != nil {
		return err
	}
	return s.database.commit(context.Background(), s, writes)
}

func (s *session) committed() {
	const most = 1 << 17
	s.entries, s.frozenBy = nil, s.state.Freeze
	// Only a running action is about to be needed again. One that waits for people is read afresh.
	maps.DeleteFunc(s.actions.rows, func(_ action.ID, a *state.Action) bool { return a == nil || a.State != action.Running })
	s.actions.committed(most)
	s.tasks.committed(most / 8)
	s.lists.committed(most)
	s.claims.committed(most)
	s.meters.committed(most)
	s.readings.committed(0)
}

// The rest implements state.Tables and state.Log.

func (s *session) Fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *session) Append(e *entry.Entry) {
	var salt action.Salt
	rand.Read(salt[:])
	sealed, err := e.Seal(salt)
	if s.Fail(err); err == nil {
		hashes, err := s.tree.Append(e.Hash)
		s.Fail(err)
		s.entries = append(s.entries, storedEntry{sealed, hashes})
	}
}

func (s *session) Root(size int64) (action.Hash, bool) {
	if size < 1 || size > s.tree.Size()-int64(len(s.entries)) {
		return action.Hash{}, false
	}
	root, err := tlog.TreeHash(size, s.hashReader(context.Background()))
	s.Fail(err)
	return action.Hash(root), err == nil
}

func (s *session) Action(id action.ID) *state.Action { return s.actions.get(s, id, s.Reader.Action) }
func (s *session) SaveAction(a *state.Action)        { s.actions.put(a.ID, a) }
func (s *session) Task(id action.ID) *state.Task     { return s.tasks.get(s, id, s.task) }
func (s *session) SaveTask(t *state.Task)            { s.tasks.put(t.Task, t) }

func (s *session) Waiting(task action.ID) (ids []action.ID) {
	stored, err := s.Actions(context.Background(), Filter{Task: task, States: []action.State{action.Held, action.Approved}})
	s.Fail(err)
	for _, a := range stored {
		if _, cached := s.actions.rows[a.ID]; !cached {
			s.actions.keep(a.ID, a)
		}
	}
	for id, a := range s.actions.rows {
		if a != nil && a.Proposed.By.Task == task && a.State.Waiting() {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b action.ID) int { return cmp.Compare(a.Index(), b.Index()) })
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

func (s *session) Meter(key action.Hash) state.Meter {
	return s.meters.get(s, key, func(ctx context.Context, key action.Hash) (state.Meter, error) {
		return s.reading(ctx, readingKey{key, s.state.Now.UnixMicro()})
	})
}

func (s *session) MeterAt(key action.Hash, t time.Time) state.Meter {
	return s.readings.get(s, readingKey{key, t.UnixMicro()}, s.reading)
}

func (s *session) SaveMeter(key action.Hash, m state.Meter) { s.meters.put(key, m) }
