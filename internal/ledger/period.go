package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"sort"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Kinds returns the connector types that the log's configurations are compiled with.
func (l *Ledger) Kinds() op.Kinds { return l.options.Kinds }

// TimeOf returns when the entry at an index was made, or the next one if that is missing.
func (r Reader) TimeOf(ctx context.Context, index int64) (time.Time, error) {
	var at int64
	_, err := r.one(ctx, `SELECT at FROM entries WHERE idx >= $1 ORDER BY idx LIMIT 1`, []any{index}, &at)
	return time.UnixMicro(at).UTC(), err
}

// FirstSince returns the index of the first of size entries that was made at or after t, or else size.
func (r Reader) FirstSince(ctx context.Context, size int64, t time.Time) (_ int64, err error) {
	return int64(sort.Search(int(size), func(i int) bool {
		at, failure := r.TimeOf(ctx, int64(i))
		err = errors.Join(err, failure)
		return err != nil || !at.Before(t)
	})), err
}

// Page returns some entries, from one index and before another. It leaves out those whose
// facts are damaged, and altered has the indexes of those that have lost their payloads.
func (r Reader) Page(ctx context.Context, from, before int64) (page []*entry.Entry, altered map[int64]bool, err error) {
	const pageBytes = 1 << 20
	errPageFull := errors.New("the page is full")
	var row entryRow
	altered, held := map[int64]bool{}, 0
	err = r.each(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx >= $1 AND idx < $2 ORDER BY idx`, []any{from, before}, row.columns(), func() error {
		e, damage := row.sealed().Open()
		if e == nil || !bytes.HasPrefix(row.hashes, e.Hash[:]) {
			return nil
		}
		if page = append(page, e); damage != nil || e.Erased {
			altered[e.Index] = true
		}
		if held += len(row.facts) + len(row.payload); held > pageBytes {
			return errPageFull
		}
		return nil
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, altered, err
}

// Stretch returns, in order, a meter as it stood at an instant and the readings that follow, of which none is missing up to until.
func (l *Ledger) Stretch(ctx context.Context, meter action.Hash, from int64) (instants []int64, meters []state.Meter, until int64, err error) {
	readings, until, err := l.stretch(ctx, meter, l.View().backlog.of(meter), from)
	for _, r := range readings {
		instants, meters = append(instants, r.at), append(meters, r.Meter)
	}
	return instants, meters, until, err
}

// Straddling returns some of the actions that were held before an index and have moved on since, beginning after another index.
func (r Reader) Straddling(ctx context.Context, after, index int64) ([]*state.Action, error) {
	const where = `a.search IS NOT NULL AND a.idx > $1 AND a.idx < $2 AND substr(a.later, length(a.later) - 7) >= $3 ORDER BY a.idx LIMIT 64`
	return r.actionsWhere(ctx, `actions a`, where, after, index, binary.BigEndian.AppendUint64(nil, uint64(index)))
}
