package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

// atOnce is how many indexes one query names. It is always the same number, since each text of a query is prepared and kept.
const atOnce = 32

// amongIndexes ends a condition, and takes what padded returns.
var amongIndexes = func() string {
	marks := make([]string, atOnce)
	for i := range marks {
		marks[i] = fmt.Sprint("$", i+1)
	}
	return " IN (" + strings.Join(marks, ", ") + ")"
}()

// padded repeats the last of up to atOnce indexes.
func padded(indexes []int64) []any {
	args := make([]any, atOnce)
	for i := range args {
		args[i] = indexes[min(i, len(indexes)-1)]
	}
	return args
}

// ActionsAt returns, oldest first, the actions that these entries proposed. An index that proposed none gives none.
func (r Reader) ActionsAt(ctx context.Context, indexes []int64) (all []*state.Action, _ error) {
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(indexes))), atOnce) {
		where, args := `a.idx = $1`, []any{some[0]}
		if len(some) > 1 {
			where, args = `a.idx`+amongIndexes+` ORDER BY a.idx`, padded(some)
		}
		found, err := r.actionsWhere(ctx, `actions a`, where, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Named returns these actions in this order, and fails if one is missing.
func (r Reader) Named(ctx context.Context, ids []action.ID) ([]*state.Action, error) {
	indexes := make([]int64, len(ids))
	for i, id := range ids {
		indexes[i] = id.Index()
	}
	found, err := r.ActionsAt(ctx, indexes)
	if err != nil {
		return nil, err
	}
	byID := make(map[action.ID]*state.Action, len(found))
	for _, a := range found {
		byID[a.ID] = a
	}
	named := make([]*state.Action, len(ids))
	for i, id := range ids {
		if named[i] = byID[id]; named[i] == nil {
			return nil, fmt.Errorf("action %s is missing", id)
		}
	}
	return named, nil
}

// entriesAt is Entry for many indexes, with few queries.
func (r Reader) entriesAt(ctx context.Context, indexes []int64) (map[int64]*entry.Entry, error) {
	entries := make(map[int64]*entry.Entry, len(indexes))
	unread := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(indexes))), r.shared.Contains)
	for some := range slices.Chunk(unread, atOnce) {
		if len(some) <= 2 { // as quick one by one
			break
		}
		var row entryRow
		err := r.each(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx`+amongIndexes, padded(some), row.columns(), func() (err error) {
			entries[row.index], err = r.openAndShare(&row)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, index := range indexes {
		if entries[index] == nil {
			e, err := r.Entry(ctx, index)
			if err != nil {
				return nil, err
			}
			entries[index] = e
		}
	}
	return entries, nil
}
