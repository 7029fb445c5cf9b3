// Package server puts the gate's doors on one listener, behind the checks that hold for all of them.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/console"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/server/mcp"
	"github.com/countersign-gate/countersign/internal/server/pep"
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
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if bug := recover(); bug != nil {
				if bug != http.ErrAbortHandler { //nolint:errorlint // it is a panic value, never wrapped
					logger.Error("a request panicked", "panic", bug, "stack", string(debug.Stack()))
				}
				panic(http.ErrAbortHandler)
			}
		}()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if reason := checkAddress(r, url()); reason != nil {
			door.Refuse(w, reason)
			return
		}
		routes.ServeHTTP(w, r)
	})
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

// Listen opens the gate's port. Off loopback it needs a certificate.
func Listen(address, certFile, keyFile string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address to listen on; write it like 127.0.0.1:8470", address)
	}
	if certFile == "" && keyFile == "" {
		if !origin.IsLoopback(host) {
			return nil, fmt.Errorf("%s can be reached from other machines, so it needs --tls-cert and --tls-key; or listen on 127.0.0.1", address)
		}
		return net.Listen("tcp", address)
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
}

// Serve answers requests until ctx ends, and then lets those under way finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	s := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx }, // ends long polls; a call does not heed it
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// It would write a line for every bad handshake, and so let strangers fill the disk.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	stopped := make(chan error, 1)
	defer context.AfterFunc(ctx, func() {
		patience, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		stopped <- s.Shutdown(patience)
	})()
	if err := s.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}
