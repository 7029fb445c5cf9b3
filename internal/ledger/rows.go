package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

func (r Reader) task(ctx context.Context, id action.ID) (*state.Task, error) {
	found, err := r.tasksWhere(ctx, `t.idx = $1`, id.Index())
	if len(found) == 0 || found[0].Task != id {
		return nil, err
	}
	return found[0], err
}

// Tasks returns the newest tasks that end after the given time. An empty starter means anyone's.
func (r Reader) Tasks(ctx context.Context, starter string, endsAfter time.Time, limit int) ([]*state.Task, error) {
	return r.tasksWhere(ctx, `($1 = '' OR t.starter = $1) AND t.ends > $2 ORDER BY t.idx DESC LIMIT $3`, starter, endsAfter.UnixMicro(), limit)
}

func (r Reader) tasksWhere(ctx context.Context, where string, args ...any) (tasks []*state.Task, err error) {
	var row entryRow
	var standing state.Standing
	err = r.each(ctx, `SELECT `+entryColumns+`, t.revoked, t.suspended, t.strikes, t.held FROM tasks t JOIN entries e ON e.idx = t.idx WHERE `+where, args, append(row.columns(), &standing.Revoked, &standing.Suspended, &standing.Strikes, &standing.Held), func() error {
		e, err := row.open()
		if err != nil {
			return err
		}
		if e.Facts.Started == nil {
			return fmt.Errorf("entry %d did not start a task", e.Index)
		}
		task := state.NewTask(e)
		task.Standing = standing
		task.Revoked = task.Revoked || e.Erased // without its bindings it must never act
		tasks = append(tasks, task)
		return nil
	})
	return tasks, err
}

// ListEntry returns an entry of a list, or nil.
func (r Reader) ListEntry(ctx context.Context, list, key string) (*op.ListEntry, error) {
	return body[op.ListEntry](ctx, r, `SELECT body FROM list_entries WHERE list = $1 AND item = $2`, list, []byte(key))
}

// ListEntries returns entries in the order of their keys, beginning after the
// given one. A name keeps only those whose name or supplier contains it.
func (r Reader) ListEntries(ctx context.Context, list, name, after string, limit int) (entries []*op.ListEntry, err error) {
	var stored []byte
	// A folded name has only letters and digits, so none of it is a wildcard.
	args := []any{list, []byte(after), "%" + op.FoldName(name) + "%", limit}
	err = r.each(ctx, `SELECT body FROM list_entries WHERE list = $1 AND item > $2 AND search LIKE $3 ORDER BY item LIMIT $4`, args, []any{&stored}, func() error {
		entries = append(entries, new(op.ListEntry))
		return json.Unmarshal(stored, entries[len(entries)-1])
	})
	return entries, err
}

// Claim returns who last took a key, or nil.
func (r Reader) Claim(ctx context.Context, key action.Hash) (*state.Claim, error) {
	return body[state.Claim](ctx, r, `SELECT body FROM claims WHERE claim = $1`, key[:])
}

func body[T any](ctx context.Context, r Reader, query string, args ...any) (*T, error) {
	var stored []byte
	if found, err := r.one(ctx, query, args, &stored); !found {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal(stored, value)
}
