// Package rest is the HTTP API. It translates, calls the gate, and translates back.
package rest

import (
	"context"
	_ "embed"
	"io"
	"iter"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/singleflight"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

// OpenAPI describes every route.
//
//go:embed openapi.json
var OpenAPI []byte

type api struct {
	gate *gate.Gate
	// probes share one look at the log, so that strangers cannot fill the writer's queue with them.
	probes *singleflight.Group
}

// An exchange is one request, with as much as has been established about who sent it.
type exchange struct {
	http.ResponseWriter
	*http.Request
	caller entry.Caller
	who    state.Principal
}

// Routes returns the API's handlers by pattern.
func Routes(g *gate.Gate) map[string]http.Handler {
	a := api{g, new(singleflight.Group)}
	routes := map[string]http.Handler{
		"GET /healthz":      open(a.health),
		"GET /readyz":       open(a.ready),
		"GET /openapi.json": open(a.describe),
		"GET /v1/challenge": open(a.challenge),
		"POST /v1/sessions": open(a.signIn),
		"POST /oauth/token": open(a.exchangeToken),

		"GET /v1/tools":                      a.identified(door.Agent, a.admitted(a.tools)),
		"POST /v1/tools/{name}":              a.identified(door.Agent, a.call),
		"GET /v1/actions/{id}":               a.query(a.action),
		"DELETE /v1/actions/{id}":            a.command(a.withdraw),
		"GET /v1/actions":                    a.query(a.actions),
		"GET /v1/actions/{id}/detail":        a.query(a.detail),
		"GET /v1/actions/{id}/source":        a.query(a.source),
		"GET /v1/runs":                       a.query(a.runs),
		"GET /v1/runs/{run}":                 a.query(a.run),
		"GET /v1/runs/{run}/file":            a.query(a.runFile),
		"POST /v1/runs/{run}/cancel":         a.query(a.cancelRun),
		"GET /v1/statements":                 a.query(a.statements),
		"POST /v1/statements":                a.query(a.importStatement),
		"GET /v1/payments":                   a.query(a.payments),
		"POST /v1/signatures":                a.command(a.sign),
		"GET /v1/tasks":                      a.query(a.tasks),
		"POST /v1/tasks":                     a.command(a.startTask),
		"POST /v1/tasks/{id}/tokens":         a.command(a.renewTask),
		"DELETE /v1/tasks/{id}":              a.command(a.revokeTask),
		"GET /v1/lists/{name}":               a.query(a.list),
		"GET /v1/people":                     a.query(a.people),
		"POST /v1/people/{name}/invitations": a.command(a.invite),
		"POST /v1/mentions":                  a.query(a.mentions),
		"GET /v1/config":                     a.query(a.config),
		"POST /v1/replays":                   a.query(a.replay),
		"GET /v1/log":                        a.query(a.log),
		"GET /v1/log/entries":                a.query(a.entries),
	}
	for _, more := range []map[string]http.Handler{a.evidenceRoutes(), a.searchRoutes(), a.streamRoutes(), a.keysRoutes()} {
		maps.Copy(routes, more)
	}
	routes["/v1/"] = unknown(routes)
	return routes
}

// unknown answers what no route does. The mux would answer in plain text, which a client cannot read as a reason.
func unknown(routes map[string]http.Handler) open {
	known := http.NewServeMux()
	for pattern, handler := range routes {
		known.Handle(pattern, handler)
	}
	return func(x *exchange) error {
		var allowed []string
		for _, method := range []string{http.MethodDelete, http.MethodGet, http.MethodHead, http.MethodPost} {
			if _, pattern := known.Handler(&http.Request{Method: method, URL: x.URL}); pattern != "" {
				allowed = append(allowed, method)
			}
		}
		if allowed == nil {
			return action.Because(action.NotFound, "there is no such route; see /openapi.json")
		}
		methods := strings.Join(allowed, ", ")
		x.ResponseWriter.Header().Set("Allow", methods)
		return x.reply(http.StatusMethodNotAllowed, client.Error{Reason: client.Reason{Code: string(action.MalformedRequest), Message: "this route takes only " + methods}})
	}
}

// An open route needs no token.
type open func(*exchange) error

func (handle open) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := handle(&exchange{ResponseWriter: w, Request: r}); err != nil {
		door.Refuse(w, err)
	}
}

