package rest

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

func (a api) tools(x *exchange) error {
	var tools []client.Tool
	for _, t := range a.gate.Tools(x.who) {
		tools = append(tools, client.Tool{Name: t.Name, Description: t.Description, Effect: string(t.Effect), Input: json.RawMessage(t.Contract.Schema())})
	}
	return replyList(x, "tools", tools)
}

func (a api) call(x *exchange) error {
	call := state.Call{Caller: x.caller, Tool: x.PathValue("name"), IdempotencyKey: x.Request.Header.Get("Idempotency-Key")}
	call.Body, call.Fault = door.ReadBody(x.ResponseWriter, x.Request)
	made, err := door.Call(x.Context(), a.gate, call)
	if err != nil {
		return err
	}
	status := statusOf(made.State)
	switch denied := made.State == action.Denied; {
	case denied && made.Proposed.Code == action.Unauthenticated:
		status = http.StatusUnauthorized
	case denied && made.Proposed.Code == action.TooLarge:
		status = http.StatusRequestEntityTooLarge
	case door.HoldsTooMany(made):
		status = http.StatusTooManyRequests
		x.ResponseWriter.Header().Set("Retry-After", "60") // there is room only as people decide
	}
	return a.replyAction(x, status, made)
}

func (a api) action(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	var wait time.Duration
	if text := x.URL.Query().Get("wait"); text != "" {
		if wait, err = time.ParseDuration(text); err != nil {
			return action.Because(action.InvalidArgument, "wait: write a length of time, like 30s")
		}
	}
	found, err := door.Await(x.Context(), a.gate, x.who, id, wait)
	if err != nil {
		return err
	}
	return a.replyAction(x, statusOf(found.State), found)
}

func (a api) withdraw(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	withdrawn, err := a.gate.Withdraw(x.caller, id)
	if err != nil {
		return err
	}
	return a.replyAction(x, http.StatusOK, withdrawn)
}

func (a api) replyAction(x *exchange, status int, made *state.Action) error {
	if status == http.StatusAccepted {
		x.ResponseWriter.Header().Set("Location", "/v1/actions/"+made.ID.String())
	}
	return x.reply(status, door.Action(a.gate, made))
}

func statusOf(s action.State) int {
	switch {
	case s == action.Succeeded || s == action.Allowed:
		return http.StatusOK
	case s.Unfinished():
		return http.StatusAccepted
	case s == action.Failed || s == action.Returned:
		return http.StatusFailedDependency
	}
	return http.StatusForbidden
}
