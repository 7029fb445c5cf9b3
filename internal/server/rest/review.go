package rest

import (
	"io"
	"net/http"
	"slices"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

func (a api) actions(x *exchange) error {
	found, err := a.findActions(x)
	if err != nil {
		return err
	}
	// Written one at a time, since each can be megabytes. A caller that has hung up can ask again.
	x.ResponseWriter.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(x.ResponseWriter, `{"actions":[`)
	for i, one := range found {
		detail, err := door.Detail(x.Context(), a.gate, x.who, one)
		if err != nil {
			panic(http.ErrAbortHandler) // cuts the connection, so that part of the list cannot pass for all of it
		}
		detail.Result = nil // one action's detail has it
		if i > 0 {
			_, _ = io.WriteString(x.ResponseWriter, ",")
		}
		_, _ = x.ResponseWriter.Write(door.Encode(detail))
	}
	_, _ = io.WriteString(x.ResponseWriter, "]}\n")
	return nil
}

func (a api) findActions(x *exchange) (_ []*state.Action, err error) {
	query := x.URL.Query()
	if query.Has("id") {
		ids, err := parseIDs(query["id"])
		if err != nil {
			return nil, err
		}
		return a.gate.Review(x.Context(), x.who, ids...)
	}
	var filter ledger.Filter
	if filter.Limit, err = x.limit(); err != nil {
		return nil, err
	}
	for name, into := range map[string]*action.ID{"task": &filter.Task, "before": &filter.Before} {
		if text := query.Get(name); text != "" {
			if *into, err = parseID(name, text); err != nil {
				return nil, err
			}
		}
	}
	for _, text := range query["state"] {
		if !slices.Contains(action.States, action.State(text)) {
			return nil, action.Because(action.InvalidArgument, "state: %.40q is not one of %v", text, action.States)
		}
		filter.States = append(filter.States, action.State(text))
	}
	return a.gate.Actions(x.Context(), x.who, filter)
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

func (a api) detail(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	found, err := a.gate.Review(x.Context(), x.who, id)
	if err != nil {
		return err
	}
	detail, err := door.Detail(x.Context(), a.gate, x.who, found[0])
	if err != nil {
		return err
	}
	sources, err := a.gate.Sources(x.Context(), x.who, found[0], 10)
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
