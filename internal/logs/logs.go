// Package logs keeps a fault that every request meets from filling the process log.
package logs

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const linesAMinute = 10

// Sparing returns a logger that writes each warning or error at most ten times a minute.
// In the next minute that has a warning, its first line says in left_out how many were dropped.
func Sparing(logger *slog.Logger) *slog.Logger {
	if _, already := logger.Handler().(sparing); already {
		return logger
	}
	return slog.New(sparing{logger.Handler(), new(tally)})
}

type sparing struct {
	slog.Handler
	tally *tally
}

// A tally counts lines by their message.
type tally struct {
	mu           sync.Mutex
	since        time.Time
	this, before map[string]int
}

func (t *tally) count(r slog.Record) (nth, leftOut int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Time.Sub(t.since) >= time.Minute {
		t.since, t.this, t.before = r.Time, map[string]int{}, t.this
	}
	t.this[r.Message]++
	leftOut = t.before[r.Message] - linesAMinute
	delete(t.before, r.Message)
	return t.this[r.Message], leftOut
}

func (s sparing) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelWarn {
		switch nth, leftOut := s.tally.count(r); {
		case nth > linesAMinute:
			return nil
		case leftOut > 0:
			r = r.Clone()
			r.AddAttrs(slog.Int("left_out", leftOut))
		}
	}
	return s.Handler.Handle(ctx, r)
}

func (s sparing) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sparing{s.Handler.WithAttrs(attrs), s.tally}
}

func (s sparing) WithGroup(name string) slog.Handler {
	return sparing{s.Handler.WithGroup(name), s.tally}
}
