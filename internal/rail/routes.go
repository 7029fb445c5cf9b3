package rail

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/server/rest"
)

// A rail serves these of the gate's routes and no others. Of the tools, the core lets people call only freeze and revoke_key.
var (
	openRoutes = []string{"GET /healthz", "GET /readyz", "GET /v1/challenge", "POST /v1/sessions"}
	// These are the beginnings of patterns.
	peopleRoutes = []string{
		"GET /v1/tools", "POST /v1/tools/", "GET /v1/actions", "GET /v1/lists/", "GET /v1/people", "GET /v1/config", "GET /v1/log",
		"GET /v1/runs", "GET /v1/payments", "GET /v1/statements", "POST /v1/statements",
	}
)

// Routes is the rail's Handler, limited and watched as the options say.
func (r *Rail) Routes(o port.Options) http.Handler {
	g := r.Gate
	routes := gateDoor{g}.routes()
	for pattern, route := range rest.Routes(g) {
		if slices.Contains(openRoutes, pattern) {
			routes[pattern] = route
		} else if slices.ContainsFunc(peopleRoutes, func(start string) bool { return strings.HasPrefix(pattern, start) }) {
			routes[pattern] = peopleOnly(g, route)
		}
	}
	routes["/"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		door.Refuse(w, action.Because(action.NotFound, "this is a rail, which has no such route; do this at the gate"))
	})
	own := g.View().Founded.Follows.URL
	return port.Handler(routes, func(request *http.Request) *action.Reason { return checkAddress(request, own) }, o)
}

// peopleOnly turns workloads away before the API could give one a task, or ask its issuer for keys.
func peopleOnly(g *gate.Gate, route http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		caller, err := g.Authenticate(strings.TrimSpace(token))
		if holder, enrolled := g.View().Roster[caller.Key]; err == nil && enrolled && !holder.Person {
			err = action.Because(action.NotPermitted, "a rail answers only to people; use a person's key")
		}
		if err != nil {
			door.Refuse(w, err)
			return
		}
		// People know an action by its id at the gate.
		if id, err := action.ParseID(r.PathValue("id")); err == nil {
			if own, err := g.Adopted(r.Context(), []action.ID{id}); err == nil && own[0] != nil {
				r.SetPathValue("id", own[0].ID.String())
			}
		}
		route.ServeHTTP(w, r)
	}
}

// checkAddress holds Host to the rail's own port as well as its name. A sign-in is signed for
// the Host, so a gate on the same machine could otherwise pass on one that was meant for itself.
func checkAddress(r *http.Request, configured string) *action.Reason {
	dialled := &url.URL{Host: strings.ToLower(r.Host)}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	listening := local != nil && origin.IsLoopback(dialled.Hostname()) && strconv.Itoa(local.Port) == dialled.Port()
	switch {
	case !listening && !strings.HasSuffix(configured, "//"+dialled.Host):
		return action.Because(action.NotPermitted, "the Host header names another server; use the URL that the rail was made with")
	case r.Header.Get("Origin") != "":
		return action.Because(action.NotPermitted, "a rail takes no request from a web page")
	}
	return nil
}
