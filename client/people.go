package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// A Member is a person, a workload or the recovery key.
type Member struct {
	Name    string      `json:"name"`
	Kind    string      `json:"kind"` // person, workload or recovery
	Groups  []string    `json:"groups"`
	Governs bool        `json:"governs"`
	Keys    []MemberKey `json:"keys"`
}

// A MemberKey is a key that has not been revoked.
type MemberKey struct {
	Fingerprint string `json:"fingerprint"`
	Passkey     bool   `json:"passkey"`
	Label       string `json:"label,omitzero"`
	// Counts is whether its signature counts toward a quorum.
	Counts      bool `json:"counts"`
	DeviceBound bool `json:"device_bound"`
}

// An Invitation is a link by which one passkey can be proposed for a person.
type Invitation struct {
	Person string `json:"person"`
	URL    string `json:"url"`
}

// People returns to a person everyone who can hold a key.
func (c *Client) People(ctx context.Context) ([]Member, error) {
	var page struct {
		People []Member `json:"people"`
	}
	err := c.do(ctx, request{method: http.MethodGet, path: "/v1/people"}, &page)
	return page.People, err
}

// Invite returns an enrolment link. With the recovery key, the link is for a passkey that replaces all of the person's keys.
func (c *Client) Invite(ctx context.Context, person string) (*Invitation, error) {
	return fetch[Invitation](ctx, c, request{method: http.MethodPost, path: "/v1/people/" + url.PathEscape(person) + "/invitations"})
}

// Config returns to a person the configuration in force, with its defaults and paths resolved.
func (c *Client) Config(ctx context.Context) (config json.RawMessage, err error) {
	err = c.do(ctx, request{method: http.MethodGet, path: "/v1/config"}, &config)
	return config, err
}
