package console

import (
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/visible"
)

func (c console) denied(x *exchange) error {
	l, err := c.listing(x, ledger.Filter{States: []action.State{action.Denied}})
	if err != nil {
		return err
	}
	return x.page("denied", "Denied", l)
}

type logPage struct {
	listing
	Text, Tool, Task, Problem string
	State                     action.State
	States                    []action.State
	Tools                     []string
	Size                      int64
	Checkpoint                string
}

func (c console) log(x *exchange) error {
	if id := idIn(x.query("q")); !id.IsZero() {
		if task, err := c.gate.TaskOf(x.Context(), entry.Caller{Task: id}); err == nil && task != nil {
			return x.redirect("/tasks/" + id.String())
		}
		return x.redirect("/actions/" + id.String())
	}
	view, checkpoint, err := c.gate.Checkpoint(x.who)
	if err != nil {
		return err
	}
	p := logPage{
		Text: visible.Text(x.query("q")), Tool: x.query("tool"), Task: visible.Text(x.query("task")), State: action.State(x.query("state")),
		States: action.States, Tools: slices.Sorted(maps.Keys(view.Config.Tools)), Size: view.Size, Checkpoint: string(checkpoint),
	}
	filter := ledger.Filter{Text: x.query("q"), Tool: p.Tool, Task: idIn(p.Task)}
	if p.State != "" {
		filter.States = []action.State{p.State}
	}
	if p.Task != "" && filter.Task.IsZero() {
		p.Problem = "a task's id has 26 letters and digits; copy it from the task's page"
	} else if p.listing, err = c.listing(x, filter); err != nil {
		return err
	}
	return x.page("log", "Log", p)
}
