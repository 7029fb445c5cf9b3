package ledger

import (
	"context"
	"time"

	"github.com/countersign-gate/countersign/internal/entry"
)

// erasing returns the statements that destroy the payloads which the batch's entries erase, and what was folded from them.
func (s *session) erasing() (writes []write) {
	for _, index := range s.erased {
		writes = append(writes,
			write{`UPDATE entries SET salt = NULL, payload = NULL WHERE idx = $1`, []any{index}},
			write{`UPDATE actions SET search = '' WHERE idx = $1 AND search IS NOT NULL`, []any{index}})
	}
	return writes
}

// forget drops every copy of what may have been erased.
func (l *Ledger) forget() {
	l.shared.Purge()
	l.session.shared.Purge()
	l.tasks.dropAll()
	clear(l.session.tasks.rows)
	l.erasures.Add(1)
}

// Erasures counts the commits, by any replica, that may have erased something.
func (l *Ledger) Erasures() uint64 { return l.erasures.Load() }

// Unerased returns, without their payloads, some of the entries from an index on that are older than a time and have one.
// It looks at a bounded number, and next is where to go on, or zero at the end.
func (r Reader) Unerased(ctx context.Context, from int64, before time.Time) (entries []*entry.Entry, next int64, err error) {
	const page = 1000
	var row entryRow
	var size *int64
	seen := 0
	err = r.each(ctx, `SELECT idx, at, facts, length(payload) FROM entries WHERE idx >= $1 AND idx < $2 ORDER BY idx`, []any{from, from + page}, []any{&row.index, &row.at, &row.facts, &size}, func() error {
		if row.at >= before.UnixMicro() {
			return nil
		}
		if seen++; size == nil || *size <= int64(len("{}")) {
			return nil
		}
		e, err := row.sealed().Open()
		entries = append(entries, e)
		return err
	})
	if seen == page {
		next = from + page
	}
	return entries, next, err
}
