package admission

import (
	"context"
	"sync/atomic"
	"time"
)

// A Line is a connection, as its requests and its listener know it.
type Line struct {
	// Leaving ends when the process is told to stop, and Stopping when it then takes no more requests.
	Leaving, Stopping context.Context

	busy, used atomic.Bool
	// due, if set, is when the answer under way must have been taken.
	due atomic.Pointer[time.Time]
}

type lineKey struct{}

// WithLine returns the context for a connection's requests.
func WithLine(ctx context.Context, line *Line) context.Context {
	return context.WithValue(ctx, lineKey{}, line)
}

func lineOf(ctx context.Context) *Line {
	line, _ := ctx.Value(lineKey{}).(*Line)
	return line
}

func (l *Line) serve() {
	if l != nil {
		l.busy.Store(true)
		l.used.Store(true)
	}
}

func (l *Line) rest() {
	if l != nil {
		l.busy.Store(false)
		l.due.Store(nil)
	}
}

func (l *Line) hurry(within time.Duration) {
	if l != nil {
		l.due.CompareAndSwap(nil, new(time.Now().Add(within)))
	}
}

// WriteDeadline returns when a write must end, which is after the usual time unless its answer has overdrawn.
func (l *Line) WriteDeadline(usual time.Duration) time.Time {
	if due := l.due.Load(); due != nil {
		return *due
	}
	return time.Now().Add(usual)
}

// Spare reports whether the connection may be closed to make room: no known
// caller is being served on it, and none has been since it was last asked.
func (l *Line) Spare() bool { return !l.used.Swap(false) && !l.busy.Load() }

// Leaving reports whether the process that serves a request has been told to stop.
func Leaving(ctx context.Context) bool {
	line := lineOf(ctx)
	return line != nil && line.Leaving.Err() != nil
}

// Poll makes a long poll, which answers with what there is once the process stops.
func Poll[T any](ctx context.Context, wait time.Duration, read func(context.Context, time.Duration) (T, error)) (T, error) {
	line := lineOf(ctx)
	if line == nil || wait <= 0 {
		return read(ctx, wait)
	}
	if line.Stopping.Err() == nil {
		waiting, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(line.Stopping, cancel)()
		if found, err := read(waiting, wait); err == nil || line.Stopping.Err() == nil {
			return found, err
		}
	}
	return read(ctx, 0)
}
