package azure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/azureid"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	// maxReplyBytes counts after decompression.
	maxReplyBytes  = 16 << 20
	maxHeaderBytes = 256 << 10
	readAttempts   = 3
	// longestWait is the most that a throttled read waits; beyond it the agent is told to come back.
	longestWait = 10 * time.Second
)

// A session makes the calls of one action.
type session struct {
	Endpoints
	identity *azureid.Source
	wire     *wire.Wire
	timeout  time.Duration
	action   action.ID
}

// A call is one request, less credentials.
type call struct {
	to     service
	method string
	url    string
	prefer string
	body   any
}

// read makes a call that changes nothing, and repeats it while it is throttled. Only a 2xx is a reply.
func (s *session) read(ctx context.Context, c call) (*reply, error) {
	for attempt := 1; ; attempt++ {
		r, _, err := s.exchange(ctx, c, false)
		switch {
		case err != nil:
			return nil, err
		case r.status/100 == 2:
			return r, nil
		case !r.throttled() || attempt == readAttempts:
			return nil, r.refusal()
		}
		wait, told := r.retryAfter()
		if !told {
			wait = time.Duration(attempt) * time.Second
		}
		if wait > longestWait || !wire.Pause(ctx, wait) {
			return nil, r.refusal()
		}
	}
}

// write sends a call at most once, and hands a 2xx to judge.
func (s *session) write(ctx context.Context, c call, judge func(*reply) op.Outcome) op.Outcome {
	// It has a time limit of its own: to be cut short by slow look-ups would leave the outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeout)
	defer cancel()
	switch r, sent, err := s.exchange(ctx, c, true); {
	case !sent:
		return unchanged(err)
	case err != nil:
		return unknown(err)
	case r.status/100 == 2:
		return judge(r)
	case wire.Refuses(r.status):
		return failed(r.refusal())
	default:
		return unknown(r.refusal())
	}
}

func (s *session) exchange(ctx context.Context, c call, atMostOnce bool) (r *reply, sent bool, err error) {
	if !c.to.serves(c.url) {
		return nil, false, fmt.Errorf("a link leads away from %s, and was not followed", c.to.name)
	}
	token, err := s.identity.Token(ctx, c.to.resource())
	if err != nil {
		return nil, false, fmt.Errorf("the gate has no token for %s: %w", c.to.name, err)
	}
	request, err := s.request(ctx, c, token)
	if err != nil {
		return nil, false, err
	}
	response, sent, err := s.wire.Send(request, atMostOnce) //nolint:bodyclose // wire.Read closes it
	switch {
	case err != nil && !sent:
		return nil, false, fmt.Errorf("%s could not be reached (%s)", c.to.name, wire.Cause(ctx, err, s.timeout))
	case err != nil:
		return nil, true, fmt.Errorf("no answer came from %s (%s)", c.to.name, wire.Cause(ctx, err, s.timeout))
	}
	body, err := wire.Read(ctx, response.Body, maxReplyBytes)
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return nil, true, fmt.Errorf("the answer from %s is larger than %d MiB; ask for less", c.to.name, maxReplyBytes>>20)
	case err != nil:
		return nil, true, fmt.Errorf("the answer from %s broke off (%s)", c.to.name, wire.Cause(ctx, err, s.timeout))
	}
	return &reply{from: c.to, status: response.StatusCode, header: response.Header, body: redact(body, token)}, true, nil
}

func (s *session) request(ctx context.Context, c call, token string) (*http.Request, error) {
	var body jsontext.Value
	var err error
	if c.body != nil {
		if body, err = op.Encode(c.body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, c.method, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Accept": {"application/json"}, "Authorization": {"Bearer " + token}, "User-Agent": {"countersign"},
		"X-Ms-App":      {"countersign"}, // RequestClientApp in LAQueryLogs
		"Cache-Control": {"no-store"},    // Log Analytics would answer from a cache for two minutes
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.prefer != "" {
		request.Header.Set("Prefer", c.prefer)
	}
	return request, nil
}

// mark ties what Azure records to the gate's own record.
func (s *session) mark() string { return "countersign decisionId=" + s.action.String() }

// serverTimeout has Log Analytics give up when the gate does.
func (s *session) serverTimeout() string { return "wait=" + strconv.Itoa(int(s.timeout.Seconds())) }

func failed(err error) op.Outcome { return op.Outcome{State: action.Failed, Message: err.Error()} }

func unchanged(err error) op.Outcome { return connector.NotSent("nothing was changed: %v", err) }

func unknown(err error) op.Outcome {
	return op.Outcome{State: action.Unknown, Message: "the change was sent, and a person must check what came of it: " + err.Error()}
}
