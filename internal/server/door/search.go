package door

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/state"
)

// Search reads what a person looks for, from the parameters that the API and the console share.
func Search(ctx context.Context, g *gate.Gate, who state.Principal, query url.Values) (f ledger.Filter, err error) {
	const longest = 500
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	for _, name := range []string{"q", "tool", "task", "person", "payee", "from", "to"} {
		if len(query[name]) > 1 || len(get(name)) > longest {
			return f, action.Because(action.InvalidArgument, "%s: give one value, of at most %d bytes", name, longest)
		}
	}
	if f.Text, f.Tool = get("q"), get("tool"); f.Text != "" && op.FoldName(f.Text) == "" {
		return f, action.Because(action.InvalidArgument, "q: give some letters or digits to look for")
	}
	if task := get("task"); task != "" {
		if f.Task, err = action.ParseID(task); err != nil {
			return f, action.Because(action.NotFound, "task: %v", err)
		}
	}
	for _, text := range query["state"] {
		switch wanted := action.State(strings.ToLower(strings.TrimSpace(text))); {
		case slices.Contains(action.States, wanted):
			f.States = append(f.States, wanted)
		case wanted != "":
			return f, action.Because(action.InvalidArgument, "state: %.40q is not one of %v", text, action.States)
		}
	}
	s := gate.Search{Person: get("person"), Payee: get("payee")}
	if s.From, _, err = period("from", get("from"), g.Now()); err != nil {
		return f, err
	}
	if _, s.Until, err = period("to", get("to"), g.Now()); err != nil {
		return f, err
	}
	if !s.Until.IsZero() && !s.From.Before(s.Until) {
		return f, action.Because(action.InvalidArgument, "to: it is before from; swap the dates")
	}
	return g.Narrow(ctx, who, f, s)
}

// Found returns to a person the rows of all the actions that match, newest first.
func Found(ctx context.Context, g *gate.Gate, who state.Principal, f ledger.Filter) (iter.Seq2[payables.Action, error], error) {
	f.Limit = 0
	found, err := Actions(ctx, g, who, f)
	return Each(found, func(a *state.Action) (payables.Action, error) {
		task, err := g.TaskOf(ctx, a.Proposed.By)
		return payables.ActionOf(&g.View().Head, a, task), err
	}), err
}
