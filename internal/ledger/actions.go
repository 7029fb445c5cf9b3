package ledger

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Filter picks actions. Its zero value picks all.
type Filter struct {
	Task   action.ID
	States []action.State
	Effect action.Effect
	// Before continues a listing from the last action that it returned.
	Before action.ID
	Limit  int
}

// Action returns an action, or nil.
func (r Reader) Action(ctx context.Context, id action.ID) (*state.Action, error) {
	found, err := r.actionsWhere(ctx, `a.idx = $1`, id.Index())
	if len(found) == 0 || found[0].ID != id {
		return nil, err
	}
	return found[0], err
}

// Actions returns the newest first.
func (r Reader) Actions(ctx context.Context, f Filter) ([]*state.Action, error) {
	before, limit := int64(math.MaxInt64), int64(math.MaxInt64)
	if !f.Before.IsZero() {
		before = f.Before.Index()
	}
	if f.Limit > 0 {
		limit = int64(f.Limit)
	}
	where, args := `a.idx < $2`, []any{limit, before}
	equals := func(column string, value any) {
		args = append(args, value)
		where += fmt.Sprintf(` AND a.%s = $%d`, column, len(args))
	}
	if !f.Task.IsZero() {
		equals("task", f.Task.Index())
	}
	if f.Effect != "" {
		equals("effect", string(f.Effect))
	}
	if f.States != nil {
		// Spelt out from our own constants, because a planner uses a partial index only for literals.
		literals := []string{"''"}
		for _, known := range action.States {
			if slices.Contains(f.States, known) {
				literals = append(literals, "'"+string(known)+"'")
			}
		}
		where += ` AND a.state IN (` + strings.Join(literals[min(1, len(literals)-1):], ", ") + `)`
		if !slices.Contains(f.States, action.Succeeded) && !slices.Contains(f.States, action.Allowed) {
			where += ` AND a.state <> 'succeeded' AND a.state <> 'allowed'`
		}
	}
	return r.actionsWhere(ctx, where+` ORDER BY a.idx DESC LIMIT $1`, args...)
}

// Overdue returns some of the waiting actions whose deadline has passed.
func (r Reader) Overdue(ctx context.Context, now time.Time) ([]*state.Action, error) {
	return r.actionsWhere(ctx, `a.deadline > 0 AND a.deadline <= $1 ORDER BY a.deadline LIMIT 1000`, now.UnixMicro())
}

func (r Reader) actionsWhere(ctx context.Context, where string, args ...any) ([]*state.Action, error) {
	type story struct {
		first *entry.Entry
		later []byte
	}
	var stories []story
	var row entryRow
	var later []byte
	err := r.each(ctx, `SELECT `+entryColumns+`, a.later FROM actions a JOIN entries e ON e.idx = a.idx WHERE `+where, args, append(row.columns(), &later), func() error {
		first, err := row.open()
		stories = append(stories, story{first, later})
		return err
	})
	if err != nil {
		return nil, err
	}
	actions := make([]*state.Action, len(stories))
	for i, s := range stories {
		entries := []*entry.Entry{s.first}
		for ; len(s.later) >= 8; s.later = s.later[8:] {
			e, err := r.Entry(ctx, int64(binary.BigEndian.Uint64(s.later)))
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
		if actions[i], err = state.Fold(entries...); err != nil {
			return nil, err
		}
	}
	return actions, nil
}
