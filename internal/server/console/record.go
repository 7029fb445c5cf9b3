package console

import (
	"time"

	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

// A storyPage is all that the log has on one action, laid out for paper.
type storyPage struct {
	*actionPage
	Gate       string
	Printed    time.Time
	Tasks      []*state.Task
	Reads      []storyRead
	MoreReads  bool
	File       []fact
	Execution  []fact
	Imports    []*entry.Entry
	Decisions  []storyDecision
	Checkpoint string
	Covers     int64
	// Elsewhere is set if a witness or an anchor has that checkpoint.
	Elsewhere bool
}

type storyRead struct {
	actionRow
	Index int64
}

// A storyDecision is a signed settlement of the action.
type storyDecision struct {
	ID       string
	Timeline []event
}

func (c console) story(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	s, err := c.gate.Story(x.Context(), x.who, id)
	if err != nil {
		return err
	}
	b, err := c.gate.Brief(x.Context(), x.who, s.Action)
	if err != nil {
		return err
	}
	p := storyPage{
		actionPage: newActionPage(b, x.who.Name), Gate: c.gate.View().OwnKeys().Origin(), Printed: c.gate.Now(),
		Tasks: s.Tasks, MoreReads: s.MoreReads, Execution: references(b), Imports: s.Imports,
	}
	if p.Origins, err = door.Origins(x.Context(), c.gate, x.who, s.Action); err != nil {
		return err
	}
	rows, err := c.rows(x, s.Reads)
	if err != nil {
		return err
	}
	for i, row := range rows {
		p.Reads = append(p.Reads, storyRead{row, s.Reads[i].ID.Index()})
	}
	if source := b.Proposal().Payload.Source; source != nil && p.Source != nil {
		p.File = append([]fact{{Label: "File", Value: source.File}, {Label: "SHA-256", Value: source.SHA256.String()}}, p.Source.Facts...)
		if s.Kept != nil {
			p.File = append(p.File, fact{Label: "Kept in", Value: "entry " + number(s.Kept.Index)})
		}
	}
	for _, settlement := range s.Settlements {
		p.Decisions = append(p.Decisions, storyDecision{settlement.ID.String(), timeline(gate.Briefing{Action: settlement})})
	}
	covering, err := c.gate.Covering(x.who, b.Entries[len(b.Entries)-1].Index)
	if err != nil {
		return err
	}
	p.Checkpoint, p.Covers, p.Elsewhere = string(covering.Checkpoint), covering.Size, covering.Elsewhere
	return x.page("story", "Action "+p.ID, p)
}

func (c console) bundle(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	file, err := c.gate.Bundle(x.Context(), x.who, id, false)
	if err != nil {
		return err
	}
	return x.download(id.String()+".bundle", file)
}

func (c console) receipt(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	file, err := c.gate.Receipt(x.Context(), x.who, id)
	if err != nil {
		return err
	}
	return x.download(id.String()+".tlog-proof", file)
}

func (c console) erase(x *exchange) error {
	form, err := x.form()
	if err != nil {
		return err
	}
	return x.showAction(c.gate.Change(x.who.Caller, builtin.Erase, builtin.EraseArgs{IDs: []string{x.PathValue("id")}, Because: form.Get("because")}))
}
