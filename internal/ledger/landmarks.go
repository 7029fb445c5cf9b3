package ledger

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// ImportBefore returns the bank's file whose news the entry at this index records, or nil. A file's news follows it without a gap.
func (r Reader) ImportBefore(ctx context.Context, index int64) (*entry.Entry, error) {
	var before int64
	if _, err := r.one(ctx, `SELECT idx FROM entries WHERE idx < $1 AND substr(facts, 1, 9) <> $2 ORDER BY idx DESC LIMIT 1`, []any{index, []byte(`{"moved":`)}, &before); err != nil {
		return nil, err
	}
	e, err := r.Entry(ctx, before)
	if err != nil || e.Facts.Imported == nil {
		return nil, err
	}
	return e, nil
}

// Restorations returns the entries that began a successor, given the index of the latest. It reads the log up to there.
func (r Reader) Restorations(ctx context.Context, latest int64) (entries []*entry.Entry, err error) {
	var row entryRow
	err = r.each(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx <= $1 AND substr(facts, 1, 12) = $2 ORDER BY idx`, []any{latest, []byte(`{"restored":`)}, row.columns(), func() error {
		e, err := row.open()
		entries = append(entries, e)
		return err
	})
	return entries, err
}

// ChangesBy returns, oldest first, the indexes of the changes that were made to the gate by the tools that matter. It reads no entry.
func (r Reader) ChangesBy(ctx context.Context, matters func(tool string) bool) (indexes []int64, err error) {
	var index int64
	var tool string
	tables, where, args := Filter{Governs: true, States: []action.State{action.Succeeded}, OldestFirst: true}.page()
	err = r.each(ctx, `SELECT a.idx, a.tool FROM `+tables+` WHERE `+where, args, []any{&index, &tool}, func() error {
		if matters(tool) {
			indexes = append(indexes, index)
		}
		return nil
	})
	return indexes, err
}
