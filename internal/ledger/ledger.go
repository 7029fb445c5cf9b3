// Package ledger keeps the log, and the state that folds from it, in SQLite or
// PostgreSQL. One writer runs whatever has queued and commits it in one
// transaction, with no timer: the busier the gate, the larger the batch.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/failpoint"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// maxBatch bounds how long the first in a queue waits for the last.
const maxBatch = 512

// Errors that callers tell apart.
var (
	ErrNoLog   = errors.New("there is no log in this database")
	ErrRetired = errors.New("this log was retired by `countersign backup --final`; it goes on wherever that backup is restored")
	ErrClosed  = errors.New("the ledger is closed")
)

var errHoldsLog = errors.New("this database holds a log already, and is left as it is; give this gate a database of its own")

// Options are what a ledger needs beside its database.
type Options struct {
	Kinds op.Kinds
	Now   func() time.Time
	// SealKey gives the secret that vouches for the stored roster and configuration while these keys
	// are in force, or nil if they are not held. It is kept outside the database.
	SealKey func(op.GateKeys) []byte
	// Copy opens a log that has been retired, as the copy in its final backup is.
	Copy bool
	// AroundCommit, if set, runs each commit. It is where tests lose a write, or only the news of it.
	AroundCommit func(commit func() error) error
}

// A Ledger is an open log. Its Reader sees what has been committed.
type Ledger struct {
	Reader
	database Database
	options  Options
	pool     *sql.DB
	view     atomic.Pointer[View]
	viewing  sync.RWMutex
	// tasks spares the doors a query on every request. The writer does not rely on it.
	tasks    *lru.Cache[action.ID, *state.Task]
	watchers watchers
	vitals   vitals

	closing sync.RWMutex
	closed  bool
	queue   chan *job
	stopped chan struct{}
	session *session // the writer's alone; nil after a failure
}

// A View is the log's head at one commit.
type View struct {
	state.Head
	Tree entry.Tree
}

type job struct {
	run  func(*state.State)
	done chan error
}

// Create makes a new log, whose first entry is the one that found records.
// It never touches a database that holds a log already.
func Create(ctx context.Context, database Database, options Options, found func(*state.State) error) error {
	pool, err := database.open(true)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := migrate(ctx, database, pool); err != nil {
		return err
	}
	s, err := connect(ctx, database, options)
	if err != nil {
		return err
	}
	defer s.close()
	if last, err := s.lastIndex(ctx); err != nil || last >= 0 {
		return errors.Join(errHoldsLog, err)
	}
	s.state = state.New(options.Kinds, s, s)
	s.state.Advance(options.Now())
	if err := errors.Join(found(s.state), s.err); err != nil {
		return err
	}
	return s.commit()
}

// Open starts the writer on an existing log. It never makes one: missing state is not a new install.
func Open(ctx context.Context, database Database, options Options) (_ *Ledger, err error) {
	l := &Ledger{database: database, options: options, queue: make(chan *job, maxBatch), stopped: make(chan struct{})}
	if options.AroundCommit == nil {
		l.options.AroundCommit = func(commit func() error) error { return commit() }
	}
	if l.pool, err = database.open(false); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.pool.Close()
		}
	}()
	const readers = 8
	l.pool.SetMaxOpenConns(readers)
	l.pool.SetMaxIdleConns(readers)
	l.Reader = newReader(&statements{on: l.pool, publishing: &l.viewing})
	l.tasks, _ = lru.New[action.ID, *state.Task](1 << 14) // fails only for a size below one
	if err := l.pool.PingContext(ctx); err != nil {
		return nil, err
	}
	if last, err := l.lastIndex(ctx); err != nil || last < 0 {
		return nil, errors.Join(ErrNoLog, err)
	}
	if err := migrate(ctx, database, l.pool); err != nil {
		return nil, err
	}
	if err := l.resume(); err != nil {
		return nil, err
	}
	go l.write()
	return l, nil
}

// View returns the head as of the last commit. It has all that any read has returned.
func (l *Ledger) View() *View { return l.view.Load() }

