package client

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/countersign-gate/countersign/internal/audit"
)

// A Memory holds a gate to what it has shown before.
type Memory interface {
	// Head returns the head of the log, or an error if that contradicts an earlier one. It asks
	// the gate only by LogSince and Rotations. With signing set, a signature is about to pin the answer.
	Head(ctx context.Context, gate *Client, signing bool) (*Log, error)
}

// An Extension is the head of the log, with the proof that it begins with an earlier one.
type Extension struct {
	Log   `json:",embed"`
	Proof audit.Proof `json:"proof,omitempty"`
}

// Log returns the head of the log, with a signed checkpoint.
func (c *Client) Log(ctx context.Context) (*Log, error) { return c.head(ctx, false) }

func (c *Client) head(ctx context.Context, signing bool) (*Log, error) {
	if c.Memory == nil {
		return fetch[Log](ctx, c, request{method: http.MethodGet, path: "/v1/log"})
	}
	// Signing in may wait for a touch, and other commands should not wait for that.
	if _, err := c.Session(ctx); err != nil {
		return nil, err
	}
	log, err := c.Memory.Head(ctx, c, signing)
	c.recalled.Store(err == nil)
	return log, err
}

// LogSince is Log without the Memory, and with a proof from an earlier size if the log has had it.
func (c *Client) LogSince(ctx context.Context, size int64) (*Extension, error) {
	return fetch[Extension](ctx, c, request{method: http.MethodGet, path: "/v1/log", query: url.Values{"since": {strconv.FormatInt(size, 10)}}, unchecked: true})
}

// Rotations returns a bundle of the changes to the log's key.
func (c *Client) Rotations(ctx context.Context) ([]byte, error) {
	return c.file(ctx, request{path: "/v1/log/rotations", unchecked: true})
}

// Receipt returns a C2SP tlog-proof of the entry that gave an action its state.
func (c *Client) Receipt(ctx context.Context, id string) ([]byte, error) {
	return c.file(ctx, request{path: "/v1/actions/" + url.PathEscape(id) + "/receipt"})
}

// Bundle returns an action's story as a file for `countersign verify`. Only with whole set does it have what speaks of other actions too.
func (c *Client) Bundle(ctx context.Context, id string, whole bool) ([]byte, error) {
	return c.file(ctx, request{path: "/v1/actions/" + url.PathEscape(id) + "/bundle", query: url.Values{"whole": {strconv.FormatBool(whole)}}})
}

func (c *Client) file(ctx context.Context, r request) ([]byte, error) {
	var file bytes.Buffer
	r.method = http.MethodGet
	err := c.do(ctx, r, &file)
	return file.Bytes(), err
}
