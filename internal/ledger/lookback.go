package ledger

import (
	"context"
	"math"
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
		var err error
		l, err = s.lookBack(context.Background(), meter, at)
		s.Fail(err)
		s.lookbacks.keep(key, l)
	}
	for len(l.readings) > 1 && l.readings[1].at <= at {
		l.readings, l.from = l.readings[1:], l.readings[1].at
	}
	return l.readings[0].Meter
}

// lookBack takes no reading to be final from the last instant that it knows of, since there may be another of that instant.
func (s *session) lookBack(ctx context.Context, meter action.Hash, at int64) (*lookback, error) {
	const rows = 8
	filed, rowsAfter, err := s.filedAround(ctx, meter, rows, at)
	l := &lookback{readings: append([]reading{{at: math.MinInt64}}, filed...), from: at, until: s.settled - 1}
	if rowsAfter == rows {
		l.until = filed[len(filed)-1].at - 1
	} else {
		l.readings = append(l.readings, s.backlog.of(meter)...)
	}
	return l, err
}
