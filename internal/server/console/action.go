package console

import (
	"cmp"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// An actionPage is the signing page, and afterwards the record of what happened.
type actionPage struct {
	ID, Tool string
	Effect   action.Effect
	State    action.State
	Badge    badge
	Title    template.HTML
	// Open is whether the action still waits for signatures.
	Open, MaySign, MayRefuse bool
	Consequence              string

	Reason           string
	Alarms, Warnings []string
	Payment          *paymentLead
	Fingerprint      string
	Recovery         *recovery
	Comparisons      []comparison
	Changes          []string
	Facts            []fact
	History          *history
	Note             string
	Sent, Result     string
	Settle           *settlement
	Refusal          refusal

	Panel       *panel
	Rooms       []gauge
	Caps        []string
	Task        *taskRow
	Sources     []actionRow
	MoreSources bool
	Timeline    []event
}

type paymentLead struct{ Amount, Payee string }

// A comparison sets what a list holds beside what it would hold.
type comparison struct {
	OldTitle, NewTitle string
	Old, New           []fact
}

// A history has no Last for a supplier who has never been paid.
type history struct{ Last *lastPayment }

type lastPayment struct {
	ID, Amount, Account, Invoice string
	State                        action.State
	At                           time.Time
	SameAccount                  bool
}

var consequences = map[action.Effect]string{
	action.Irreversible: "Once this runs, it cannot be undone.",
	action.Widening:     "This widens what can be done through the gate.",
	action.Audit:        "This changes how the gate is audited.",
}

func (c console) action(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	a, err := c.gate.Action(x.Context(), x.who, id, 0)
	if err != nil {
		return err
	}
	b, err := c.gate.Brief(x.Context(), x.who, a)
	if err != nil {
		return err
	}
	p := newActionPage(b, x.who.Name)
	if err := c.addContext(x, p, b); err != nil {
		return err
	}
	return x.page("action", p.Badge.Text+" action", p)
}

func newActionPage(b gate.Briefing, viewer string) *actionPage {
	asked, latest := b.Proposal().Payload, b.Latest()
	p := &actionPage{
		ID: b.ID.String(), Tool: b.Proposed.Tool, Effect: b.Proposed.Effect, State: b.State, Badge: stateBadge(b.State), Title: text(b.ToolName()),
		Open: b.State == action.Held, MaySign: b.MaySign, MayRefuse: b.MayRefuse, Note: asked.Note,
		Result: op.Abbreviate(string(latest.Payload.Result), 20_000), Recovery: recoveryOf(b.Action),
		Settle: settlementOf(b.Action), Panel: panelOf(b, viewer), Timeline: timeline(b),
	}
	p.Refusal = refusal{p.ID, p.Recovery != nil}
	for _, alarm := range b.Alarms {
		p.Alarms = append(p.Alarms, capitalised(alarm))
	}
	for _, warning := range b.Warnings {
		p.Warnings = append(p.Warnings, capitalised(warning))
	}
	if latest != b.Proposal() {
		p.Warnings = append(p.Warnings, latest.Payload.Warnings...)
	}
	if reason := b.Reason(); reason != nil && !p.Open {
		p.Reason = reason.Message
	}
	switch {
	case p.MaySign:
		p.Consequence = cmp.Or(consequences[p.Effect], "A rule asks for a signature before this runs.")
	case p.Recovery != nil:
		p.Consequence = "One veto stops it."
	case slices.Contains(b.SignedBy, viewer):
		p.Consequence = "You have signed. You can still refuse until it runs."
	default:
		p.Consequence = "You cannot sign this now, but you can refuse it."
	}
	if b.Request != nil {
		p.describe(b.Request)
		return p
	}
	lines := argumentLines(asked.Args)
	if p.Tool == "" {
		p.Title, p.Facts = "A call to a tool that does not exist", []fact{{Label: "Tool", Value: asked.Tool}}
	} else if payment := askedPayment(lines); payment != nil {
		p.Title = payment.title()
	}
	for _, line := range lines {
		p.Facts = append(p.Facts, newFact(line.Label, line.Value))
	}
	if lines == nil {
		p.Sent = op.Abbreviate(string(asked.Args)+asked.Unparsed, 20_000)
	}
	return p
}

// describe shows every line of a request once: in the lead if it belongs there, and otherwise among the facts.
func (p *actionPage) describe(r *op.Request) {
	lines := r.Lines()
	leads := func(label, value string) {
		if at := slices.Index(lines, op.Line{Label: label, Value: value}); at >= 0 {
			lines = slices.Delete(lines, at, at+1)
		}
	}
	if payment := r.Payment; payment != nil {
		p.Payment = &paymentLead{payment.Amount.Grouped(), payment.Name}
		leads("amount", p.Payment.Amount)
		leads("payee", payment.Name)
	}
	if change := r.Change; change != nil {
		p.Title = brief(r.Title())
		switch key := cmp.Or(change.Enrol, change.Recover); {
		case key != nil:
			p.Fingerprint = fingerprintOf(key)
			leads("fingerprint", p.Fingerprint)
		case change.Config != nil:
			p.Title, p.Changes = "Change the configuration", op.Differences(change.Config.Before, change.Config.After)
			for _, words := range p.Changes {
				leads("change", words)
			}
		case change.Add != nil:
			for _, row := range change.Add.Rows {
				p.Comparisons = append(p.Comparisons, compare(row)...)
			}
			if rows := change.Add.Rows; len(rows) == 1 && rows[0].Retires != "" {
				p.Title = "Change the bank account of " + text(rows[0].Fields["supplier"])
				leads("iban", account(rows[0].Key))
				leads("old account, which goes", account(rows[0].Retires))
			}
		}
	}
	for _, line := range lines {
		p.Facts = append(p.Facts, newFact(labelOf(r, line), line.Value))
	}
}

// labelOf dresses the labels that the gate itself chose. An argument's name stays as it is spelt.
func labelOf(r *op.Request, line op.Line) string {
	switch {
	case r.Payment == nil && r.Change == nil:
		return line.Label
	case line.Label == "iban" || line.Label == "bic":
		return strings.ToUpper(line.Label)
	case idIn(line.Label).IsZero():
		return capitalised(strings.ReplaceAll(line.Label, "_", " "))
	}
	return line.Label
}

// idIn returns the zero ID for text that is not one.
func idIn(s string) action.ID {
	id, _ := action.ParseID(s)
	return id
}

func fingerprintOf(key *op.Key) string {
	if key.Passkey != nil {
		return key.Passkey.Fingerprint()
	}
	var ssh signature.SSHKey
	if ssh.UnmarshalText([]byte(key.SSH)) != nil {
		return ""
	}
	return ssh.Fingerprint()
}

func compare(row op.Row) (comparisons []comparison) {
	name := newFact("", row.Fields["supplier"])
	for _, old := range row.Follows {
		title := "Old account, which stays"
		if old == row.Retires {
			title = "Old account, which goes"
		}
		comparisons = append(comparisons, comparison{title, "New account", []fact{newFact("", old), name}, []fact{newFact("", row.Key), name}})
	}
	if row.Replaces != nil {
		values := func(fields map[string]string) (facts []fact) {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				facts = append(facts, newFact(name, fields[name]))
			}
			return facts
		}
		comparisons = append(comparisons, comparison{"On the list before", "After this change", values(row.Replaces), values(row.Fields)})
	}
	return comparisons
}

