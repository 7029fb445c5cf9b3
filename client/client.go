// Package client talks to a Countersign gate, as an agent with a task's token
// or as a person or workload with an SSH key.
//
//	starter, _ := client.WithKey(url, key)
//	grant, _ := starter.StartTask(ctx, client.TaskRequest{Role: "payables"})
//
//	agent, _ := client.WithToken(url, grant.Token)
//	action, _ := agent.Call(ctx, "read_invoice", []byte(`{"file":"3317.xml"}`))
//
// A denial is an Action, not an error. An error means that there is no action to show.
package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/wire"
)

// A Client is safe for concurrent use.
type Client struct {
	// Transport may be replaced before the first request, for instance to trust a private CA.
	Transport http.RoundTripper
	// Memory may be set before the first request. It is asked before that one, and before each signature.
	Memory Memory
	// Patience is how long in all a request waits to be sent again when the gate turns it away for load. It starts as ten seconds.
	Patience time.Duration

	base *url.URL
	key  Key
	// recalled is set once Memory has accepted the gate.
	recalled atomic.Bool

	mu      sync.Mutex
	session Session
	renewAt time.Time
}

// transport uses no proxy, and a RoundTripper follows no redirect, so a token goes to the gate alone.
var transport = &http.Transport{ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 128, IdleConnTimeout: 30 * time.Second, ExpectContinueTimeout: 10 * time.Second}

// WithToken returns a client that acts as an agent.
func WithToken(gateURL, token string) (*Client, error) {
	base, err := origin.Parse(strings.TrimSuffix(gateURL, "/"))
	if err != nil {
		return nil, fmt.Errorf("the gate's URL: %w", err)
	}
	for _, door := range []string{"/mcp", "/v1"} {
		if strings.HasSuffix(base.Path, door) {
			return nil, fmt.Errorf("the gate's URL is its own address, with no %s at the end; write %s", door, strings.TrimSuffix(base.String(), door))
		}
	}
	return &Client{Transport: transport, Patience: defaultPatience, base: base, session: Session{Token: token}}, nil
}

// WithKey returns a client that acts as the person or workload who holds key. It signs in when it needs to.
func WithKey(gateURL string, key Key) (*Client, error) {
	c, err := WithToken(gateURL, "")
	if err == nil {
		c.key = key
	}
	return c, err
}

// Session returns the client's token, and signs in first if it has a key and no fresh token.
func (c *Client) Session(ctx context.Context) (Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.key == nil || time.Now().Before(c.renewAt) {
		return c.session, nil
	}
	var challenge Challenge
	if err := c.exchange(ctx, request{method: http.MethodGet, path: "/v1/challenge"}, &challenge); err != nil {
		return Session{}, err
	}
	proof, err := c.key.Sign(ctx, signature.SignInNamespace, signature.SignInMessage(c.base.Host, challenge.Challenge))
	if err != nil {
		return Session{}, err
	}
	if err := c.exchange(ctx, request{method: http.MethodPost, path: "/v1/sessions", value: SignIn{challenge.Challenge, proof}}, &c.session); err != nil {
		return Session{}, err
	}
	c.renewAt = time.Now().Add(10 * time.Minute) // by our own clock, which may differ from the gate's
	return c.session, nil
}

type request struct {
	method, path   string
	query          url.Values
	value          any       // sent as JSON
	body           []byte    // or sent as it is
	upload         io.Reader // or streamed
	idempotencyKey string
	token          string
	unchecked      bool // goes out whatever Memory says
}

// do makes an authenticated request, and decodes the answer into result or copies it to an io.Writer.
func (c *Client) do(ctx context.Context, r request, result any) error {
	// A gate that contradicts itself is just the one that people must be able to freeze.
	if c.Memory != nil && !c.recalled.Load() && !r.unchecked && r.path != "/v1/tools/gate.freeze" {
		if _, err := c.Log(ctx); err != nil {
			return err
		}
	}
	session, err := c.Session(ctx)
	if err != nil {
		return err
	}
	r.token = session.Token
	return c.exchange(ctx, r, result)
}

func fetch[T any](ctx context.Context, c *Client, r request) (*T, error) {
	var result T
	if err := c.do(ctx, r, &result); err != nil {
		return nil, err
	}
	return &result, nil
}

func (c *Client) try(ctx context.Context, r request, result any) (err error) {
	if r.value != nil {
		if r.body, err = json.Marshal(r.value); err != nil {
			return err
		}
	}
	target := c.base.String() + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	var content io.Reader = bytes.NewReader(r.body)
	header := http.Header{"Content-Type": {"application/json"}}
	if r.upload != nil { // the gate can refuse before any of it is sent
		content, header = io.NopCloser(r.upload), http.Header{"Content-Type": {"application/octet-stream"}, "Expect": {"100-continue"}}
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, content)
	if err != nil {
		return err
	}
	outgoing.Header = header
	if r.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+r.token)
	}
	if r.idempotencyKey != "" {
		outgoing.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	response, err := c.Transport.RoundTrip(outgoing)
	if err != nil {
		return fmt.Errorf("no answer from the gate at %s; is it serving? %w", c.base, err)
	}
	defer response.Body.Close()
	if w, ok := result.(io.Writer); ok && response.StatusCode == http.StatusOK {
		if _, err := io.Copy(w, response.Body); err != nil {
			return fmt.Errorf("the answer is incomplete; try again: %w", err)
		}
		return nil
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return decode(response, body, result)
}

func decode(response *http.Response, body []byte, result any) error {
	status := response.StatusCode
	into, wantsAction := result.(*Action)
	if status == http.StatusOK || status == http.StatusCreated || status == http.StatusAccepted {
		if err := json.Unmarshal(body, result); err != nil || !wantsAction || into.ID != "" {
			return err
		}
	}
	var answer Action
	wait, _ := wire.RetryAfter(response.Header, time.Now())
	if json.Unmarshal(body, &answer) != nil || answer.Reason == nil {
		return &Error{status, Reason{"unavailable", fmt.Sprintf("HTTP %d from something that is not a gate; check the URL", status)}, wait}
	}
	if wantsAction && answer.ID != "" {
		*into = answer
		return nil
	}
	return &Error{status, *answer.Reason, wait}
}
