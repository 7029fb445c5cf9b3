package mcp

import (
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/server/door"
)

// A response answers in the SDK's place if the gate turned the call away for load. The
// SDK would say 200, and only the status tells a client or a proxy to back off.
type response struct {
	http.ResponseWriter
	// turnedAway is set from the SDK's own goroutine.
	turnedAway      atomic.Pointer[action.Reason]
	begun, replaced bool
}

func (r *response) WriteHeader(status int) {
	if r.begun {
		return
	}
	reason := r.turnedAway.Load()
	if r.begun, r.replaced = true, reason != nil; r.replaced {
		door.Refuse(r.ResponseWriter, reason)
	} else {
		r.ResponseWriter.WriteHeader(status)
	}
}

func (r *response) Write(p []byte) (int, error) {
	if r.WriteHeader(http.StatusOK); r.replaced {
		return len(p), nil
	}
	return r.ResponseWriter.Write(p)
}

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// notNow returns the protocol error for a reason that says nothing about the call itself, or nil.
func (v *visit) notNow(reason *action.Reason) error {
	switch reason.Code {
	case action.Busy, action.TooManyRequests:
		v.response.turnedAway.Store(reason)
	case action.Unavailable:
	default:
		return nil
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: reason.Message}
}
