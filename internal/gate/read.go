package gate

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// maxWait bounds how long one request may wait for an action.
const maxWait = time.Minute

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
	waiting, cancel := context.WithTimeout(ctx, min(wait, maxWait))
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

// MovedOn returns to a person at least those of the matching actions that moved on a day that covers takes, a few at a time.
func (g *Gate) MovedOn(ctx context.Context, who state.Principal, filter ledger.Filter, covers func(day string) bool) (iter.Seq2[*state.Action, error], error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	indexes, err := g.ledger.MovedOn(ctx, filter, covers)
	return func(yield func(*state.Action, error) bool) {
		for some := range slices.Chunk(indexes, 32) {
			actions, err := g.ledger.ActionsAt(ctx, some)
			if err != nil {
				yield(nil, g.unavailable(err))
				return
			}
			for _, a := range actions {
				if slices.Contains(filter.States, a.State) && !yield(a, nil) { // it may have moved again since
					return
				}
			}
		}
	}, g.unavailable(err)
}

// LastDecided returns to a person, of the actions that match any filter and were held, those that moved last. It reads no more than it must.
func (g *Gate) LastDecided(ctx context.Context, who state.Principal, most int, filters ...ledger.Filter) (found []*state.Action, _ error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	indexes, err := g.ledger.LastMoved(ctx, filters...)
	for ; err == nil && len(indexes) > 0 && len(found) < most; indexes = indexes[1:] {
		var a *state.Action
		if a, err = g.ledger.ActionAt(ctx, indexes[0]); a != nil && a.Proposed.Hold != nil {
			found = append(found, a)
		}
	}
	return found, g.unavailable(err)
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

// Config returns to a person the configuration in force.
func (g *Gate) Config(who state.Principal) (*config.Config, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	return g.View().Config, nil
}

// Count returns to a person how many actions match. It is quick for states other than succeeded and allowed.
func (g *Gate) Count(ctx context.Context, who state.Principal, filter ledger.Filter) (int, error) {
	if !who.Person {
		return 0, errPeopleOnly
	}
	n, err := g.ledger.Count(ctx, filter)
	return n, g.unavailable(err)
}

// Recoveries returns the recoveries that are held. One is announced once its Matures is not zero.
func (g *Gate) Recoveries(ctx context.Context, who state.Principal) ([]*state.Action, error) {
	return g.Actions(ctx, who, ledger.Filter{Tool: builtin.RecoverTool, Governs: true, States: []action.State{action.Held}, Limit: 10})
}

// EntryAt returns to a person an entry of the log.
func (g *Gate) EntryAt(ctx context.Context, who state.Principal, index int64) (*entry.Entry, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	e, err := g.ledger.Entry(ctx, index)
	return e, g.unavailable(err)
}

// A Cover is a checkpoint that includes some entry.
type Cover struct {
	Checkpoint []byte
	Size       int64
	// Elsewhere is set if it is held outside the database.
	Elsewhere bool
}

// Covering returns to a person the checkpoint that a proof of an entry would have.
func (g *Gate) Covering(who state.Principal, index int64) (Cover, error) {
	if !who.Person {
		return Cover{}, errPeopleOnly
	}
	checkpoint, size, err := g.covering(index)
	return Cover{checkpoint, size, bytes.Equal(checkpoint, g.Protection().Checkpoint)}, g.unavailable(err)
}

// Restoration returns to a person the entry by which the gate came back from a backup, or nil once it has been signed back into service.
func (g *Gate) Restoration(ctx context.Context, who state.Principal) (*entry.Entry, error) {
	view := g.View()
	if view.Restored == 0 || view.Freeze.Index() != view.Restored {
		return nil, nil
	}
	return g.EntryAt(ctx, who, view.Restored)
}