// command needs a token. The gate itself checks that it is still good, and records it if not.
func (a api) command(handle open) open { return a.identified(door.Authenticate, handle) }

// query needs a token whose task or key is still good.
func (a api) query(handle open) open { return a.command(a.admitted(handle)) }

func (a api) identified(identify func(*gate.Gate, *http.Request) (entry.Caller, error), handle open) open {
	return func(x *exchange) (err error) {
		if x.caller, err = identify(a.gate, x.Request); err != nil {
			return err
		}
		return handle(x)
	}
}

func (a api) admitted(handle open) open {
	return func(x *exchange) (err error) {
		if x.who, err = a.gate.Admit(x.Context(), x.caller); err != nil {
			return err
		}
		return handle(x)
	}
}

func (x *exchange) reply(status int, v any) error {
	door.Reply(x.ResponseWriter, status, v)
	return nil
}

// replyList answers with an object, so that a listing can gain members later.
func replyList[T any](x *exchange, name string, items []T) error {
	return x.reply(http.StatusOK, map[string][]T{name: items})
}

// streamList is replyList for what may not fit in memory. A caller that has hung up can ask again.
func streamList[T any](x *exchange, name string, items iter.Seq2[T, error]) error {
	x.ResponseWriter.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(x.ResponseWriter, `{"`+name+`":[`)
	var comma []byte
	for item, err := range items {
		if err != nil {
			panic(http.ErrAbortHandler) // cuts the connection, so that part of the list cannot pass for all of it
		}
		_, _ = x.ResponseWriter.Write(append(comma, door.Encode(item)...))
		comma = []byte{','}
	}
	_, _ = io.WriteString(x.ResponseWriter, "]}\n")
	return nil
}

func (x *exchange) decode(into any) error {
	body, reason := door.ReadBody(x.ResponseWriter, x.Request)
	if reason == nil {
		reason = contract.CheckJSON(body)
	}
	if reason != nil {
		return reason
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true)); err != nil {
		return action.Because(action.MalformedRequest, "%.300s", err)
	}
	return nil
}

func parseID(name, text string) (action.ID, error) {
	id, err := action.ParseID(text)
	if err != nil {
		return id, action.Because(action.NotFound, "%s: %v", name, err)
	}
	return id, nil
}

func (x *exchange) id() (action.ID, error) { return parseID("id", x.PathValue("id")) }

const maxPage = 1000

func (x *exchange) limit() (int, error) {
	text := x.URL.Query().Get("limit")
	if text == "" {
		return 100, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > maxPage {
		return 0, action.Because(action.InvalidArgument, "limit: use a number from 1 to %d", maxPage)
	}
	return limit, nil
}

type status struct {
	Status string `json:"status"`
}

func (api) health(x *exchange) error { return x.reply(http.StatusOK, status{"ok"}) }

func (a api) ready(x *exchange) error {
	if admission.Leaving(x.Context()) {
		return action.Because(action.Unavailable, "this process is stopping")
	}
	const patience = 5 * time.Second
	select {
	case probe := <-a.probes.DoChan("", func() (any, error) { return nil, a.gate.Ready(context.Background()) }):
		if probe.Err != nil {
			return probe.Err
		}
	case <-time.After(patience):
		return action.Because(action.Unavailable, "the gate's log has not answered in %s; its operator should check the database", patience)
	}
	return a.health(x)
}

func (api) describe(x *exchange) error {
	if err := admission.Of(x.Context()).Stranger(); err != nil {
		return err
	}
	x.ResponseWriter.Header().Set("Content-Type", "application/json")
	_, _ = x.ResponseWriter.Write(OpenAPI) // a caller that has hung up can ask again
	return nil
}
