package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/failpoint"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	// maxBatch bounds how long the first in a queue waits for the last.
	maxBatch = 512
	// maxQueued is a fraction of a second's work.
	maxQueued = 8 * maxBatch
)

// A job with nothing to run only asks for a fresh View.
type job struct {
	run  func(*state.State)
	done chan error
}

// Do runs a command in the writer and returns once its entries are durable.
// Nothing that the command learnt may be used if Do fails, and the entries may
// or may not have been kept. A command can be run twice; only the last run counts.
func (l *Ledger) Do(command func(*state.State)) error { return l.enqueue(l.urgent, command, true) }

// Offer is Do for new work from agents, which goes after all else. With too much of it queued, it fails with ErrBusy and nothing has run.
func (l *Ledger) Offer(command func(*state.State)) error { return l.enqueue(l.offered, command, false) }

func (l *Ledger) enqueue(queue chan *job, command func(*state.State), wait bool) error {
	j := &job{command, make(chan error, 1)}
	l.closing.RLock()
	switch {
	case l.closed:
		j.done <- ErrClosed
	case wait:
		queue <- j
	default:
		select {
		case queue <- j:
		default:
			j.done <- ErrBusy
		}
	}
	l.closing.RUnlock()
	return <-j.done
}

// Halt lets what has queued finish, and fails every later command. Reading goes on until Close.
func (l *Ledger) Halt() {
	l.closing.Lock()
	defer l.closing.Unlock()
	if !l.closed {
		l.closed = true
		close(l.halted)
	}
}

func (l *Ledger) write() {
	defer close(l.stopped)
	defer l.discard()
	var follow <-chan time.Time
	if l.Shared() {
		ticker := time.NewTicker(followEvery)
		defer ticker.Stop()
		follow = ticker.C
	}
	for batch := make([]*job, 0, maxBatch); ; batch = batch[:0] {
		runtime.Gosched() // those who have just been answered reply on this core, while their data is in its cache
		var offered *job
		select {
		case j := <-l.urgent:
			batch = append(batch, j)
		case offered = <-l.offered:
		case <-follow:
		case <-l.halted:
			if len(l.urgent)+len(l.offered) == 0 {
				return
			}
		}
		if batch = fill(batch, l.urgent); offered != nil {
			batch = append(batch, offered)
		}
		clear(l.run(fill(batch, l.offered), true))
	}
}

func fill(batch []*job, queue chan *job) []*job {
	for len(batch) < maxBatch && len(queue) > 0 {
		batch = append(batch, <-queue)
	}
	return batch
}

// run returns the batch that it has answered. One that is open takes in what has queued while it waited for its turn.
func (l *Ledger) run(batch []*job, open bool) []*job {
	writes := slices.ContainsFunc(batch, func(j *job) bool { return j.run != nil })
	err := l.catchUp(writes)
	if err == nil && writes {
		if open {
			batch = fill(fill(batch, l.urgent), l.offered)
		}
		if err = l.session.decide(l.options.Now(), batch); err != nil && len(batch) > 1 {
			// Nothing has been written. Try each alone, so that one damaged row fails only whoever reads it.
			l.discard()
			for _, j := range batch {
				l.run([]*job{j}, false)
			}
			return batch
		}
		if err == nil {
			err = l.commit()
		}
	}
	if err != nil {
		l.vitals.failed(writes)
		// The cache may now be ahead of the database or behind it. Only the database knows.
		l.discard()
	}
	for _, j := range batch {
		j.done <- err
	}
	return batch
}

func (l *Ledger) commit() error {
	s := l.session
	defer s.committed()
	if len(s.entries)+len(s.besides)+len(s.holders.dirty) == 0 {
		return s.endTurn()
	}
	l.viewing.Lock()
	defer l.viewing.Unlock()
	c, began := s.change(), time.Now()
	err := failpoint.Commit(s.reached, func() error {
		if around := l.options.AroundCommit; around != nil && len(s.entries) > 0 {
			return around(func() error { return s.commit(c) })
		}
		return s.commit(c)
	})
	if err != nil {
		l.watchers.wakeAll() // it may have been kept, and then no later commit will tell them
		return err
	}
	l.vitals.committed(s, time.Since(began))
	l.publish(c)
	if c.Erased {
		l.database.scrub(context.Background(), s)
	}
	return nil
}

// publish shows readers what the session has been through.
func (l *Ledger) publish(changes ...*change) {
	s := l.session
	for _, c := range changes {
		l.tasks.drop(c.Tasks)
		if c.Unsettled {
			l.unsettled.Add(1)
		}
		if c.Erased {
			l.forget()
		}
	}
	l.view.Store(&View{s.state.Head, s.tree, s.backlog})
	for _, c := range changes {
		l.watchers.wake(c.Actions)
	}
}

// catchUp gives the writer a session that is at the log's head. With turn set, nobody else moves that until the next commit.
func (l *Ledger) catchUp(turn bool) (err error) {
	ctx, fresh := context.Background(), l.session == nil
	if fresh {
		if l.session, err = connect(ctx, l.database, l.options, l.replica); err != nil {
			return err
		}
	}
	s := l.session
	if !fresh && s.crew == nil {
		return nil
	}
	if !fresh {
		if err := l.callRoll(s); err != nil {
			return err
		}
		seal, missed, err := s.crew.since(ctx, s.conn, turn, s.crew.changes)
		if err != nil {
			return err
		}
		if changes, ok := s.follow(missed, seal); ok {
			if changes != nil {
				l.publish(changes...)
			}
			return nil
		}
	}
	if err := l.load(ctx); err != nil {
		return err
	}
	// Only now, since a replica's presence vouches for the database.
	if fresh && s.crew != nil && !l.options.Copy {
		err = s.crew.join(ctx, s.conn, l.replica)
	}
	if err = cmp.Or(err, l.callRoll(s)); err != nil || turn {
		return err
	}
	return s.endTurn()
}

// load takes the head from the database. Start-up and recovery are this same code.
func (l *Ledger) load(ctx context.Context) error {
	s := l.session
	if err := s.load(ctx); err != nil {
		return err
	}
	if known := l.View(); known != nil {
		want, err := known.Tree.Root()
		if got, ok := s.Root(known.Size); err != nil || !ok || got != want {
			return errors.Join(fmt.Errorf("the database no longer holds the %d entries that were committed; it has been rolled back or replaced", known.Size), err, s.err)
		}
	}
	l.publish(&change{Erased: true, Unsettled: true}) // anything may have happened
	l.watchers.wakeAll()
	return nil
}

func (l *Ledger) discard() {
	if l.session != nil {
		l.roll.Store(new(roll))
		l.session.close()
		l.session = nil
	}
}
