// Package server puts the gate's doors on one listener, behind the checks that hold for all of them.
package server

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/console"
	"github.com/countersign-gate/countersign/internal/server/mcp"
	"github.com/countersign-gate/countersign/internal/server/pep"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/server/rest"
)

// Handler returns every route.
func Handler(g *gate.Gate, version string, logger *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	for _, routes := range []map[string]http.Handler{rest.Routes(g), pep.Routes(g, logger), console.Routes(g), mcp.Routes(g, version)} {
		for pattern, handler := range routes {
			mux.Handle(pattern, handler)
		}
	}
	return guard(mux, func() string { return g.View().Config.Document.URL }, logger)
}

// Founding returns the few routes by which founders enrol passkeys, before there is a gate.
func Founding(founders http.Handler, url string) http.Handler {
	return guard(founders, func() string { return url }, slog.Default())
}

// guard does what every route needs done.
func guard(routes http.Handler, url func() string, logger *slog.Logger) http.Handler {
	return port.Guard(routes, func(r *http.Request) *action.Reason { return checkAddress(r, url()) }, logger)
}

// checkAddress keeps web pages out. A foreign Host is a page that has pointed
// its own name at us; a foreign Origin is one that calls across sites.
func checkAddress(r *http.Request, configured string) *action.Reason {
	own, _ := url.Parse(configured) // it was checked when the configuration was loaded
	host := (&url.URL{Host: r.Host}).Hostname()
	if !strings.EqualFold(host, own.Hostname()) && !origin.IsLoopback(host) {
		return action.Because(action.NotPermitted, "the Host header names another server; use the url in the gate's configuration")
	}
	switch from := r.Header.Get("Origin"); {
	case from == "" || strings.EqualFold(from, configured):
	case origin.IsLoopback(host) && (from == "http://"+r.Host || from == "https://"+r.Host):
	default:
		return action.Because(action.NotPermitted, "requests from other web origins are refused")
	}
	return nil
}
