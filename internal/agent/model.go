package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	maxReplyBytes     = 1 << 20
	maxTries          = 4
	longestRetryAfter = time.Minute
)

// A bare transport uses no proxy and follows no redirect, so the key goes to the endpoint alone.
var transport = &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10}

// A Credential returns the bearer token for the next request to a model, or "" if it needs none.
type Credential func(context.Context) (string, error)

// A Model is an OpenAI-compatible chat-completions endpoint.
type Model struct {
	url, name  string
	credential Credential
	timeout    time.Duration
}

// NewModel takes the API's base URL, and how long one reply may take.
func NewModel(endpoint, name string, credential Credential, timeout time.Duration) (*Model, error) {
	base, err := origin.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	const path = "/chat/completions"
	return &Model{strings.TrimSuffix(strings.TrimSuffix(base.String(), "/"), path) + path, name, credential, timeout}, nil
}

// A busy endpoint may answer if it is asked again.
type busy struct {
	error
	header http.Header
}

func (m *Model) complete(ctx context.Context, messages []message, tools []toolSpec) (*choice, error) {
	body, err := json.Marshal(chatRequest{m.name, messages, tools}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		reply, err := m.ask(ctx, body)
		refused, again := errors.AsType[busy](err)
		if !again {
			return reply, err
		}
		pause, told := wire.RetryAfter(refused.header, time.Now())
		if !told {
			pause = backOff(try)
		}
		if try == maxTries || pause > longestRetryAfter || !wire.Pause(ctx, pause) {
			return nil, err
		}
	}
}

func (m *Model) ask(ctx context.Context, body []byte) (*choice, error) {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	key, err := m.credential(ctx)
	if err != nil {
		return nil, fmt.Errorf("the model's credential: %w", err)
	}
	got, err := m.post(ctx, key, body)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("the model did not answer within %s; raise --timeout", m.timeout)
	case err != nil:
		return nil, fmt.Errorf("no answer from the model (%s); check --endpoint", quoteWithout(key, err.Error()))
	case got.status != http.StatusOK:
		return nil, got.refusal(key)
	case len(got.body) > maxReplyBytes:
		return nil, fmt.Errorf("the model's reply is larger than %d MiB, and none of it was used; ask for less", maxReplyBytes>>20)
	}
	var reply chatReply
	if json.Unmarshal(got.body, &reply) != nil || len(reply.Choices) == 0 {
		return nil, errors.New("the reply is not a chat completion; check that --endpoint is the API's base URL, which often ends in /v1")
	}
	return &reply.Choices[0], nil
}

type httpReply struct {
	status int
	header http.Header
	body   []byte
}

func (m *Model) post(ctx context.Context, key string, body []byte) (*httpReply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"countersign"}}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// After a 101 the body is the connection itself, which does not heed ctx.
	defer context.AfterFunc(ctx, func() { response.Body.Close() })()
	raw, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	return &httpReply{response.StatusCode, response.Header, raw}, err
}

func (r *httpReply) refusal(key string) error {
	status := r.status
	answer := fmt.Sprintf("the model's endpoint answered %d %s", status, http.StatusText(status))
	var failure chatFailure
	if json.Unmarshal(r.body, &failure) == nil && failure.Error.Message != "" {
		answer += " (" + quoteWithout(key, failure.Error.Message) + ")"
	}
	switch {
	case status == http.StatusTooManyRequests || status >= 500:
		return busy{errors.New(answer + "; try again later"), r.header}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return errors.New(answer + "; check the key, or the identity's role")
	case status/100 == 3:
		return errors.New(answer + "; redirects are never followed, so give the final URL")
	}
	return errors.New(answer + "; check --endpoint and --model")
}

// quoteWithout repeats an endpoint's words, which can echo the key.
func quoteWithout(key, words string) string {
	if key != "" {
		words = strings.ReplaceAll(words, key, "[key]")
	}
	return strconv.Quote(op.Abbreviate(words, 300))
}

// backOff gives 0.5, 2 and 8 seconds.
func backOff(try int) time.Duration { return 125 * time.Millisecond << (2 * try) }
