package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Tools returns the caller's tools: a task's, or for a person the gate's own, such as gate.freeze.
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	var page struct {
		Tools []Tool `json:"tools"`
	}
	err := c.do(ctx, request{method: http.MethodGet, path: "/v1/tools"}, &page)
	return page.Tools, err
}

// Call proposes an action. The arguments are a JSON object, sent as they are.
func (c *Client) Call(ctx context.Context, tool string, arguments []byte) (*Action, error) {
	return c.CallOnce(ctx, tool, arguments, "")
}

// CallOnce is Call with an idempotency key: however often it is sent, there is one action.
func (c *Client) CallOnce(ctx context.Context, tool string, arguments []byte, idempotencyKey string) (*Action, error) {
	return fetch[Action](ctx, c, request{method: http.MethodPost, path: "/v1/tools/" + url.PathEscape(tool), body: arguments, idempotencyKey: idempotencyKey})
}

// Action returns an action. While it is held or under way, the gate first waits
// for that to end, up to wait and at most a minute.
func (c *Client) Action(ctx context.Context, id string, wait time.Duration) (*Action, error) {
	return fetch[Action](ctx, c, request{method: http.MethodGet, path: "/v1/actions/" + url.PathEscape(id), query: url.Values{"wait": {wait.String()}}})
}

// Withdraw cancels a held action of the caller's.
func (c *Client) Withdraw(ctx context.Context, id string) (*Action, error) {
	return fetch[Action](ctx, c, request{method: http.MethodDelete, path: "/v1/actions/" + url.PathEscape(id)})
}
