// Package wire makes HTTP requests that may have an effect, and tells whether one can have left.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Reuse says which connections a request may take. One that has been used before can die
// under the request, and then nobody knows whether that was carried out.
type Reuse int

const (
	// Fresh is a new connection. The request is sent at most once.
	Fresh Reuse = iota
	// Recent may also be one that answered a moment ago. The request is sent at most once.
	Recent
	// Pooled is any that seems alive. If it is not, the request may be sent again.
	Pooled
)

// ReuseFor returns the most that a request with this effect can afford.
func ReuseFor(effect action.Effect) Reuse {
	switch effect {
	case action.Read:
		return Pooled
	case action.Reversible:
		return Recent
	}
	return Fresh
}

const (
	// moment is well below the time for which servers keep an idle connection, which is two seconds or more.
	moment = 250 * time.Millisecond
	// caution is how long no connection counts as recent, once one has died under a request.
	caution = 10 * time.Minute
)

// A Wire carries HTTP requests to an upstream. It uses no proxy and follows no redirect.
type Wire struct {
	fresh, recent, pooled *http.Transport
	lastLoss              atomic.Pointer[time.Time]
}

// New returns a wire with a pool of its own, and a bound on the size of a reply's headers.
func New(maxHeaderBytes int64) *Wire {
	// Over HTTP/2 a transport repeats any request whose stream is reset with a protocol error, even on a fresh connection.
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	pooled := &http.Transport{Protocols: protocols, MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: maxHeaderBytes}
	w := &Wire{fresh: pooled.Clone(), recent: pooled.Clone(), pooled: pooled}
	w.fresh.DisableKeepAlives, w.recent.IdleConnTimeout = true, moment
	return w
}

// Send makes a request, on a fresh connection if it must not be repeated. Unless connected is true, nothing has left.
func (w *Wire) Send(request *http.Request, atMostOnce bool) (response *http.Response, connected bool, err error) {
	if atMostOnce {
		return w.SendOn(Fresh, request)
	}
	return w.SendOn(Pooled, request)
}

// SendOn is Send with the choice of connections.
func (w *Wire) SendOn(reuse Reuse, request *http.Request) (response *http.Response, connected bool, err error) {
	var got atomic.Pointer[httptrace.GotConnInfo]
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { got.Store(&info) }}
	transport := w.fresh
	if reuse == Pooled {
		transport = w.pooled
	} else if reuse == Recent && !repeatable(request) && !w.cautious() {
		transport = w.recent
		trace.GetConn = func(string) { got.Store(nil) } // it asks for another only if it wrote nothing to the last
	}
	response, err = transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	info := got.Load()
	if err != nil && transport == w.recent && info != nil && info.Reused && request.Context().Err() == nil {
		w.lastLoss.Store(new(time.Now()))
	}
	return response, info != nil, err
}

// repeatable reports whether net/http might send a request again by itself, after a used connection died under it.
func repeatable(request *http.Request) bool {
	for name := range request.Header {
		if strings.HasSuffix(name, "Idempotency-Key") {
			return true
		}
	}
	return !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, request.Method)
}

// cautious keeps an upstream that hangs up unannounced from leaving one outcome after another in doubt.
func (w *Wire) cautious() bool {
	last := w.lastLoss.Load()
	return last != nil && time.Since(*last) < caution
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