// addContext adds what the gate knows beyond the action itself.
func (c console) addContext(x *exchange, p *actionPage, b gate.Briefing) error {
	if b.Task != nil {
		p.Task = new(c.newTaskRow(b.Task))
		sources, err := c.gate.Sources(x.Context(), x.who, b.Action, sourcesShown+1)
		if err != nil {
			return err
		}
		p.MoreSources = len(sources) > sourcesShown
		if p.Sources, err = c.rows(x, sources[:min(len(sources), sourcesShown)]); err != nil {
			return err
		}
	}
	if p.Payment != nil && b.Proposed.Hold != nil {
		last, err := c.gate.LastPayment(x.Context(), x.who, b.Action)
		if err != nil {
			return err
		}
		p.History = historyOf(last, b.Request.Payment)
	}
	if !p.Open {
		return nil
	}
	room, err := c.gate.Room(x.Context(), b)
	for _, use := range room {
		if use.Per == 0 {
			p.Caps = append(p.Caps, limitName(use.Limit))
		} else {
			p.Rooms = append(p.Rooms, newGauge(limitName(use.Limit), use))
		}
	}
	return err
}

const sourcesShown = 5

// historyOf returns nil where the last payment can no longer be read, rather than say that there was none.
func historyOf(last *state.Action, now *op.Payment) *history {
	if last == nil {
		return &history{}
	}
	request, err := last.Request()
	if err != nil || request.Payment == nil {
		return nil
	}
	then := request.Payment
	return &history{&lastPayment{last.ID.String(), then.Amount.Grouped(), account(then.To), then.Invoice, last.State, last.Proposal().Time, then.To == now.To}}
}
