package ledger

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// A reading is a meter as a commit left it. Of two at one instant, the later stands.
type reading struct {
	at int64
	state.Meter
}

func (r reading) appendTo(packed []byte) []byte {
	for _, n := range [...]int64{r.at, r.Open, r.Waiting, r.Spent} {
		packed = binary.AppendVarint(packed, n)
	}
	return packed
}

func cutReading(packed []byte) (r reading, rest []byte, _ error) {
	for _, n := range [...]*int64{&r.at, &r.Open, &r.Waiting, &r.Spent} {
		var size int
		if *n, size = binary.Varint(packed); size <= 0 {
			return r, nil, errors.New("a meter's readings are damaged; restore the database from a backup")
		}
		packed = packed[size:]
	}
	return r, packed, nil
}

// fileReadings stores them in one row. If their last instant has a row already, they are all of that instant.
func fileReadings(meter action.Hash, readings []reading) write {
	var earlier []byte
	last := readings[len(readings)-1]
	for _, r := range readings[:len(readings)-1] {
		earlier = r.appendTo(earlier)
	}
	// Kept as text, so that the format has room for a unit finer than an int64 can count.
	return write{`INSERT INTO meters (meter, at, reserved, waiting, spent, earlier) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (meter, at) DO UPDATE SET reserved = excluded.reserved, waiting = excluded.waiting, spent = excluded.spent`,
		[]any{meter[:], last.at, strconv.FormatInt(last.Open, 10), strconv.FormatInt(last.Waiting, 10), strconv.FormatInt(last.Spent, 10), earlier}}
}

// filedAround returns, in order, a meter's last filed reading up to each time, and those in the next rows after it.
// It is one query, because a page of limits reads hundreds of meters and each round trip tells.
func (r Reader) filedAround(ctx context.Context, meter action.Hash, next int, times ...int64) (all []reading, rowsAfter int, err error) {
	selects, args := make([]string, len(times)), []any{meter[:]}
	for i, t := range times {
		args = append(args, t)
		selects[i] = fmt.Sprintf(`
			SELECT * FROM (SELECT at, reserved, waiting, spent, substr(earlier, 1, 0) FROM meters WHERE meter = $1 AND at <= $%[1]d ORDER BY at DESC LIMIT 1) a UNION ALL
			SELECT * FROM (SELECT at, reserved, waiting, spent, earlier FROM meters WHERE meter = $1 AND at > $%[1]d ORDER BY at LIMIT %[2]d) b`, len(args), next)
	}
	var last reading
	var earlier []byte
	err = r.each(ctx, strings.Join(selects, " UNION ALL ")+" ORDER BY at", args, []any{&last.at, &last.Open, &last.Waiting, &last.Spent, &earlier}, func() (err error) {
		for len(earlier) > 0 && err == nil {
			var one reading
			one, earlier, err = cutReading(earlier)
			all = append(all, one)
		}
		if all = append(all, last); last.at > times[0] {
			rowsAfter++
		}
		return err
	})
	return all, rowsAfter, err
}

// stretch returns a meter's reading at an instant and those that follow, of which none is missing up to until.
// The unfiled ones are taken first, so that a filing meanwhile hides none.
func (r Reader) stretch(ctx context.Context, meter action.Hash, unfiled []reading, from int64) (_ []reading, until int64, _ error) {
	const rows = 8
	all, rowsAfter, err := r.filedAround(ctx, meter, rows, from)
	if until = math.MaxInt64; rowsAfter == rows {
		until = all[len(all)-1].at - 1 // there may be another of that instant
	}
	all = inOrder([]reading{{at: math.MinInt64}}, all, unfiled[:upTo(unfiled, until)])
	return all[upTo(all, from)-1 : upTo(all, until)], until, err
}

func inOrder(readings ...[]reading) []reading {
	all := slices.Concat(readings...)
	slices.SortStableFunc(all, func(a, b reading) int { return cmp.Compare(a.at, b.at) })
	return all
}

// upTo counts the readings at or before an instant.
func upTo(readings []reading, at int64) int {
	return sort.Search(len(readings), func(i int) bool { return readings[i].at > at })
}

// Readings returns a meter as it stood at each of these times.
func (l *Ledger) Readings(ctx context.Context, meter action.Hash, times ...time.Time) ([]state.Meter, error) {
	unfiled := l.View().backlog.of(meter) // first, so that a filing meanwhile hides none
	instants := make([]int64, len(times))
	for i, t := range times {
		instants[i] = t.UnixMicro()
	}
	all, _, err := l.filedAround(ctx, meter, 1, instants...)
	all = inOrder(all, unfiled)
	meters := make([]state.Meter, len(times))
	for i, at := range instants {
		if n := upTo(all, at); n > 0 {
			meters[i] = all[n-1].Meter
		}
	}
	return meters, err
}

func (s *session) loadMeter(ctx context.Context, meter action.Hash) (m state.Meter, err error) {
	if unfiled := s.backlog.of(meter); len(unfiled) > 0 {
		return unfiled[len(unfiled)-1].Meter, nil
	}
	_, err = s.one(ctx, `SELECT reserved, waiting, spent FROM meters WHERE meter = $1 ORDER BY at DESC LIMIT 1`, []any{meter[:]}, &m.Open, &m.Waiting, &m.Spent)
	return m, err
}
