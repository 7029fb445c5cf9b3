package console

import (
	"html/template"
	"maps"
	"net/http"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/server/door"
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
	// Asked has the form's fields, by name.
	Asked         map[string]string
	Problem       string
	CSV           template.URL
	States        []action.State
	Tools, People []string
	Size          int64
	Checkpoint    string
	Protection    protection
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
	query, document := x.URL.Query(), view.Config.Document
	p := logPage{
		Asked: map[string]string{}, CSV: template.URL("/log.csv?" + query.Encode()), States: action.States, Tools: slices.Sorted(maps.Keys(view.Config.Tools)),
		People: slices.Concat(slices.Sorted(maps.Keys(document.People)), slices.Sorted(maps.Keys(document.Workloads))),
		Size:   view.Size, Checkpoint: string(checkpoint), Protection: protectionOf(c.gate.Protection(), view.Size),
	}
	for name := range query {
		p.Asked[name] = visible.Text(x.query(name))
	}
	filter, err := door.Search(x.Context(), c.gate, x.who, query)
	if err == nil {
		p.listing, err = c.listing(x, filter)
	} else if action.ReasonFor(err, action.Unavailable).Code != action.Unavailable {
		p.Problem, err = capitalised(err.Error()), nil
	}
	if err != nil {
		return err
	}
	return x.page("log", "Log", p)
}

func (c console) logCSV(x *exchange) error {
	filter, err := door.Search(x.Context(), c.gate, x.who, x.URL.Query())
	if err != nil {
		return err
	}
	rows, err := door.Found(x.Context(), c.gate, x.who, filter)
	if err != nil {
		return err
	}
	if x.attach("actions.csv"); payables.WriteActions(x.w, rows) != nil {
		panic(http.ErrAbortHandler) // cuts the connection, so that part of the file cannot pass for all of it
	}
	return nil
}