// Do runs a command in the writer and returns once its entries are durable.
// Nothing that the command learnt may be used if Do fails, and the entries may
// or may not have been kept. A command can be run twice; only the last run counts.
func (l *Ledger) Do(command func(*state.State)) error {
	j := &job{command, make(chan error, 1)}
	l.closing.RLock()
	if l.closed {
		l.closing.RUnlock()
		return ErrClosed
	}
	l.queue <- j
	l.closing.RUnlock()
	return <-j.done
}

// Close finishes what has queued.
func (l *Ledger) Close() error {
	l.closing.Lock()
	if !l.closed {
		l.closed = true
		close(l.queue)
	}
	l.closing.Unlock()
	<-l.stopped
	return l.pool.Close()
}

func (l *Ledger) write() {
	defer close(l.stopped)
	defer l.discard()
	for first := range l.queue {
		batch := []*job{first}
		for len(batch) < maxBatch && len(l.queue) > 0 {
			batch = append(batch, <-l.queue)
		}
		l.run(batch)
	}
}

func (l *Ledger) run(batch []*job) {
	err := l.resume()
	if err == nil {
		if err = l.session.decide(l.options.Now(), batch); err != nil && len(batch) > 1 {
			// Nothing has been written. Try each alone, so that one damaged row fails only whoever reads it.
			l.discard()
			for _, j := range batch {
				l.run([]*job{j})
			}
			return
		}
	}
	if err == nil {
		err = l.commit()
	}
	if err != nil {
		l.vitals.failed()
		// The cache may now be ahead of the database or behind it. Only the database knows.
		l.discard()
	}
	for _, j := range batch {
		j.done <- err
	}
}

func (l *Ledger) commit() error {
	s := l.session
	if len(s.entries) > 0 || len(s.outbox) > 0 {
		l.viewing.Lock()
		defer l.viewing.Unlock()
		began := time.Now()
		if err := failpoint.Commit(s.reached, func() error { return l.options.AroundCommit(s.commit) }); err != nil {
			l.watchers.wake(s.actions.dirty) // it may have been kept, and then no later commit will tell them
			return err
		}
		l.vitals.committed(s, time.Since(began))
		l.view.Store(&View{s.state.Head, s.tree})
		for id := range s.tasks.dirty {
			l.tasks.Add(id, s.tasks.rows[id])
		}
		l.watchers.wake(s.actions.dirty)
	}
	s.committed()
	l.forget(s)
	return nil
}

// resume gives the writer a session if it has none. Start-up and recovery are this same code.
func (l *Ledger) resume() error {
	if l.session != nil {
		return nil
	}
	ctx := context.Background()
	s, err := connect(ctx, l.database, l.options)
	if err != nil {
		return err
	}
	if err = s.load(ctx, l.options.Kinds); err == nil {
		err = l.checkContinuity(s)
	}
	if err != nil {
		s.close()
		return err
	}
	l.session = s
	l.tasks.Purge()
	l.shared.Purge()
	l.view.Store(&View{s.state.Head, s.tree})
	return nil
}

// checkContinuity refuses a database that no longer holds what this process has acknowledged.
func (l *Ledger) checkContinuity(s *session) error {
	known := l.View()
	if known == nil {
		return nil
	}
	want, err := known.Tree.Root()
	if got, ok := s.Root(known.Size); err != nil || !ok || got != want {
		return errors.Join(fmt.Errorf("the database no longer holds the %d entries that were committed; it has been rolled back or replaced", known.Size), err, s.err)
	}
	return nil
}

func (l *Ledger) discard() {
	if l.session != nil {
		l.session.close()
		l.session = nil
	}
}

// Task returns a task, or nil.
func (l *Ledger) Task(ctx context.Context, id action.ID) (*state.Task, error) {
	if task, ok := l.tasks.Get(id); ok {
		return task, nil
	}
	task, err := l.task(ctx, id)
	if task != nil {
		// A revocation that committed meanwhile has put its own version there, and that one stays.
		if newer, ok, _ := l.tasks.PeekOrAdd(id, task); ok {
			task = newer
		}
	}
	return task, err
}
