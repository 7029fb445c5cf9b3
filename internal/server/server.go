// Package server puts the gate's doors on one listener, behind the checks that hold for all of them.
package server

import (
	"log/slog"
	"maps"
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
	"github.com/countersign-gate/countersign/internal/version"
)

// Handler returns every route.
func Handler(g *gate.Gate, o port.Options) http.Handler {
	routes := map[string]http.Handler{}
	for _, door := range []map[string]http.Handler{rest.Routes(g), pep.Routes(g, o.Log), console.Routes(g), mcp.Routes(g, version.String())} {
		maps.Copy(routes, door)
	}
	return port.Handler(routes, func(r *http.Request) *action.Reason { return checkAddress(r, g.View().Config.Document.URL) }, o)
}

// Founding returns the few routes by which founders enrol passkeys, before there is a gate.
func Founding(founders http.Handler, url string) http.Handler {
	return port.Guard(founders, func(r *http.Request) *action.Reason { return checkAddress(r, url) }, slog.Default())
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
