package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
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
	options  Options
	db       *sql.DB
	conn     *sql.Conn
	state    *state.State
	// crew is nil unless the database is shared.
	crew *crew
	cache
}

// A cache is the part of a session that a fresh load replaces.
type cache struct {
	tree entry.Tree
	last action.Hash // of the last entry that was committed
	// settled is a time before which no replica can record anything more.
	settled int64
	err     error

	entries []storedEntry
	reached []action.State // what the entries bring actions to
	// besides are the writes that no entry's fold makes.
	besides       []write
	noted         map[string]bool
	erased        []int64
	governance    *state.Governance // as the database has it,
	channels      []string          // and the channels that it names
	governanceSum action.Hash
	sealKey       []byte
	retired       bool
	actions       table[action.ID, *state.Action]
	holders       table[action.ID, int64]
	tasks         table[action.ID, *state.Task]
	lists         table[listKey, *op.ListEntry]
	claims        table[action.Hash, *state.Claim]
	meters        table[action.Hash, state.Meter]
	lookbacks     table[lookbackKey, *lookback]
	backlog       *backlog
}

type (
	listKey     struct{ list, key string }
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

func (t *table[K, V]) drop(keys []K) {
	for _, key := range keys {
		delete(t.rows, key)
	}
}

// committed forgets what was dirty, and everything once there is more than most.
func (t *table[K, V]) committed(most int) {
	if clear(t.dirty); len(t.rows) > most {
		clear(t.rows)
	}
}

func connect(ctx context.Context, database Database, options Options, replica int64) (_ *session, err error) {
	s := &session{database: database, options: options, cache: cache{backlog: newBacklog(0)}}
	if s.db, err = database.open(false); err != nil {
		return nil, err
	}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	s.Reader = newReader(&statements{on: s.conn})
	s.state = state.New(options.Kinds, s, s)
	if shared, ok := database.(sharedDatabase); ok {
		s.crew = &crew{sharedDatabase: shared, self: replica, roll: new(roll), missed: map[int64]time.Time{}}
	}
	if err := database.setUp(ctx, s.conn); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// takeTurn keeps other replicas from writing until the next commit or endTurn.
func (s *session) takeTurn(ctx context.Context) error {
	if s.crew == nil {
		return nil
	}
	if _, _, err := s.crew.since(ctx, s.conn, true, math.MaxInt64); err != nil {
		return err
	}
	_, err := s.one(ctx, `SELECT coalesce(max(number), 0) FROM changes`, nil, &s.crew.changes)
	return err
}

func (s *session) endTurn() error {
	if s.crew == nil {
		return nil
	}
	return s.database.commit(context.Background(), s, nil)
}

func (s *session) close() {
	for _, stmt := range s.prepared.Range {
		stmt.(*sql.Stmt).Close()
	}
	s.conn.Close()
	s.db.Close()
}

// load reads only the two ends of the log and the bounded backlog, so start-up does not grow with the log.
func (s *session) load(ctx context.Context) error {
	s.cache = cache{}
	s.shared.Purge()
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	// A newer release may have migrated the database while this replica was out of touch.
	if err := checkFormat(s.conn.QueryRowContext(ctx, selectFormat)); err != nil {
		return err
	}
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
	governance, err := s.loadGovernance(ctx, first, last.Hash)
	if err != nil {
		return err
	}
	if s.tree, err = entry.LoadTree(index+1, s.hashReader(ctx)); err != nil {
		return err
	}
	if s.backlog, err = s.loadBacklog(ctx); err != nil {
		return err
	}
	s.last, s.settled = last.Hash, last.Time.UnixMicro()
	err = s.state.Resume(first, last, governance)
	if err == nil {
		s.noteGovernance()
	}
	return err
}

func (s *session) noteGovernance() {
	if s.governance != s.state.Governance {
		s.governance, s.channels = s.state.Governance, slices.Collect(maps.Keys(s.state.Config.Document.Notify))
	}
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
		if j.run != nil && s.err == nil {
			j.run(s.state)
		}
	}
	return s.err
}

func (s *session) commit(c *change) (err error) {
	var told []write
	if s.crew != nil {
		if told, err = s.telling(c); err != nil {
			return err
		}
		s.crew.changes++
	}
	if s.state.Governance != s.governance { // the seal moves in the very commit that rotates the keys
		if s.sealKey = s.options.SealKey(s.state.OwnKeys()); s.sealKey == nil {
			return errors.New("the gate does not hold the keys that would be in force")
		}
	}
	writes, err := s.writes()
	filing, filingErr := s.filing(c)
	if err := errors.Join(err, filingErr); err != nil {
		return err
	}
	if err := s.database.commit(context.Background(), s, append(append(writes, filing...), told...)); err != nil {
		return err
	}
	return s.keepUp(c)
}

func (s *session) committed() {
	s.entries, s.reached, s.besides, s.noted, s.erased = nil, s.reached[:0], nil, nil, nil
	s.noteGovernance()
	// An action that waits for people is read afresh when they come.
	maps.DeleteFunc(s.actions.rows, func(_ action.ID, a *state.Action) bool {
		return a == nil || a.State != action.Running && a.State != action.Approved
	})
	maps.DeleteFunc(s.holders.rows, func(id action.ID, _ int64) bool { return s.actions.rows[id] == nil })
	s.trim()
}

func (s *session) trim() {
	const most = 1 << 15
	s.actions.committed(most)
	s.holders.committed(most)
	s.tasks.committed(most / 8)
	s.lists.committed(most)
	s.claims.committed(most)
	s.meters.committed(most)
	s.lookbacks.committed(most / 8)
}

func (s *session) committedSize() int64 { return s.tree.Size() - int64(len(s.entries)) }
