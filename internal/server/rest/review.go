package rest

import (
	"iter"
	"net/http"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

func (a api) actions(x *exchange) error {
	found, err := a.findActions(x)
	if err != nil {
		return err
	}
	return replyPage(x, "actions", door.Each(found, func(one *state.Action) (client.Detail, error) {
		detail, err := door.Detail(x.Context(), a.gate, x.who, one)
		detail.Result = nil // one action's detail has it
		return detail, err
	}))
}

func (a api) findActions(x *exchange) (iter.Seq2[*state.Action, error], error) {
	if query := x.URL.Query(); query.Has("id") {
		ids, err := parseIDs(query["id"])
		return func(yield func(*state.Action, error) bool) {
			for _, id := range ids {
				if !yield(a.review(x, id)) {
					return
				}
			}
		}, err
	}
	filter, err := a.search(x)
	if err == nil {
		filter.Limit, err = x.limit()
	}
	if err != nil {
		return nil, err
	}
	return door.Actions(x.Context(), a.gate, x.who, filter)
}

func parseIDs(texts []string) (ids []action.ID, err error) {
	if len(texts) > maxPage {
		return nil, action.Because(action.TooLarge, "name at most %d actions at once", maxPage)
	}
	ids = make([]action.ID, len(texts))
	for i, text := range texts {
		if ids[i], err = parseID("id", text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// reviewed returns to a person the action that the path names.
func (a api) reviewed(x *exchange) (*state.Action, error) {
	id, err := x.id()
	if err != nil {
		return nil, err
	}
	return a.review(x, id)
}

func (a api) review(x *exchange, id action.ID) (*state.Action, error) {
	found, err := a.gate.Review(x.Context(), x.who, id)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (a api) detail(x *exchange) error {
	found, err := a.reviewed(x)
	if err != nil {
		return err
	}
	detail, err := door.Detail(x.Context(), a.gate, x.who, found)
	if err != nil {
		return err
	}
	if detail.Origins, err = door.Origins(x.Context(), a.gate, x.who, found); err != nil {
		return err
	}
	sources, err := a.gate.Sources(x.Context(), x.who, found, 10)
	if err != nil {
		return err
	}
	for _, read := range sources {
		source := client.Source{ID: read.ID.String(), Tool: read.ToolName()}
		if request, err := read.Request(); err == nil {
			source.Arguments = op.Abbreviate(string(request.Args), 200)
		}
		detail.Sources = append(detail.Sources, source)
	}
	return x.reply(http.StatusOK, detail)
}

func (a api) sign(x *exchange) error {
	var in client.Signature
	if err := x.decode(&in); err != nil {
		return err
	}
	ids, err := parseIDs(in.Actions)
	if err != nil {
		return err
	}
	signed, err := a.gate.Sign(x.Context(), state.Signing{Caller: x.caller, Statement: in.Statement, SSH: in.SSH, Actions: ids, Because: in.Because})
	if err != nil {
		return err
	}
	actions := make([]client.Action, len(signed))
	for i, one := range signed {
		actions[i] = door.Action(a.gate, one)
	}
	return replyList(x, "actions", actions)
}

func (a api) list(x *exchange) error {
	limit, err := x.limit()
	if err != nil {
		return err
	}
	name, view := x.PathValue("name"), a.gate.View()
	found, err := a.gate.ListEntries(x.Context(), x.who, name, "", x.URL.Query().Get("after"), limit)
	if err != nil {
		return err
	}
	entries := make([]client.ListEntry, len(found))
	for i, e := range found {
		entries[i] = client.ListEntry{
			Key: e.Fields[view.Config.Document.Lists[name].Key], Fields: e.Fields,
			Added: e.Added, UsableFrom: view.UsableFrom(name, e), Action: e.Action.String(),
		}
	}
	return replyList(x, "entries", entries)
}
