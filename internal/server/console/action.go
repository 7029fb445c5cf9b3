package console

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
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
	Check            *check
	Hidden           []op.Hidden
	Stated           *beside
	Source           *sourceCard
	Twin             *twin
	Override         *overrideForm
	Settles          []op.Titled
	Fingerprint      string
	Recovery         *recovery
	Comparisons      []comparison
	Changes          []string
	Replay           *replayCard
	Facts            []fact
	History          *history
	Note             string
	Sent, Result     string
	Settle           *settlement
	Refusal          refusal

	Erased, MayErase bool
	// Origins are the least trusted few, and MoreOrigins the rest.
	Origins, MoreOrigins []client.Origin

	Panel       *panel
	Rooms       []gauge
	Caps        []string
	Task        *taskRow
	Sources     []actionRow
	MoreSources bool
	Timeline    []event
}

var consequences = map[action.Effect]string{
	action.Irreversible: "Once this runs, it cannot be undone.",
	action.Widening:     "This widens what can be done through the gate.",
	action.Audit:        "This changes how the gate is audited.",
}

func (c console) actionNamed(x *exchange) (*state.Action, error) {
	id, err := x.id()
	if err != nil {
		return nil, err
	}
	return c.gate.Action(x.Context(), x.who, id, 0)
}

func (c console) briefingNamed(x *exchange) (gate.Briefing, error) {
	a, err := c.actionNamed(x)
	if err != nil {
		return gate.Briefing{}, err
	}
	return c.gate.Brief(x.Context(), x.who, a)
}

func (c console) action(x *exchange) error {
	b, err := c.briefingNamed(x)
	if err != nil {
		return err
	}
	p := newActionPage(b, x.who.Name)
	if err := c.addContext(x, p, b); err != nil {
		return err
	}
	p.Replay = c.replayOf(x, b.Action)
	if p.MayErase = !p.Erased && !b.Proposed.Governs && !b.State.Unfinished(); c.reads(x) {
		p.MayErase, p.Settle, p.Override = false, nil, nil
	}
	return x.page("action", p.Badge.Text+" action", p)
}

func newActionPage(b gate.Briefing, viewer string) *actionPage {
	asked, latest := b.Proposal().Payload, b.Latest()
	p := &actionPage{
		ID: b.ID.String(), Tool: b.Proposed.Tool, Effect: b.Proposed.Effect, State: b.State, Badge: stateBadge(b.State), Title: text(b.ToolName()),
		Open: b.State == action.Held, MaySign: b.MaySign, MayRefuse: b.MayRefuse, Note: asked.Note,
		Result: op.Abbreviate(string(latest.Payload.Result), 20_000), Recovery: recoveryOf(b.Action),
		Settle: settlementOf(b), Check: checkOf(b), Hidden: latest.Payload.Hidden, Override: overrideOf(b), Warnings: cautions(b), Panel: panelOf(b, viewer), Timeline: timeline(b),
	}
	p.Refusal = refusal{p.ID, p.Recovery != nil}
	for _, alarm := range b.Alarms {
		p.Alarms = append(p.Alarms, capitalised(alarm))
	}
	if latest != b.Proposal() {
		p.Warnings = append(p.Warnings, latest.Payload.Warnings...)
		for _, alarm := range latest.Payload.Alarms {
			p.Alarms = append(p.Alarms, capitalised(alarm))
		}
	}
	if reason := b.Reason(); reason != nil && !p.Open {
		p.Reason = inConsole(door.Words(reason))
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
	if p.Erased = b.Proposal().Erased; p.Erased {
		p.Title = title(b)
		return p
	}
	if b.Request != nil {
		if p.describe(b.Request); asked.Source != nil && b.Request.Payment != nil {
			p.addSource(asked.Source, b.Request.Payment)
		}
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
