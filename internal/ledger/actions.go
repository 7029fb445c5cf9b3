package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Filter picks actions. Its zero value picks all, newest first.
type Filter struct {
	Task   action.ID
	States []action.State
	Tool   string
	Effect action.Effect
	// Governs keeps only changes to the gate itself, and Payments only what moves money.
	Governs, Payments bool
	Supplier          action.Hash
	Mark              action.Hash
	// Text is looked for, without case, spaces or punctuation, in what was held or denied or changed the gate.
	Text string
	// Person keeps what someone proposed or signed, and what the tasks did that they started. Count heeds neither it nor Payee.
	Person string
	Payee  Payee
	// From and Until, unless zero, bound the index of the proposal. Until is left out.
	From, Until int64
	// NotHeldBy leaves out what these replicas are sending.
	NotHeldBy []int64
	// Before and After continue a listing from the last action that it returned.
	Before, After action.ID
	OldestFirst   bool
	Limit         int

	// filedBefore, unless zero, finds Task's actions among those that are filed, up to this index.
	filedBefore int64
}

// where returns the tables and the condition that give the matching actions as a.
func (f Filter) where() (tables, where string, args []any) {
	conditions := []string{"TRUE"}
	when := func(applies bool, condition string, value ...any) {
		if applies {
			args = append(args, value...)
			conditions = append(conditions, strings.Replace(condition, "?", fmt.Sprint("$", len(args)), 1))
		}
	}
	first, tables := "a", "actions a"
	switch {
	case !f.Mark.IsZero():
		first, tables = "m", "marks m CROSS JOIN actions a"
		when(true, "a.idx = m.idx AND m.mark = ?", f.Mark[:])
	case f.filedBefore > 0:
		first, tables = "m", "task_actions m CROSS JOIN actions a"
		when(true, "a.idx = m.idx AND m.task = ?", f.Task.Index())
		when(true, "m.idx < ?", f.filedBefore)
	}
	when(!f.Before.IsZero(), first+".idx < ?", f.Before.Index())
	when(!f.After.IsZero(), first+".idx > ?", f.After.Index())
	when(f.From > 0, first+".idx >= ?", f.From)
	when(f.Until > 0, first+".idx < ?", f.Until)
	when(!f.Task.IsZero(), "a.task = ?", f.Task.Index())
	when(f.Tool != "", "a.tool = ?", asText(f.Tool))
	when(f.Effect != "", "a.effect = ?", string(f.Effect))
	when(f.Governs, "a.governs")
	when(f.Payments, "a.search IS NOT NULL AND a.supplier IS NOT NULL")
	when(!f.Supplier.IsZero(), "a.supplier = ?", f.Supplier[:])
	// Folded text has only letters and digits, so none of it is a wildcard.
	when(f.Text != "", "a.search IS NOT NULL AND a.search LIKE ?", "%"+op.FoldName(f.Text)+"%")
	for _, replica := range f.NotHeldBy {
		when(true, "a.holder <> ?", replica)
	}
	// These only narrow what sift reads. Whatever a person proposed or signed has a search text.
	when(f.Person != "", "(a.search IS NOT NULL OR a.task + 0 IN (SELECT idx FROM tasks WHERE starter = ?))", asText(f.Person))
	when(f.Payee.IBAN != "", "a.search IS NOT NULL AND (a.supplier IS NOT NULL OR a.search LIKE ?)", "%"+op.FoldName(f.Payee.IBAN)+"%")
	if f.Payee.Name != "" {
		var suppliers []string
		for _, supplier := range f.Payee.Suppliers {
			args = append(args, supplier[:])
			suppliers = append(suppliers, fmt.Sprint("$", len(args)))
		}
		when(true, "a.search IS NOT NULL AND a.supplier IS NOT NULL AND (a.search LIKE ? OR a.supplier IN ("+strings.Join(suppliers, ", ")+"))", "%"+op.FoldName(f.Payee.Name)+"%")
	}
	// States are spelt out from our own constants, because a planner uses a partial index only for literals.
	var literals []string
	for _, known := range action.States {
		if slices.Contains(f.States, known) {
			literals = append(literals, string(known))
		}
	}
	when(f.States != nil, "a.state IN ('"+strings.Join(literals, "', '")+"')")
	byState := f.States != nil && !f.Governs && !slices.Contains(f.States, action.Succeeded) && !slices.Contains(f.States, action.Allowed)
	when(byState, "a.state <> 'succeeded' AND a.state <> 'allowed'")
	return tables, strings.Join(conditions, " AND "), args
}

