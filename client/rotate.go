package client

import (
	"context"
	"net/http"
)

// RotateKeys has the gate make a new log key and token key, and proposes them. It is for a governance signer.
func (c *Client) RotateKeys(ctx context.Context) (*Action, error) {
	return fetch[Action](ctx, c, request{method: http.MethodPost, path: "/v1/log/rotations"})
}
