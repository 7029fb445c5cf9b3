package console

import (
	"cmp"
	"html/template"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/server/door"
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
	Check                 *check
	Title                 template.HTML
	Why, WhyTone          string
	At                    time.Time
}

func newRow(b gate.Briefing) actionRow {
	row := actionRow{
		ID: b.ID.String(), By: proposer(b), State: b.State, Effect: b.Proposed.Effect,
		Badge: stateBadge(b.State), Title: title(b), At: b.Proposal().Time,
	}
	// Any other title begins with its tool.
	if r := b.Request; r != nil && r.Payment != nil {
		row.Tool, row.Account = b.Proposed.Tool, iban.Group(r.Payment.To)
	} else if b.Proposal().Erased {
		row.Tool = b.Proposed.Tool
	}
	if b.State == action.Held {
		row.Check = checkOf(b)
	}
	switch reason := b.Reason(); {
	case b.State == action.Held && len(b.Alarms) > 0:
		row.Why, row.WhyTone = capitalised(b.Alarms[0]), bad
	case b.State == action.Held && len(b.SignedBy) > 0:
		row.Why = "Signed by " + strings.Join(b.SignedBy, ", ")
	case b.State != action.Held && reason != nil:
		row.Why = inConsole(door.Words(reason))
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
