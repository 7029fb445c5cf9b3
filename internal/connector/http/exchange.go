package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	// maxReplyBytes counts after decompression.
	maxReplyBytes  = 4 << 20
	maxHeaderBytes = 256 << 10
)

// A reply is what came of one request, with the credentials taken out.
type reply struct {
	// left is false if the request certainly never reached the upstream, and status is zero if no answer came.
	left   bool
	status int
	// body is the reply if that is JSON, and a JSON string of it otherwise.
	body   jsontext.Value
	isText bool
	// trouble says why there is no answer, or no body.
	trouble string
	// partial marks a reply that says that there is more.
	partial    bool
	retryAfter time.Duration
}

var nextPage = regexp.MustCompile(`(?i);\s*rel\s*=\s*("([^"]* )?)?next\b`)

// exchange asks once more, with a new token, if the first is refused and asking again can repeat no effect.
func (u *upstream) exchange(ctx context.Context, d *details, effect action.Effect, key string) *reply {
	r, renewed := u.exchangeOnce(ctx, d, effect, key)
	if renewed && (effect == action.Read || d.deduplicated()) {
		first := r
		if r, _ = u.exchangeOnce(ctx, d, effect, key); !r.left {
			return first
		}
	}
	return r
}

func (u *upstream) exchangeOnce(ctx context.Context, d *details, effect action.Effect, key string) (_ *reply, renewed bool) {
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	request, err := u.request(ctx, d, key)
	if err != nil {
		return &reply{trouble: err.Error()}, false
	}
	response, connected, err := u.wire.SendOn(wire.ReuseFor(effect), request) //nolint:bodyclose // wire.Read closes it
	switch {
	case err != nil && !connected:
		return &reply{trouble: fmt.Sprintf("the upstream could not be reached (%s)", wire.Cause(ctx, err, u.timeout))}, false
	case err != nil:
		return &reply{left: true, trouble: fmt.Sprintf("the request was sent and no answer came (%s)", wire.Cause(ctx, err, u.timeout))}, false
	case response.StatusCode == http.StatusTooManyRequests:
		u.throttle.Note(response.Header, u.now())
	}
	r := &reply{left: true, status: response.StatusCode}
	r.partial = r.status == http.StatusPartialContent || slices.ContainsFunc(response.Header.Values("Link"), nextPage.MatchString)
	r.retryAfter, _ = wire.RetryAfter(response.Header, u.now())
	switch content, err := wire.Read(ctx, response.Body, maxReplyBytes); {
	case errors.Is(err, wire.ErrTooLarge):
		r.trouble = fmt.Sprintf("the reply is larger than the limit of %d MiB, and is left out; ask for less", maxReplyBytes>>20)
	case err != nil:
		r.trouble = fmt.Sprintf("the reply broke off (%s), and is left out", wire.Cause(ctx, err, u.timeout))
	case len(content) > 0:
		var isJSON bool
		if r.body, isJSON = u.credentials.JSON(bytes.TrimPrefix(content, []byte("\uFEFF"))); !isJSON {
			r.isText = true
			r.body, _ = jsontext.AppendQuote(nil, strings.ToValidUTF8(u.credentials.Text(string(content)), "\uFFFD")) // it is valid UTF-8 now
		}
	}
	return r, r.status == http.StatusUnauthorized && u.credentials.Refused(request.Header)
}

func (u *upstream) request(ctx context.Context, d *details, key string) (*http.Request, error) {
	body, contentType := []byte(d.Body), "application/json"
	if d.Form {
		var err error
		if body, err = encodeForm(d.Body); err != nil {
			return nil, fmt.Errorf("the form cannot be built: %w", err)
		}
		contentType = "application/x-www-form-urlencoded"
	}
	request, err := http.NewRequestWithContext(ctx, d.Method, d.URL, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the request cannot be built: %w", err)
	}
	request.Header = http.Header{"Accept": {"application/json, text/plain;q=0.9, */*;q=0.1"}, "User-Agent": {"countersign"}}
	if d.Body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	for name, value := range d.Headers {
		request.Header.Set(name, value)
	}
	if d.Idempotency != nil {
		request.Header.Set(d.Idempotency.Header, key)
	}
	return request, u.credentials.Authorize(ctx, request.Header)
}

func (r *reply) outcome(effect action.Effect, keep *fields) op.Outcome {
	// Without an answer a read has simply failed. Anything else may have happened.
	outcome := op.Outcome{State: action.Unknown, Result: r.body, Message: fmt.Sprintf("the upstream answered %d %s", r.status, http.StatusText(r.status))}
	if effect == action.Read || wire.Refuses(r.status) {
		outcome.State = action.Failed
	}
	switch {
	case !r.left:
		return connector.NotSent("%s, so nothing was sent", r.trouble)
	case r.status == 0:
		outcome.Message = r.trouble
		return outcome
	case r.status/100 == 2:
		outcome.State, outcome.Message = action.Succeeded, ""
	case r.status/100 == 3:
		outcome.Message = fmt.Sprintf("the upstream answered %d, and redirects are never followed", r.status)
	case r.retryAfter > 0:
		outcome.Message += ", and asks to wait " + seconds(r.retryAfter)
	}
	trouble := r.trouble
	if keep != nil && r.isText {
		outcome.Result, trouble = nil, "the reply is not JSON, so no field can be picked or redacted, and it is left out"
	} else if keep != nil && r.body != nil {
		outcome.Result = keep.apply(r.body)
	}
	switch {
	case trouble == "":
	case effect == action.Read && outcome.State == action.Succeeded:
		outcome.State, outcome.Message = action.Failed, trouble // part of an answer must not pass for all of it
	default:
		outcome.Warnings = []string{trouble}
	}
	if r.partial {
		outcome.Warnings = append(outcome.Warnings, "the upstream says that this is only a part of the answer")
	}
	return outcome
}

func seconds(d time.Duration) string { return op.Duration(d.Round(time.Second)).String() }
