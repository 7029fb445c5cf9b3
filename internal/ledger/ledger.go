// Package ledger keeps the log, and the state that folds from it, in SQLite or
// PostgreSQL. One writer runs whatever has queued and commits it in one
// transaction, with no timer: the busier the gate, the larger the batch.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Errors that callers tell apart.
var (
	ErrNoLog   = errors.New("there is no log in this database")
	ErrRetired = errors.New("this log was retired by `countersign backup --final`; it goes on wherever that backup is restored")
	ErrClosed  = errors.New("the ledger is closed")
	ErrBusy    = errors.New("the writer's queue is full")
)

var errHoldsLog = errors.New("this database holds a log already, and is left as it is; give this gate a database of its own")

// Options are what a ledger needs beside its database.
type Options struct {
	Kinds op.Kinds
	Now   func() time.Time
	// SealKey gives the secret that vouches for the stored roster and configuration while these keys
	// are in force, or nil if they are not held. It is kept outside the database.
	SealKey func(op.GateKeys) []byte
	// Copy opens a log that has been retired, as the copy in its final backup is. It refuses a database that a gate is serving.
	Copy bool
	// AroundCommit, if set, runs each commit of entries. It is where tests lose a write, or only the news of it.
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
	tasks    taskCache
	watchers watchers
	vitals   vitals

	unsettled, erasures atomic.Uint64
	// replica tells this process from others on a shared database.
	replica    int64
	roll       atomic.Pointer[roll]
	standsBack atomic.Bool

	closing         sync.RWMutex
	closed          bool
	urgent, offered chan *job
	halted, stopped chan struct{}
	session         *session // the writer's alone; nil after a failure
}

// A View is the log's head at one commit.
type View struct {
	state.Head
	Tree    entry.Tree
	backlog *backlog
}

// Create makes a new log, whose first entry is the one that found records.
// It never touches a database that holds a log already.
func Create(ctx context.Context, database Database, options Options, found func(*state.State) error) error {
	if err := CheckEmpty(ctx, database); err != nil {
		return err
	}
	s, err := connect(ctx, database, options, 0)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	if last, err := s.lastIndex(ctx); err != nil || last >= 0 {
		return errors.Join(errHoldsLog, err)
	}
	s.state.Advance(options.Now())
	if err := errors.Join(found(s.state), s.err); err != nil {
		return err
	}
	return s.commit(s.change())
}

// Open starts the writer on an existing log. It never makes one: missing state is not a new install.
func Open(ctx context.Context, database Database, options Options) (_ *Ledger, err error) {
	l := &Ledger{database: database, options: options, replica: 1 + rand.Int64N(math.MaxInt32-1)}
	l.urgent, l.offered, l.halted, l.stopped = make(chan *job, maxBatch), make(chan *job, maxQueued), make(chan struct{}), make(chan struct{})
	l.roll.Store(new(roll))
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
	l.Reader = newReader(&statements{on: l.pool})
	l.tasks.known, _ = lru.New[action.ID, *state.Task](1 << 14) // fails only for a size below one
	if err := l.pool.PingContext(ctx); err != nil {
		return nil, err
	}
	if last, err := l.lastIndex(ctx); err != nil || last < 0 {
		return nil, errors.Join(ErrNoLog, err)
	}
	if err := migrate(ctx, database, l.pool); err != nil {
		return nil, err
	}
	if err := l.catchUp(false); err != nil {
		l.discard()
		return nil, err
	}
	l.afterRead = l.keepViewAhead
	go l.write()
	if options.Copy {
		if err := l.checkAlone(); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// View returns the head as of the last commit. It has all that any read has returned.
func (l *Ledger) View() *View { return l.view.Load() }

// keepViewAhead follows a read, which has seen entries up to an index.
func (l *Ledger) keepViewAhead(index int64) error {
	l.viewing.RLock() // a row can be read a moment before its commit returns
	size := l.View().Size
	l.viewing.RUnlock()
	if index < size {
		return nil
	}
	return l.Refresh()
}

// Unsettled counts the commits, by any replica, that may have left an action submitted or unknown.
func (l *Ledger) Unsettled() uint64 { return l.unsettled.Load() }

// Close finishes what has queued.
func (l *Ledger) Close() error {
	l.Halt()
	<-l.stopped
	return l.pool.Close()
}
