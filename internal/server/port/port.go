// Package port listens and serves, for a gate or a rail.
package port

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
	"runtime/debug"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/door"
)

// Guard does what every route needs done. checkAddress says why a request is not meant for this server.
func Guard(routes http.Handler, checkAddress func(*http.Request) *action.Reason, logger *slog.Logger) http.Handler {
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
		if reason := checkAddress(r); reason != nil {
			door.Refuse(w, reason)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// Listen opens a port. Off loopback it needs a certificate.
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
