package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/mcpheader"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	callMethod    = "tools/call"
	versionInMeta = "io.modelcontextprotocol/protocolVersion"
	longestAnswer = 64 << 20
)

// A passage is one message on its way, over however many tries.
type passage struct {
	*message
	// key is an idempotency key for a call that brings none, so that every try is the same action.
	key string
	// refused is a token that the gate would not take.
	refused string
	// arrived is set once a try may have reached the gate.
	arrived bool
	// asked is how long the gate has asked to be left alone.
	asked time.Duration
}

var errUnauthenticated = errors.New("the gate does not accept its own token; check that COUNTERSIGN_URL leads to one gate")

// pass relays the gate's answer, or returns what to tell the client instead.
func (b *bridge) pass(ctx context.Context, m *message) error {
	p := &passage{message: m}
	if m.Method == callMethod && !m.bringsKey() {
		p.key = rand.Text()
	}
	if m.Method == "tools/list" {
		b.forgetParams()
	}
	var giveUp time.Time
	for renewals := 0; ; {
		err := b.try(ctx, p)
		if errors.Is(err, errUnauthenticated) {
			if renewals++; renewals < 3 {
				continue
			}
			err = refusal{err}
		}
		if err == nil {
			return nil
		}
		if _, refused := errors.AsType[refusal](err); !refused {
			if giveUp = cmp.Or(giveUp, time.Now().Add(b.Patience)); time.Until(giveUp) > p.asked && wire.Pause(ctx, p.asked+200*time.Millisecond) {
				continue
			}
			if answer, ok := errors.AsType[*client.Error](err); !ok || !answer.TurnedAway() {
				err = fmt.Errorf("the gate at %s does not answer; a person must start it with `countersign serve`, or correct COUNTERSIGN_URL (%w)", b.URL, err)
			}
		}
		switch {
		case m.Method != callMethod:
			return err
		case p.arrived:
			return fmt.Errorf("%w. The call may have run: do not send it again before a person has checked `countersign actions`", err)
		}
		return fmt.Errorf("%w. Nothing has run", err)
	}
}

// bringsKey is true of a misnamed key too, which the gate refuses only where it is given no other.
func (m *message) bringsKey() bool {
	for name := range m.Params.Meta {
		if name = strings.ToLower(name); strings.Contains(name, "idempotency") && strings.HasSuffix(name, "key") {
			return true
		}
	}
	return false
}

func (b *bridge) try(ctx context.Context, p *passage) error {
	p.asked = 0
	token, err := b.token(ctx, p.refused)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.URL+"/mcp", bytes.NewReader(p.line))
	if err != nil {
		return refusal{err}
	}
	if request.Header, err = b.header(ctx, p, token); err != nil {
		return err
	}
	response, connected, err := b.wire.Send(request, false)
	if err != nil {
		p.arrived = p.arrived || connected
		return errors.New(wire.Cause(ctx, err, b.Patience))
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		p.refused = token
		return errUnauthenticated
	}
	p.asked, _ = wire.RetryAfter(response.Header, time.Now())
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable {
		return p.later(ctx, response)
	}
	p.arrived = p.arrived || !wire.Refuses(response.StatusCode)
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return b.relayStream(p, response.Body)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	if err != nil {
		return errBrokenOff
	}
	if b.relay(p, body) || response.StatusCode == http.StatusAccepted && !p.wantsAnswer() {
		return nil
	}
	var denied client.Error
	_ = json.Unmarshal(body, &denied) // the SDK refuses in plain text
	err = fmt.Errorf("HTTP %d: %.300s", response.StatusCode, cmp.Or(denied.Reason.Message, string(bytes.TrimSpace(body))))
	if response.StatusCode >= 500 {
		return err
	}
	return refusal{err}
}

// later reads an answer that says to come back. Only the gate's own word shows that a call has not arrived.
func (p *passage) later(ctx context.Context, response *http.Response) error {
	body, _ := wire.Read(ctx, response.Body, 64<<10) // then it says nothing
	answer := &client.Error{Status: response.StatusCode}
	if json.Unmarshal(body, answer) == nil && answer.TurnedAway() {
		return answer
	}
	p.arrived = p.arrived || !wire.Refuses(response.StatusCode)
	return fmt.Errorf("HTTP %d: %.300s", response.StatusCode, cmp.Or(answer.Reason.Message, string(bytes.TrimSpace(body))))
}

var errBrokenOff = errors.New("the answer broke off")

func (b *bridge) header(ctx context.Context, p *passage, token string) (http.Header, error) {
	header := http.Header{}
	set := func(name, value string) {
		if value != "" {
			header.Set(name, mcpheader.Encode(value))
		}
	}
	set("Authorization", "Bearer "+token)
	set("Content-Type", "application/json")
	set("Accept", "application/json, text/event-stream")
	set("Idempotency-Key", p.key)
	var version string
	if json.Unmarshal(p.Params.Meta[versionInMeta], &version) == nil {
		b.version.Store(version)
	} else if p.Method != "initialize" {
		version = b.version.Load().(string)
	}
	if set(mcpheader.Version, version); version < mcpheader.Since {
		return header, nil
	}
	set(mcpheader.Method, p.Method)
	set(mcpheader.Name, cmp.Or(p.Params.Name, p.Params.URI, p.Params.TaskID))
	if p.Method != callMethod {
		return header, nil
	}
	params, err := b.paramsOf(ctx, token, p.Params.Name)
	for name, value := range params.Values(p.Params.Arguments) {
		header.Set(name, mcpheader.Encode(value))
	}
	return header, err
}

// relayStream reads events as the gate writes them, each with its data on one line.
func (b *bridge) relayStream(p *passage, body io.Reader) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, longestAnswer)
	for lines.Scan() {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok && b.relay(p, data) {
			return nil
		}
	}
	return errBrokenOff
}

// relay passes on what is JSON-RPC, and reports whether it was the answer.
func (b *bridge) relay(p *passage, data []byte) (answered bool) {
	var m struct {
		Version string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Method  string         `json:"method"`
		Result  struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
		Error *rpcError `json:"error"`
	}
	if json.Unmarshal(data, &m, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil || m.Version != "2.0" {
		return false
	}
	if p.Method == "initialize" && m.Result.Version != "" {
		b.version.Store(m.Result.Version)
	}
	switch anonymous := m.Error != nil && (m.ID == nil || m.ID.Kind() == 'n'); {
	case !anonymous:
		b.write(data)
	case p.ID != nil: // over stdio only the id tells the client which request has failed
		b.fail(p.ID, m.Error.Code, m.Error.Message)
	}
	return m.Method == ""
}
