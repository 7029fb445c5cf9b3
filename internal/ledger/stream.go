package ledger

import (
	"bytes"
	"context"
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// Facts returns the entries from one index up to another without their payloads, or as many as fill a page.
// One that is missing or damaged has no facts, so that it cannot hold up those after it.
func (r Reader) Facts(ctx context.Context, from, to int64) (entries []*entry.Entry, err error) {
	const pageBytes = 1 << 20
	errPageFull := errors.New("the page is full")
	skipTo := func(index int64) {
		for next := from + int64(len(entries)); next < index; next++ {
			entries = append(entries, &entry.Entry{Index: next})
		}
	}
	var row entryRow
	held := 0
	err = r.each(ctx, `SELECT idx, at, facts, payload_hash, hashes FROM entries WHERE idx >= $1 AND idx < $2 ORDER BY idx`, []any{from, to}, row.columns()[:5], func() error {
		if e, err := row.sealed().Open(); err == nil && bytes.HasPrefix(row.hashes, e.Hash[:]) {
			skipTo(e.Index)
			entries = append(entries, e)
			if held += len(row.facts); held > pageBytes {
				return errPageFull
			}
		}
		return nil
	})
	if errors.Is(err, errPageFull) {
		return entries, nil
	}
	skipTo(to)
	return entries, err
}

// RootAt returns the root that the log had at a size.
func (r Reader) RootAt(ctx context.Context, size int64) (action.Hash, error) {
	root, err := tlog.TreeHash(size, r.hashReader(ctx))
	return action.Hash(root), err
}