// Action returns an action, or nil.
func (r Reader) Action(ctx context.Context, id action.ID) (*state.Action, error) {
	a, err := r.ActionAt(ctx, id.Index())
	if a == nil || a.ID != id {
		return nil, err
	}
	return a, nil
}

// ActionAt returns the action that an entry proposed, or nil.
func (r Reader) ActionAt(ctx context.Context, index int64) (*state.Action, error) {
	found, err := r.actionsWhere(ctx, `actions a`, `a.idx = $1`, index)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// A Standing is the state of the action that an entry proposed.
type Standing struct {
	Index int64
	State action.State
}

// Standings returns those of a task's actions from an index on, oldest first. It reads no entry.
func (r Reader) Standings(ctx context.Context, task action.ID, from int64) (all []Standing, err error) {
	var s Standing
	parts, err := r.split(ctx, Filter{Task: task, From: from, OldestFirst: true})
	for _, part := range parts {
		tables, where, args := part.page()
		err = errors.Join(err, r.each(ctx, `SELECT a.idx, a.state FROM `+tables+` WHERE `+where, args, []any{&s.Index, &s.State}, func() error {
			all = append(all, s)
			return nil
		}))
	}
	return all, err
}

// Actions returns the actions that match.
func (r Reader) Actions(ctx context.Context, f Filter) (all []*state.Action, err error) {
	parts, err := r.split(ctx, f)
	for _, part := range parts {
		if f.Limit > 0 {
			part.Limit = f.Limit - len(all)
		}
		if err != nil || f.Limit > 0 && part.Limit == 0 {
			break
		}
		var found []*state.Action
		found, err = r.find(ctx, part)
		all = append(all, found...)
	}
	return all, err
}

func (r Reader) find(ctx context.Context, f Filter) ([]*state.Action, error) {
	if f.Person != "" || f.Payee.IBAN != "" || f.Payee.Name != "" {
		return r.sift(ctx, f)
	}
	tables, where, args := f.page()
	return r.actionsWhere(ctx, tables, where, args...)
}

// page is where, with the order and the limit.
func (f Filter) page() (tables, where string, args []any) {
	tables, where, args = f.where()
	// By the first table's own index, so that a limit stops the search early.
	if where += " ORDER BY " + strings.Fields(tables)[1] + ".idx" + f.direction(); f.Limit > 0 {
		args = append(args, f.Limit)
		where += fmt.Sprintf(" LIMIT $%d + 0", len(args)) // SQLite plans a statement anew for each value of a bare parameter
	}
	return tables, where, args
}

func (f Filter) direction() string {
	if f.OldestFirst {
		return ""
	}
	return " DESC"
}

// Count returns how many actions match.
func (r Reader) Count(ctx context.Context, f Filter) (n int, err error) {
	parts, err := r.split(ctx, f)
	for _, part := range parts {
		var some int
		tables, where, args := part.where()
		_, failure := r.one(ctx, `SELECT count(*) FROM `+tables+` WHERE `+where, args, &some)
		n, err = n+some, errors.Join(err, failure)
	}
	return n, err
}

// Due returns some of the actions that time has come to change.
func (r Reader) Due(ctx context.Context, now time.Time) ([]*state.Action, error) {
	return r.actionsWhere(ctx, `actions a`, `a.due > 0 AND a.due <= $1 ORDER BY a.due LIMIT 1000`, now.UnixMicro())
}

func (r Reader) actionsWhere(ctx context.Context, tables, where string, args ...any) ([]*state.Action, error) {
	var firsts []*entry.Entry
	var laters [][]int64
	var row entryRow
	var later []byte
	err := r.each(ctx, `SELECT `+entryColumns+`, a.later FROM `+tables+` CROSS JOIN entries e WHERE e.idx = a.idx AND `+where, args, append(row.columns(), &later), func() error {
		first, err := row.open()
		firsts, laters = append(firsts, first), append(laters, indexesIn(later))
		return err
	})
	if err != nil {
		return nil, err
	}
	read, err := r.entriesAt(ctx, slices.Concat(laters...))
	if err != nil {
		return nil, err
	}
	actions := make([]*state.Action, len(firsts))
	for i, first := range firsts {
		entries := []*entry.Entry{first}
		for _, index := range laters[i] {
			entries = append(entries, read[index])
		}
		if actions[i], err = state.Fold(entries...); err != nil {
			return nil, err
		}
	}
	return actions, nil
}
