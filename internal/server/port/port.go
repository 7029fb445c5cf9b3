// Package port listens and serves, for a gate or a rail.
package port

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/tracing"
)

// Options say how requests are limited and watched.
type Options struct {
	Log  *slog.Logger
	Desk *admission.Desk
	// Observe, if set, is told of each request. Tracer may be nil.
	Observe func(route string, status int, took time.Duration)
	Tracer  *tracing.Tracer
}

// Plain has the default limits on load, and nothing that watches.
func Plain(logger *slog.Logger) Options {
	return Options{Log: logger, Desk: admission.NewDesk(admission.DefaultRate, logger)}
}

// Handler serves routes by their patterns, and does what every route needs done. checkAddress says why a request is not meant for this server.
func Handler(routes map[string]http.Handler, checkAddress func(*http.Request) *action.Reason, o Options) http.Handler {
	mux := http.NewServeMux()
	for pattern, route := range routes {
		mux.Handle(pattern, route)
	}
	return o.Desk.Wrap(watch(check(mux, checkAddress, o.Log), routes, o))
}

// Guard is Handler for what finds its own routes, and is not watched.
func Guard(routes http.Handler, checkAddress func(*http.Request) *action.Reason, logger *slog.Logger) http.Handler {
	return Plain(logger).Desk.Wrap(check(routes, checkAddress, logger))
}

func check(routes http.Handler, checkAddress func(*http.Request) *action.Reason, logger *slog.Logger) http.Handler {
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

// finishTime is how long requests keep their connections once the port is closed.
const finishTime = time.Minute

// Serve answers requests until ctx ends. Then long polls answer, and other requests under way finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return ServeAndDrain(ctx, listener, handler, 0)
}

// ServeAndDrain is Serve, but goes on for drain after ctx has ended, so that a load balancer can see that it is not ready.
func ServeAndDrain(ctx context.Context, listener net.Listener, handler http.Handler, drain time.Duration) error {
	stopping, stop := context.WithCancel(context.Background())
	defer stop()
	var open sync.WaitGroup
	s := &http.Server{
		Handler: handler,
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed: // only once its handler has returned
				open.Done()
			default:
			}
		},
		ConnContext: func(base context.Context, c net.Conn) context.Context {
			line := lineOf(c)
			line.Leaving, line.Stopping = ctx, stopping
			return admission.WithLine(base, line)
		},
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// It would write a line for every bad handshake, and so let strangers fill the disk.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	if drain > 0 {
		// Each client is told to connect anew. To close its idle connection instead could cross with its next request.
		s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() != nil {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		})
	}
	stopped := make(chan error, 1)
	defer context.AfterFunc(ctx, func() {
		time.Sleep(drain)
		stop()
		stopped <- finish(s)
	})()
	if err := s.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	// A call goes on when its connection is cut, and its outcome is recorded only while the gate is open.
	defer open.Wait()
	return <-stopped
}

func finish(s *http.Server) error {
	patience, cancel := context.WithTimeout(context.Background(), finishTime)
	defer cancel()
	err := s.Shutdown(patience)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(fmt.Errorf("some requests had not finished after %s, and were cut off", finishTime), s.Close())
	}
	return err
}
