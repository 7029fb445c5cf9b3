package http

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// maxReplyBytes counts after decompression.
const maxReplyBytes = 4 << 20

type upstream struct {
	credentials http.Header
	redactor    redactor
	timeout     time.Duration
	// A transport repeats some requests by itself when a pooled connection dies,
	// and never on a fresh one. Neither uses a proxy or follows a redirect.
	pooled, fresh *http.Transport
}

// Open implements connector.Opener.
func (s *Settings) Open(connector.Env) (connector.Connector, error) {
	u := &upstream{credentials: http.Header{}, timeout: time.Duration(s.Timeout)}
	add := func(header, prefix string, secret *op.Secret) error {
		value, err := connector.Reveal(*secret)
		if err == nil && !httpguts.ValidHeaderFieldValue(value) {
			err = fmt.Errorf("the secret for %s has a line break or control character in it", header)
		}
		u.credentials.Set(header, prefix+value)
		u.redactor.add(value)
		return err
	}
	var err error
	if s.Bearer != nil {
		err = add("Authorization", "Bearer ", s.Bearer)
	}
	for name, secret := range s.Headers {
		err = errors.Join(err, add(name, "", secret))
	}
	// Over HTTP/2 a transport repeats any request whose stream is reset with a protocol error, even on a fresh connection.
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	u.pooled = &http.Transport{Protocols: protocols, MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 256 << 10}
	u.fresh = u.pooled.Clone()
	u.fresh.DisableKeepAlives = true
	return connector.Func(u.send), err
}

func (u *upstream) send(ctx context.Context, order *state.Order) op.Outcome {
	var d details
	if err := json.Unmarshal(order.Request.Details, &d); err != nil {
		return connector.NotSent("%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := u.request(ctx, d)
	if err != nil {
		return connector.NotSent("the request cannot be built: %v", err)
	}
	transport := u.pooled
	if order.Effect.NeedsSignature() || order.Effect != action.Read && (d.Body == nil || d.Headers != nil) {
		transport = u.fresh
	}
	// Without an answer a read has simply failed. Anything else may have happened.
	unsure := action.Unknown
	if order.Effect == action.Read {
		unsure = action.Failed
	}
	response, err := transport.RoundTrip(request)
	switch {
	case err != nil && !connected.Load():
		return connector.NotSent("the upstream could not be reached (%s), so nothing was sent", u.cause(ctx, err))
	case err != nil:
		return op.Outcome{State: unsure, Message: fmt.Sprintf("the request was sent and no answer came (%s)", u.cause(ctx, err))}
	}
	defer response.Body.Close()
	// After a 101 the body is the connection itself, which does not heed ctx.
	defer context.AfterFunc(ctx, func() { response.Body.Close() })()

	outcome := op.Outcome{State: action.Succeeded}
	switch status := response.StatusCode; {
	case status >= 200 && status < 300:
	case status >= 400 && status < 500 && status != http.StatusRequestTimeout:
		outcome = op.Outcome{State: action.Failed, Message: fmt.Sprintf("the upstream answered %d %s", status, http.StatusText(status))}
	case status >= 300 && status < 400:
		outcome = op.Outcome{State: unsure, Message: fmt.Sprintf("the upstream answered %d, and redirects are never followed", status)}
	default:
		outcome = op.Outcome{State: unsure, Message: fmt.Sprintf("the upstream answered %d %s", status, http.StatusText(status))}
	}
	var trouble string
	switch outcome.Result, trouble = u.result(ctx, response.Body); {
	case trouble == "":
	case order.Effect == action.Read && outcome.State == action.Succeeded:
		outcome.State, outcome.Message = action.Failed, trouble // part of an answer must not pass for all of it
	default:
		outcome.Warnings = []string{trouble}
	}
	return outcome
}

func (u *upstream) request(ctx context.Context, d details) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, d.Method, d.URL, bytes.NewReader(d.Body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Accept": {"application/json, text/plain;q=0.9, */*;q=0.1"}, "User-Agent": {"countersign"}}
	if d.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range d.Headers {
		request.Header.Set(name, value)
	}
	maps.Copy(request.Header, u.credentials)
	return request, nil
}

// cause uses our own words, since a transport's error can quote the address or the upstream's bytes.
func (u *upstream) cause(ctx context.Context, err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted"
	}
	if ctx.Err() != nil {
		return "the time limit of " + u.timeout.String() + " passed"
	}
	return "the connection failed"
}

// result returns the reply as JSON if it is JSON, and as a string otherwise.
func (u *upstream) result(ctx context.Context, body io.Reader) (result jsontext.Value, trouble string) {
	reply, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Sprintf("the reply broke off (%s), and is left out", u.cause(ctx, err))
	case len(reply) > maxReplyBytes:
		return nil, fmt.Sprintf("the reply is larger than the limit of %d MiB, and is left out; ask for less", maxReplyBytes>>20)
	case len(reply) == 0:
		return nil, ""
	}
	if result, ok := u.redactor.json(reply); ok {
		return result, ""
	}
	result, _ = jsontext.AppendQuote(nil, u.redactor.text(strings.ToValidUTF8(string(reply), "\uFFFD"))) // it is valid UTF-8 now
	return result, ""
}
