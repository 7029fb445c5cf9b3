package ledger

import (
	"context"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// A lookback follows the far end of a limit's window along a meter's readings, so that not every batch need ask for one.
type lookback struct {
	// readings are in order. The first stands at from, and none is missing up to until.
	readings    []reading
	from, until int64
}

type lookbackKey struct {
	meter  action.Hash
	window time.Duration
}

func (s *session) MeterAt(meter action.Hash, t time.Time) state.Meter {
	key, at := lookbackKey{meter, s.state.Now.Sub(t)}, t.UnixMicro()
	l := s.lookbacks.rows[key]
	if l == nil || at < l.from || at > l.until {
		readings, until, err := s.stretch(context.Background(), meter, s.backlog.of(meter), at)
		s.Fail(err)
		l = &lookback{readings, at, min(until, s.settled-1)} // there may yet be another reading of the latest instant
		s.lookbacks.keep(key, l)
	}
	for len(l.readings) > 1 && l.readings[1].at <= at {
		l.readings, l.from = l.readings[1:], l.readings[1].at
	}
	return l.readings[0].Meter
}
