package client

import (
	"context"
	"net/http"
)

// A Mention is an action or a task that has some text in its payload.
type Mention struct {
	ID string `json:"id"`
	// Stays says why it cannot be erased now.
	Stays string `json:"stays,omitzero"`
}

// Mentions finds for a person the first 10,000 actions and tasks that have a text, such as a name or an IBAN.
func (c *Client) Mentions(ctx context.Context, text string) ([]Mention, error) {
	var page struct {
		Mentions []Mention `json:"mentions"`
	}
	err := c.do(ctx, request{method: http.MethodPost, path: "/v1/mentions", value: map[string]string{"text": text}}, &page)
	return page.Mentions, err
}
