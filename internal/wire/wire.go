// Package wire makes HTTP requests that may have an effect, and tells whether one can have left.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// A Wire carries HTTP requests to an upstream. It uses no proxy and follows no redirect.
type Wire struct {
	// A transport repeats some requests by itself when a pooled connection dies, and never on a fresh one.
	pooled, fresh *http.Transport
}

// New returns a wire with a pool of its own, and a bound on the size of a reply's headers.
func New(maxHeaderBytes int64) *Wire {
	// Over HTTP/2 a transport repeats any request whose stream is reset with a protocol error, even on a fresh connection.
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	pooled := &http.Transport{Protocols: protocols, MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: maxHeaderBytes}
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return &Wire{pooled, fresh}
}

// Send makes a request, on a fresh connection if it must not be repeated. Unless connected is true, nothing has left.
func (w *Wire) Send(request *http.Request, atMostOnce bool) (response *http.Response, connected bool, err error) {
	transport := w.pooled
	if atMostOnce {
		transport = w.fresh
	}
	var gotConn atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { gotConn.Store(true) }}
	response, err = transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	return response, gotConn.Load(), err
}

// Client is for a library that makes its own requests, none of which has an effect. A redirect is its answer.
func (w *Wire) Client() *http.Client {
	return &http.Client{Transport: w.pooled, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Cause says in our own words why an exchange failed, since a transport's error can quote the address or the upstream's bytes.
func Cause(ctx context.Context, err error, timeout time.Duration) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	if ctx.Err() != nil {
		return "the time limit of " + timeout.String() + " passed"
	}
	return "the connection failed"
}
