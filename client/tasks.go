package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// StartTask begins a task of a role that lists the caller.
func (c *Client) StartTask(ctx context.Context, task TaskRequest) (*Grant, error) {
	return fetch[Grant](ctx, c, request{method: http.MethodPost, path: "/v1/tasks", value: task})
}

// RenewTask returns a fresh token for a task that the caller started.
func (c *Client) RenewTask(ctx context.Context, id string) (*Grant, error) {
	return fetch[Grant](ctx, c, request{method: http.MethodPost, path: "/v1/tasks/" + url.PathEscape(id) + "/tokens"})
}

// RevokeTask ends a task at once, and cancels its held actions.
func (c *Client) RevokeTask(ctx context.Context, id string) (*Task, error) {
	return fetch[Task](ctx, c, request{method: http.MethodDelete, path: "/v1/tasks/" + url.PathEscape(id)})
}

// Tasks returns the newest 1,000 tasks: all to a person, and its own to a workload.
func (c *Client) Tasks(ctx context.Context, includeEnded bool) ([]Task, error) {
	var page struct {
		Tasks []Task `json:"tasks"`
	}
	err := c.do(ctx, request{method: http.MethodGet, path: "/v1/tasks", query: url.Values{"all": {strconv.FormatBool(includeEnded)}}}, &page)
	return page.Tasks, err
}
