package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/op"
)

// pageSize is what one request asks for.
const pageSize = 500

// A Filter picks actions. Its zero value picks all.
type Filter struct {
	States []string
	Task   string
	Tool   string
	// Person started its task, proposed it or signed it.
	Person string
	// Payee is an IBAN, or part of a name.
	Payee string
	// Text is looked for in what was held or denied, or changed the gate.
	Text string
	// From and To, both included, bound when it was proposed: like 2027-01-31, 2027-01 or 7d, in UTC.
	From, To string
	// Limit is zero for no limit.
	Limit int
}

func (f Filter) query() url.Values {
	return url.Values{"state": f.States, "task": {f.Task}, "tool": {f.Tool}, "person": {f.Person}, "payee": {f.Payee}, "q": {f.Text}, "from": {f.From}, "to": {f.To}}
}

// ExportActions writes all the actions that match, whatever the Limit, as CSV for a spreadsheet.
func (c *Client) ExportActions(ctx context.Context, f Filter, w io.Writer) error {
	return c.do(ctx, request{method: http.MethodGet, path: "/v1/actions.csv", query: f.query()}, w)
}

// Actions returns to a person the actions that match, newest first.
func (c *Client) Actions(ctx context.Context, f Filter) ([]Detail, error) {
	all := []Detail{}
	query := f.query()
	for {
		want := pageSize
		if f.Limit > 0 {
			want = min(want, f.Limit-len(all))
		}
		query.Set("limit", strconv.Itoa(want))
		page, more, err := c.details(ctx, query)
		if all = append(all, page...); err != nil || len(page) < want && !more || len(all) == f.Limit {
			return all, err
		}
		query.Set("before", page[len(page)-1].ID)
	}
}

// Details returns these actions, in this order.
func (c *Client) Details(ctx context.Context, ids []string) (all []Detail, err error) {
	for len(all) < len(ids) {
		some := ids[len(all):min(len(all)+100, len(ids))]
		page, more, err := c.details(ctx, url.Values{"id": some})
		if err != nil {
			return nil, err
		}
		if more {
			some = some[:min(len(page), len(some))]
		}
		if !slices.EqualFunc(page, some, func(d Detail, id string) bool { return strings.EqualFold(d.ID, id) }) {
			return nil, errors.New("the gate answered with other actions than those asked for; sign none of them")
		}
		all = append(all, page...)
	}
	return all, nil
}

// Detail returns one action, with what its task had read.
func (c *Client) Detail(ctx context.Context, id string) (*Detail, error) {
	d, err := fetch[Detail](ctx, c, request{method: http.MethodGet, path: "/v1/actions/" + url.PathEscape(id) + "/detail"})
	if err != nil {
		return nil, err
	}
	return d, d.recompute()
}

// details returns a page, and whether its size in bytes cut it short.
func (c *Client) details(ctx context.Context, query url.Values) (_ []Detail, more bool, _ error) {
	var page struct {
		Actions []Detail `json:"actions"`
		More    bool     `json:"more"`
	}
	if err := c.do(ctx, request{method: http.MethodGet, path: "/v1/actions", query: query}, &page); err != nil {
		return nil, false, err
	}
	for i := range page.Actions {
		if err := page.Actions[i].recompute(); err != nil {
			return nil, false, err
		}
	}
	return page.Actions, page.More && len(page.Actions) > 0, nil
}

// recompute replaces what the gate says of a request with what its bytes say,
// so that a gate cannot show one thing and have another signed.
func (d *Detail) recompute() error {
	if d.Request == "" {
		return nil
	}
	request, err := op.ParseRequest([]byte(d.Request))
	if err != nil {
		return fmt.Errorf("the request of action %s cannot be read; is this client older than the gate? %w", d.ID, err)
	}
	if d.Hold != nil {
		var definition struct {
			Tool   string `json:"tool"`
			Effect string `json:"effect"`
		}
		err = json.Unmarshal([]byte(d.Hold.Definition), &definition)
		d.Tool, d.Effect = definition.Tool, definition.Effect
	}
	d.Title, d.Lines, d.Arguments = request.TitleFor(d.Tool), nil, ""
	for _, line := range request.Lines() {
		d.Lines = append(d.Lines, Line(line))
	}
	return err
}

// List returns to a person every entry of a list.
func (c *Client) List(ctx context.Context, name string) ([]ListEntry, error) {
	all := []ListEntry{}
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	for {
		var page struct {
			Entries []ListEntry `json:"entries"`
		}
		err := c.do(ctx, request{method: http.MethodGet, path: "/v1/lists/" + url.PathEscape(name), query: query}, &page)
		if all = append(all, page.Entries...); err != nil || len(page.Entries) < pageSize {
			return all, err
		}
		query.Set("after", all[len(all)-1].Key)
	}
}
