package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A LogEvent is one entry of the log, flat, with nothing in it that an agent wrote.
type LogEvent struct {
	Index int64     `json:"index"`
	Time  time.Time `json:"time"`
	// Gate is the gate's name, and Log that of its log, which changes when a restore loses entries.
	Gate string `json:"gate"`
	Log  string `json:"log"`
	// Hash is that of the entry's leaf. No two entries have the same.
	Hash   string `json:"hash,omitzero"`
	Kind   string `json:"kind"`
	Action string `json:"action,omitzero"`
	// Actions are all that were signed or dispatched. Count counts them, or the entries that were erased.
	Actions []string `json:"actions,omitempty"`
	Count   int      `json:"count,omitzero"`
	Task    string   `json:"task,omitzero"`
	Role    string   `json:"role,omitzero"`
	Starter string   `json:"starter,omitzero"`
	// Who is the person or workload that acted, and Key the fingerprint of their key.
	Who      string `json:"who,omitzero"`
	Key      string `json:"key,omitzero"`
	Tool     string `json:"tool,omitzero"`
	Effect   string `json:"effect,omitzero"`
	State    string `json:"state,omitzero"`
	Code     string `json:"code,omitzero"`
	Amount   string `json:"amount,omitzero"`
	Currency string `json:"currency,omitzero"`
	// Payee is the keyed hash of the account paid.
	Payee string `json:"payee,omitzero"`
	// Decision is what a signer said, and Attempt what was rejected.
	Decision  string `json:"decision,omitzero"`
	Attempt   string `json:"attempt,omitzero"`
	Connector string `json:"connector,omitzero"`
	Run       string `json:"run,omitzero"`
}

// An EventQuery asks for events.
type EventQuery struct {
	// Cursor is that of an earlier page. Without it the page begins at From, which counts from the end if it is negative.
	Cursor string
	From   int64
	// Wait is how long to wait for an event if there is none yet.
	Wait time.Duration
}

// An EventPage is a stretch of the log, oldest first.
type EventPage struct {
	Events []LogEvent `json:"events"`
	Cursor string     `json:"cursor"`
	More   bool       `json:"more"`
	// Lost counts the events already read that a restore has lost. The page then begins with that restore.
	Lost int64 `json:"lost,omitzero"`
}

// Events returns a page of events. It does not ask Memory: a restored gate is one that a SOC must hear from.
func (c *Client) Events(ctx context.Context, q EventQuery) (*EventPage, error) {
	r := request{method: http.MethodGet, path: "/v1/events", unchecked: true, query: url.Values{
		"cursor": {q.Cursor}, "from": {strconv.FormatInt(q.From, 10)}, "wait": {q.Wait.String()}, "limit": {"1000"},
	}}
	page, err := fetch[EventPage](ctx, c, r)
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Status != http.StatusUnauthorized || c.key == nil {
		return page, err
	}
	// A session ends early when the gate's keys change.
	c.mu.Lock()
	c.renewAt = time.Time{}
	c.mu.Unlock()
	return fetch[EventPage](ctx, c, r)
}

// Follow hands over each page as it comes, until ctx ends, each fails or the gate refuses.
// Once the gate has answered, it waits out any outage, and tells away when one begins.
func (c *Client) Follow(ctx context.Context, q EventQuery, each func(*EventPage) error, away func(error)) error {
	const (
		wait = 25 * time.Second
		// gather lets a busy gate's events come in pages, and not one request for each commit.
		gather = 100 * time.Millisecond
	)
	var backOff time.Duration
	// The first request does not wait, so that there is a cursor at once.
	for q.Wait = 0; ; q.Wait = wait {
		attempt, cancel := context.WithTimeout(ctx, wait+time.Minute)
		page, err := c.Events(attempt, q)
		cancel()
		refusal, refused := errors.AsType[*Error](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			if err := each(page); err != nil {
				return err
			}
			if q.Cursor, backOff = page.Cursor, 0; page.More {
				continue
			}
		case q.Wait == 0, refused && refusal.Reason.Code != "unavailable" && !refusal.TurnedAway():
			return err
		default:
			if backOff == 0 {
				away(err)
			}
			backOff = min(2*backOff+gather, 5*time.Second)
			if refused {
				backOff = max(backOff, min(refusal.RetryAfter, time.Minute))
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(gather, backOff)):
		}
	}
}
