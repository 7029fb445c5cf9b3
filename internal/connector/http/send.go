package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	// maxReplyBytes counts after decompression.
	maxReplyBytes  = 4 << 20
	maxHeaderBytes = 256 << 10
)

type upstream struct {
	credentials http.Header
	redactor    redactor
	timeout     time.Duration
	wire        *wire.Wire
}

// Open implements connector.Opener.
func (s *Settings) Open(connector.Env) (connector.Connector, error) {
	u := &upstream{credentials: http.Header{}, timeout: time.Duration(s.Timeout), wire: wire.New(maxHeaderBytes)}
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
	return connector.Func(u.send), err
}

func (u *upstream) send(ctx context.Context, order *state.Order) op.Outcome {
	var d details
	if err := json.Unmarshal(order.Request.Details, &d); err != nil {
		return connector.NotSent("%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	request, err := u.request(ctx, d)
	if err != nil {
		return connector.NotSent("the request cannot be built: %v", err)
	}
	atMostOnce := order.Effect.NeedsSignature() || order.Effect != action.Read && (d.Body == nil || d.Headers != nil)
	// Without an answer a read has simply failed. Anything else may have happened.
	unsure := action.Unknown
	if order.Effect == action.Read {
		unsure = action.Failed
	}
	response, connected, err := u.wire.Send(request, atMostOnce)
	switch {
	case err != nil && !connected:
		return connector.NotSent("the upstream could not be reached (%s), so nothing was sent", wire.Cause(ctx, err, u.timeout))
	case err != nil:
		return op.Outcome{State: unsure, Message: fmt.Sprintf("the request was sent and no answer came (%s)", wire.Cause(ctx, err, u.timeout))}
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

// result returns the reply as JSON if it is JSON, and as a string otherwise.
func (u *upstream) result(ctx context.Context, body io.Reader) (result jsontext.Value, trouble string) {
	reply, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Sprintf("the reply broke off (%s), and is left out", wire.Cause(ctx, err, u.timeout))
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
