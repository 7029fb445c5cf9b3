package console

import (
	"cmp"
	"html/template"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

const pageSize = 50

// The tones are class names.
const (
	good    = "good"
	caution = "caution"
	bad     = "bad"
)

type badge struct{ Text, Tone string }

var stateTones = map[action.State]string{
	action.Held: caution, action.Unknown: caution,
	action.Approved: good, action.Running: good, action.Submitted: good, action.Succeeded: good, action.Allowed: good,
	action.Denied: bad, action.Refused: bad, action.Failed: bad, action.Returned: bad,
}

func stateBadge(s action.State) badge { return badge{capitalised(string(s)), stateTones[s]} }

// An actionRow is an action in a listing.
type actionRow struct {
	ID, Tool, By, Account string
	State                 action.State
	Effect                action.Effect
	Badge                 badge
	Title                 template.HTML
	Why, WhyTone          string
	At                    time.Time
}

func newRow(b gate.Briefing) actionRow {
	row := actionRow{
		ID: b.ID.String(), Tool: cut(b.ToolName(), 64), By: proposer(b), State: b.State, Effect: b.Proposed.Effect,
		Badge: stateBadge(b.State), Title: title(b), At: b.Proposal().Time,
	}
	if b.Request != nil && b.Request.Payment != nil {
		row.Account = account(b.Request.Payment.To)
	}
	switch reason := b.Reason(); {
	case b.State == action.Held && len(b.Alarms) > 0:
		row.Why, row.WhyTone = capitalised(b.Alarms[0]), bad
	case b.State == action.Held && len(b.SignedBy) > 0:
		row.Why = "Signed by " + strings.Join(b.SignedBy, ", ")
	case b.State != action.Held && reason != nil:
		row.Why = reason.Message
	}
	return row
}

func proposer(b gate.Briefing) string {
	switch by := b.Proposed.By; {
	case b.Task != nil:
		return b.Task.Role + " agent"
	case !by.Invitation.IsZero():
		return "the holder of a link for " + by.Name
	}
	return cmp.Or(b.Proposed.By.Name, "an agent")
}

// title isolates each piece of outside text, so that none can pass for its neighbour or for the gate's own words.
func title(b gate.Briefing) template.HTML {
	const longest = 70
	args := b.Proposal().Payload.Args
	if r := b.Request; r != nil {
		if p := r.Payment; p != nil {
			return `Pay <span class="amount">` + text(p.Amount.Grouped()) + "</span> to " + text(cut(p.Name, longest)) + ", invoice " + text(cut(p.Invoice, longest))
		}
		if r.Change != nil {
			return brief(r.Title())
		}
		args = r.Args
	}
	html := text(cut(b.ToolName(), longest))
	lines := argumentLines(args)
	for _, line := range lines[:min(len(lines), 4)] {
		html += ` <span class="argument"><span class="soft">` + text(cut(line.Label, 30)) + "</span> " + text(cut(account(line.Value), longest)) + "</span>"
	}
	if len(lines) > 4 {
		html += " …"
	}
	return html
}

// argumentLines leaves out arguments that are too large to take apart for one row.
func argumentLines(args jsontext.Value) []op.Line {
	if len(args) > 8<<10 {
		return nil
	}
	return (&op.Request{Details: args}).Lines()
}

func (c console) rows(x *exchange, actions []*state.Action) (rows []actionRow, err error) {
	for _, a := range actions {
		b, err := c.gate.Brief(x.Context(), x.who, a)
		if err != nil {
			return nil, err
		}
		rows = append(rows, newRow(b))
	}
	return rows, nil
}

// pages links to the first page of a listing and to the next, where there are such.
type pages struct{ First, Next string }

// pagesAfter continues a listing after its last item, if that is not empty.
func (x *exchange) pagesAfter(last string) (p pages) {
	link, query := *x.URL, x.URL.Query()
	if query.Has("after") {
		query.Del("after")
		link.RawQuery = query.Encode()
		p.First = link.RequestURI()
	}
	if last != "" {
		query.Set("after", last)
		link.RawQuery = query.Encode()
		p.Next = link.RequestURI()
	}
	return p
}

// after returns where a page of actions or tasks begins, or the zero ID for the first.
func (x *exchange) after() (id action.ID, err error) {
	if after := x.query("after"); after != "" {
		if id, err = action.ParseID(after); err != nil {
			return id, action.Because(action.NotFound, "there is no such page; start again from the first")
		}
	}
	return id, nil
}

// actionPage returns the page of matching actions that the request asks for.
func (c console) actionPage(x *exchange, filter ledger.Filter, size int) ([]*state.Action, pages, error) {
	after, err := x.after()
	if err != nil {
		return nil, pages{}, err
	}
	if filter.Limit = size + 1; filter.OldestFirst {
		filter.After = after
	} else {
		filter.Before = after
	}
	actions, err := c.gate.Actions(x.Context(), x.who, filter)
	if len(actions) <= size {
		return actions, x.pagesAfter(""), err
	}
	return actions[:size], x.pagesAfter(actions[size-1].ID.String()), nil
}

// A listing is a page of actions.
type listing struct {
	Rows  []actionRow
	Pages pages
}

func (c console) listing(x *exchange, filter ledger.Filter) (l listing, err error) {
	var actions []*state.Action
	if actions, l.Pages, err = c.actionPage(x, filter, pageSize); err == nil {
		l.Rows, err = c.rows(x, actions)
	}
	return l, err
}
