package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A Run is the payments of one bank file.
type Run struct {
	ID        string    `json:"id"`
	Connector string    `json:"connector"`
	Written   time.Time `json:"written"`
	// File is nil once the configuration no longer has the connector.
	File *RunFile `json:"file,omitzero"`
	// Heard is whether the bank, or people by signature, have said anything of it.
	Heard bool `json:"heard"`
	// States counts its payments.
	States map[string]int `json:"states"`
	// Payments are filled in only by Client.Run.
	Payments []Summary `json:"payments,omitempty"`
}

// A RunFile is what was written for the bank.
type RunFile struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Count  int    `json:"count"`
	// Sum is the control sum, like "2350.00 EUR".
	Sum      string `json:"sum"`
	InOutbox bool   `json:"in_outbox"`
}

// Runs returns to a person the latest runs, newest first. A limit of zero is none.
func (c *Client) Runs(ctx context.Context, limit int) ([]Run, error) {
	const size = 100 // the gate reads every payment of each
	all, query := []Run{}, url.Values{}
	for {
		want := size
		if limit > 0 {
			want = min(want, limit-len(all))
		}
		query.Set("limit", strconv.Itoa(want))
		var page struct {
			Runs []Run `json:"runs"`
		}
		err := c.do(ctx, request{method: http.MethodGet, path: "/v1/runs", query: query}, &page)
		if all = append(all, page.Runs...); err != nil || len(page.Runs) < want || len(all) == limit {
			return all, err
		}
		query.Set("before", all[len(all)-1].ID)
	}
}

func runPath(id string) string { return "/v1/runs/" + url.PathEscape(id) }

// Run returns to a person one run, with its payments.
func (c *Client) Run(ctx context.Context, id string) (*Run, error) {
	return fetch[Run](ctx, c, request{method: http.MethodGet, path: runPath(id)})
}

// Download returns a run's file to someone who signs its payments, and checks its hash.
// The gate refuses once uploading the file could pay twice.
func (c *Client) Download(ctx context.Context, run *Run) ([]byte, error) {
	if run.File == nil {
		return nil, fmt.Errorf("the configuration no longer has the connector %s, so its files cannot be downloaded", run.Connector)
	}
	return c.download(ctx, runPath(run.ID)+"/file", run.File.SHA256)
}

// CancelRun proposes that a run never reached the bank. Once that is signed, its invoices can be paid again.
func (c *Client) CancelRun(ctx context.Context, id string) (*Action, error) {
	return fetch[Action](ctx, c, request{method: http.MethodPost, path: runPath(id) + "/cancel"})
}

// MaxStatementBytes is the size of the largest file that ImportStatement takes.
const MaxStatementBytes = 512 << 20

// A Statement is what came of importing a report or statement from the bank.
type Statement struct {
	File    string `json:"file"`
	SHA256  string `json:"sha256"`
	Kind    string `json:"kind"`
	Entries int    `json:"entries"`
	// Moved counts payments by the state that the file took them to. Those that the bank has only accepted stay submitted.
	Moved map[string]int `json:"moved"`
	// Notes say what needs a person.
	Notes []string `json:"notes"`
}

// An Import is a Statement in the log.
type Import struct {
	Statement
	Connector string    `json:"connector"`
	Time      time.Time `json:"time"`
	By        string    `json:"by"`
}

// An Unreadable is a file in a statements folder that could not be imported.
type Unreadable struct {
	Connector string `json:"connector"`
	File      string `json:"file"`
	Problem   string `json:"problem"`
}

// Statements are the latest imports, newest first, and what lies in the folders unread.
type Statements struct {
	Imports    []Import     `json:"imports"`
	Unreadable []Unreadable `json:"unreadable"`
}

// ImportStatement streams a file from the bank to the gate, for someone who signs that bank's payments.
// The connector may be empty if there is only one. To import a file twice changes nothing.
func (c *Client) ImportStatement(ctx context.Context, connector, name string, file io.Reader) (*Statement, error) {
	return fetch[Statement](ctx, c, request{method: http.MethodPost, path: "/v1/statements", query: url.Values{"connector": {connector}, "name": {name}}, upload: file})
}

// Statements returns to a person up to limit imports.
func (c *Client) Statements(ctx context.Context, limit int) (*Statements, error) {
	return fetch[Statements](ctx, c, request{method: http.MethodGet, path: "/v1/statements", query: url.Values{"limit": {strconv.Itoa(limit)}}})
}
