package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// MaxWait bounds how long one request may wait for an action.
const MaxWait = time.Minute

var errPeopleOnly = action.Because(action.NotPermitted, "only a person can see this; use a person's key")

// Tools returns a caller's tools, by name.
func (g *Gate) Tools(who state.Principal) (tools []*config.Tool) {
	view := g.View()
	for _, name := range slices.Sorted(maps.Keys(view.Config.Tools)) {
		if tool := view.Config.Tools[name]; view.Permits(who, tool) {
			tools = append(tools, tool)
		}
	}
	return tools
}

// Action returns an action that the caller may see. While it is held or under
// way, it first waits up to the given time for that to end.
func (g *Gate) Action(ctx context.Context, who state.Principal, id action.ID, wait time.Duration) (*state.Action, error) {
	a, err := g.ledger.Action(ctx, id)
	if err != nil {
		return nil, g.unavailable(err)
	}
	var task *state.Task
	if a != nil {
		if task, err = g.TaskOf(ctx, a.Proposed.By); err != nil {
			return nil, err
		}
	}
	if a == nil || !who.Sees(task) && (who.Name != config.Recovery || a.Proposed.Tool != builtin.RecoverTool) {
		return nil, action.Because(action.NotFound, "there is no action %s", id)
	}
	if wait <= 0 {
		return a, nil
	}
	waiting, cancel := context.WithTimeout(ctx, min(wait, MaxWait))
	defer cancel()
	if a, err = g.await(waiting, id, func(s action.State) bool { return s == action.Held || underWay(s) }); err != nil {
		return nil, err
	}
	// A task revoked during the wait learns nothing more.
	_, err = g.Admit(context.WithoutCancel(ctx), who.Caller)
	return a, err
}

// Review returns these actions to a person, or recoveries to the recovery key.
func (g *Gate) Review(ctx context.Context, who state.Principal, ids ...action.ID) (actions []*state.Action, err error) {
	if !who.Person && who.Name != config.Recovery {
		return nil, errPeopleOnly
	}
	actions = make([]*state.Action, len(ids))
	for i, id := range ids {
		if actions[i], err = g.Action(ctx, who, id, 0); err != nil {
			return nil, err
		}
	}
	return actions, nil
}

// Actions returns to a person the actions that match, and to the recovery key the recoveries among them.
func (g *Gate) Actions(ctx context.Context, who state.Principal, filter ledger.Filter) ([]*state.Action, error) {
	if who.Name == config.Recovery {
		filter.Tool, filter.Governs = builtin.RecoverTool, true
	} else if !who.Person {
		return nil, errPeopleOnly
	}
	actions, err := g.ledger.Actions(ctx, filter)
	return actions, g.unavailable(err)
}

// Sources returns the latest reads of an action's task before it, whose results the log keeps.
func (g *Gate) Sources(ctx context.Context, who state.Principal, a *state.Action, limit int) ([]*state.Action, error) {
	if !a.Proposed.By.IsAgent() {
		return nil, nil
	}
	return g.Actions(ctx, who, ledger.Filter{
		Task: a.Proposed.By.Task, Before: a.ID, Effect: action.Read, States: []action.State{action.Succeeded}, Limit: limit,
	})
}

// Tasks returns the newest tasks: all to a person, and its own to a workload.
func (g *Gate) Tasks(ctx context.Context, who state.Principal, includeEnded bool, limit int) ([]*state.Task, error) {
	if who.IsAgent() {
		return nil, action.Because(action.NotPermitted, "an agent's token cannot list tasks")
	}
	starter, endsAfter := who.Name, g.Now()
	if who.Person {
		starter = ""
	}
	if includeEnded {
		endsAfter = time.Unix(0, 0)
	}
	tasks, err := g.ledger.Tasks(ctx, starter, endsAfter, limit)
	return tasks, g.unavailable(err)
}

// TaskState says whether a task is running, has ended, or was suspended or revoked.
func (g *Gate) TaskState(task *state.Task) string {
	switch {
	case task.Revoked:
		return "revoked"
	case task.Suspended:
		return "suspended"
	case g.Now().Before(g.View().EndOf(task)):
		return "running"
	}
	return "ended"
}

// Config returns to a person the configuration in force.
func (g *Gate) Config(who state.Principal) (*config.Config, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	return g.View().Config, nil
}

// ListEntries returns to a person the entries of a list that follow the given key, and whose name contains the given one.
func (g *Gate) ListEntries(ctx context.Context, who state.Principal, list, name, after string, limit int) ([]*op.ListEntry, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	lists := g.View().Config.Document.Lists
	if _, known := lists[list]; !known {
		return nil, action.Because(action.NotFound, "no list is named %.64q; %s", list, strict.Choices(slices.Collect(maps.Keys(lists))))
	}
	entries, err := g.ledger.ListEntries(ctx, list, name, after, limit)
	return entries, g.unavailable(err)
}

// Checkpoint signs the head of the log as last committed, for a person or a workload.
func (g *Gate) Checkpoint(who state.Principal) (*ledger.View, []byte, error) {
	if who.IsAgent() {
		return nil, nil, action.Because(action.NotPermitted, "an agent's token cannot read the log")
	}
	view := g.View()
	signed, err := audit.Sign(g.options.LogSigner, &view.Tree)
	return view, signed, g.unavailable(err)
}

// Export hands a person the first size entries.
func (g *Gate) Export(ctx context.Context, who state.Principal, size int64, yield func(*entry.Sealed) error) error {
	if !who.Person {
		return errPeopleOnly
	}
	if size < 1 || size > g.View().Size {
		return action.Because(action.InvalidArgument, "size: the log has %d entries", g.View().Size)
	}
	return g.unavailable(g.ledger.EachEntry(ctx, size, yield))
}
