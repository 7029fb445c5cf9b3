package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/mcpheader"
	"github.com/countersign-gate/countersign/internal/wire"
)

// An endpoint is an upstream that speaks streamable HTTP.
type endpoint struct {
	url         string
	credentials *credentials.Set
	wire        *wire.Wire
	timeout     time.Duration
}

func (s *Settings) endpoint(now func() time.Time) (*endpoint, error) {
	set, err := s.credentials().Open(s.URL, now)
	return &endpoint{s.URL, set, wire.New(64 << 10), time.Duration(s.Timeout)}, err
}

// A remote is one session with an endpoint.
type remote struct {
	*endpoint
	hear listener
	// id is what the upstream calls the session, if it keeps one.
	id atomic.Pointer[string]
}

func (e *endpoint) dial(hear listener) (link, error) { return &remote{endpoint: e, hear: hear}, nil }

// do makes one HTTP request. Only a POST carries r's message.
func (h *remote) do(ctx context.Context, method string, r *request, lastEvent string) (*http.Response, error) {
	for renewed := false; ; renewed = true {
		out, err := h.httpRequest(ctx, method, r, lastEvent)
		if err != nil {
			return nil, faultf(unsent, "%v", err)
		}
		response, connected, err := h.wire.SendOn(r.reuse, out)
		switch {
		case err != nil && !connected:
			return nil, faultf(unsent, "it could not be reached (%s)", wire.Cause(ctx, err, h.timeout))
		case err != nil:
			return nil, brokenOff(ctx)
		case response.StatusCode != http.StatusUnauthorized || !h.credentials.Refused(out.Header) || renewed:
			return response, nil
		}
		response.Body.Close()
	}
}

func brokenOff(ctx context.Context) error {
	if ctx.Err() != nil {
		return errLate
	}
	return faultf(broken, "the connection ended before the answer")
}

func (h *remote) httpRequest(ctx context.Context, method string, r *request, lastEvent string) (*http.Request, error) {
	var body io.Reader
	if method == http.MethodPost {
		body = bytes.NewReader(r.encode())
	}
	out, err := http.NewRequestWithContext(ctx, method, h.url, body)
	if err != nil {
		return nil, err
	}
	out.Header = http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}, "User-Agent": {"countersign"}}
	set := func(name, value string) {
		if value != "" {
			out.Header.Set(name, value)
		}
	}
	set(mcpheader.Version, r.version)
	set("Last-Event-Id", lastEvent)
	if id := h.id.Load(); id != nil {
		set(mcpheader.Session, *id)
	}
	if r.version == stateless {
		set(mcpheader.Method, r.Method)
		set(mcpheader.Name, mcpheader.Encode(r.name))
		for name, value := range r.params {
			out.Header.Set(name, mcpheader.Encode(value))
		}
	}
	return out, h.credentials.Authorize(ctx, out.Header)
}

func (h *remote) exchange(ctx context.Context, r *request) (*message, error) {
	// The stream outlives its answer for a moment, so that its end is read and its connection used again.
	streaming, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	untie := context.AfterFunc(ctx, hangUp)
	response, err := h.do(streaming, http.MethodPost, r, "") //nolint:bodyclose // wire.Read does, below
	if err != nil {
		untie()
		hangUp()
		return nil, err
	}
	answer, err := h.answer(streaming, r, response)
	if untie(); answer != nil && !isStream(response) { // then its end has been read
		hangUp()
		return answer, err
	}
	go func() {
		defer time.AfterFunc(time.Second, hangUp).Stop()
		defer hangUp()
		_, _ = wire.Read(streaming, response.Body, 4<<10)
	}()
	return answer, err
}

func (h *remote) answer(ctx context.Context, r *request, response *http.Response) (*message, error) {
	status := response.StatusCode
	if id := response.Header.Get(mcpheader.Session); id != "" && r.Method == "initialize" {
		h.id.Store(&id)
	}
	lost := status == http.StatusBadRequest || status == http.StatusNotFound
	switch {
	case status >= 200 && status < 300 || lost:
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, faultf(refused, "it answered %d %s; check the connector's credentials", status, http.StatusText(status))
	case status >= 400 && status < 500 && status != http.StatusRequestTimeout:
		return nil, faultf(refused, "it answered %d %s", status, http.StatusText(status))
	default:
		return nil, faultf(unusable, "it answered %d %s", status, http.StatusText(status))
	}
	switch {
	case lost:
	case r.ID == nil || r.Method == "":
		return nil, nil
	case isStream(response):
		return h.follow(ctx, r, response.Body)
	}
	body, err := wire.Read(ctx, response.Body, maxMessageBytes)
	switch m := parseMessage(body); {
	case m != nil && m.answers(r) && (!lost || m.Error != nil):
		m.rejected = lost
		return m, nil
	case lost:
		return nil, faultf(rejected, "it answered %d %s; check that the url is a streamable HTTP endpoint", status, http.StatusText(status))
	case errors.Is(err, wire.ErrTooLarge):
		return nil, errTooLarge
	case err != nil:
		return nil, brokenOff(ctx)
	}
	return nil, faultf(unusable, "what came back is not MCP")
}

func isStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
}

// follow reads a stream up to the answer. An older server may end it early, and go on when it is asked.
func (h *remote) follow(ctx context.Context, r *request, body io.Reader) (*message, error) {
	events := &stream{retry: time.Second}
	answer, err := h.read(ctx, r, events, body)
	for answer == nil && err == nil {
		if events.lastID == "" || r.version == stateless {
			return nil, brokenOff(ctx)
		}
		select {
		case <-time.After(events.retry):
		case <-ctx.Done():
		}
		response, failure := h.do(ctx, http.MethodGet, r, events.lastID)
		if failure != nil {
			return nil, brokenOff(ctx) // the call itself has left
		}
		if err = brokenOff(ctx); isStream(response) {
			answer, err = h.read(ctx, r, events, response.Body)
		}
		response.Body.Close()
	}
	return answer, err
}

// read returns nothing at all if the stream ends with no answer.
func (h *remote) read(ctx context.Context, r *request, events *stream, body io.Reader) (*message, error) {
	for data, err := range events.read(body) {
		if err != nil {
			return nil, err
		}
		switch m := parseMessage(data); {
		case m == nil:
		case m.answers(r):
			return m, nil
		default:
			if reply := h.hear(m); reply != nil {
				_, _ = h.exchange(ctx, &request{message: *reply, version: r.version}) // without it the upstream gives up by itself
			}
		}
	}
	return nil, nil
}

func (h *remote) listen(ctx context.Context, r *request) bool {
	if r == nil {
		return false
	}
	method := http.MethodGet
	if r.version == stateless {
		method = http.MethodPost
	}
	response, err := h.do(ctx, method, r, "")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if isStream(response) {
		_, _ = h.read(ctx, r, new(stream), response.Body) // however it ends, the tools are listed again
	}
	return isStream(response)
}

func (h *remote) close() {
	if h.id.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if response, err := h.do(ctx, http.MethodDelete, new(request), ""); err == nil {
		response.Body.Close()
	}
}
