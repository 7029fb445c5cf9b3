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

type reading struct {
	at int64
	state.Meter
}

func (s *session) MeterAt(meter action.Hash, t time.Time) state.Meter {
	key, at := lookbackKey{meter, s.state.Now.Sub(t)}, t.UnixMicro()
	l := s.lookbacks.rows[key]
	if l == nil || at < l.from || at > l.until {
		var err error
		l, err = s.lookBack(context.Background(), meter, at, s.settled)
		s.Fail(err)
		s.lookbacks.keep(key, l)
	}
	for len(l.readings) > 1 && l.readings[1].at <= at {
		l.readings, l.from = l.readings[1:], l.readings[1].at
	}
	return l.readings[0].Meter
}

// lookBack takes no reading to be final from settled on, since a commit can still add or change one there.
func (r Reader) lookBack(ctx context.Context, meter action.Hash, at, settled int64) (*lookback, error) {
	const page = 32
	l := &lookback{readings: []reading{{at: math.MinInt64}}, from: at, until: settled - 1}
	var row reading
	err := r.each(ctx, `
		SELECT * FROM (SELECT at, reserved, waiting, spent FROM meters WHERE meter = $1 AND at <= $2 ORDER BY at DESC LIMIT 1) a UNION ALL
		SELECT * FROM (SELECT at, reserved, waiting, spent FROM meters WHERE meter = $1 AND at > $2 AND at < $3 ORDER BY at LIMIT $4) b ORDER BY at`,
		[]any{meter[:], at, settled, page}, []any{&row.at, &row.Open, &row.Waiting, &row.Spent}, func() error {
			if row.at <= at {
				l.readings[0] = row
			} else {
				l.readings = append(l.readings, row)
			}
			return nil
		})
	if len(l.readings) > page {
		l.until = l.readings[page].at
	}
	return l, err
}
