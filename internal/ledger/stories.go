package ledger

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"slices"
	"time"
)

// A story is where an action's entries are.
type story struct {
	index int64
	later []int64
}

func indexesIn(later []byte) (indexes []int64) {
	for one := range slices.Chunk(later[:len(later)&^7], 8) {
		indexes = append(indexes, int64(binary.BigEndian.Uint64(one)))
	}
	return indexes
}

// stories reads no entry.
func (r Reader) stories(ctx context.Context, f Filter) (all []story, err error) {
	var index int64
	var later []byte
	tables, where, args := f.page()
	err = r.each(ctx, `SELECT a.idx, a.later FROM `+tables+` WHERE `+where, args, []any{&index, &later}, func() error {
		all = append(all, story{index, indexesIn(later)})
		return nil
	})
	return all, err
}

// LastMoved returns the indexes of the actions that match any filter and have a second entry, the one with the latest entry first.
func (r Reader) LastMoved(ctx context.Context, filters ...Filter) (indexes []int64, _ error) {
	var all []story
	for _, f := range filters {
		some, err := r.stories(ctx, f)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(some, func(s story) bool { return s.later == nil })...)
	}
	slices.SortFunc(all, func(a, b story) int {
		return cmp.Or(cmp.Compare(slices.Max(b.later), slices.Max(a.later)), cmp.Compare(b.index, a.index))
	})
	for _, s := range all {
		if !slices.Contains(indexes, s.index) {
			indexes = append(indexes, s.index)
		}
	}
	return indexes, nil
}

// MovedOn returns the indexes of the actions that match and have a later entry that was made, or booked by a bank, on a day
// that covers takes. A bank can name any day, so no index serves this; but it decodes no entry, and reads no payload.
func (r Reader) MovedOn(ctx context.Context, f Filter, covers func(day string) bool) (indexes []int64, _ error) {
	all, err := r.stories(ctx, f)
	if err != nil {
		return nil, err
	}
	var later []int64
	for _, s := range all {
		later = append(later, s.later...)
	}
	slices.Sort(later)
	var index, at int64
	var facts sql.RawBytes
	within := map[int64]bool{}
	for some := range slices.Chunk(slices.Compact(later), atOnce) {
		err := r.each(ctx, `SELECT idx, at, facts FROM entries WHERE idx`+amongIndexes, padded(some), []any{&index, &at, &facts}, func() error {
			_, booked, dated := bytes.Cut(facts, []byte(`"booked":"`))
			if booked, _, _ = bytes.Cut(booked, []byte(`"`)); dated && covers(string(booked)) || covers(time.UnixMicro(at).UTC().Format(time.DateOnly)) {
				within[index] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, s := range all {
		if slices.ContainsFunc(s.later, func(index int64) bool { return within[index] }) {
			indexes = append(indexes, s.index)
		}
	}
	return indexes, nil
}
