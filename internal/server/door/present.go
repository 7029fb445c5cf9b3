package door

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Action returns what any caller who may see an action is told.
func Action(g *gate.Gate, a *state.Action) client.Action {
	id, latest := a.ID.String(), a.Latest().Payload
	return client.Action{
		ID: id, Tool: a.ToolName(), State: string(a.State), Reason: reasonOf(a.Reason()),
		Result: json.RawMessage(latest.Result), Warnings: slices.Concat(latest.Alarms, latest.Warnings),
		URL: g.View().Config.Document.URL + "/actions/" + id,
	}
}

func reasonOf(r *action.Reason) *client.Reason {
	if r == nil {
		return nil
	}
	return &client.Reason{Code: string(r.Code), Message: Words(r)}
}

// Words returns a reason's message, or its code once that is erased.
func Words(r *action.Reason) string {
	return cmp.Or(r.Message, strings.ReplaceAll(string(r.Code), "_", " "))
}

// Detail returns what a person is told.
func Detail(ctx context.Context, g *gate.Gate, who state.Principal, a *state.Action) (client.Detail, error) {
	b, err := g.Brief(ctx, who, a)
	asked := a.Proposal().Payload
	d := client.Detail{
		Action: Action(g, a), Effect: string(a.Proposed.Effect), Proposed: a.Proposal().Time, By: a.Proposed.By.Name,
		Title: a.Title(), Arguments: string(asked.Args) + asked.Unparsed, Note: asked.Note, Context: asked.Context, Alarms: b.Alarms,
		Erased: a.Proposal().Erased,
	}
	if b.Request != nil {
		d.Request = string(asked.Request)
		for _, line := range b.Request.Lines() {
			d.Lines = append(d.Lines, client.Line(line))
		}
	}
	if hold := a.Proposed.Hold; hold != nil {
		d.Hold = &client.Hold{
			Quorum: b.Panel.Quorum, Signers: b.Approvers, SignedBy: b.SignedBy, Deadline: hold.Deadline, Matures: a.Matures(),
			DeviceBound: b.Panel.DeviceBound, NotAlone: b.Panel.NotAlone, ByItself: b.ByItself,
			Definition: string(asked.Definition), Salt: asked.RequestSalt.String(),
		}
	}
	for _, e := range a.Entries {
		d.History = append(d.History, Event(e))
	}
	if b.Task != nil {
		d.Task, d.By = new(Task(g, b.Task)), b.Task.By.Name
	}
	hidden := a.Latest().Payload.Hidden
	if asked.Source != nil {
		d.SourceFile, hidden = sourceFile(asked.Source), asked.Source.Hidden
	}
	for _, words := range hidden {
		d.Hidden = append(d.Hidden, client.Hidden(words))
	}
	if err != nil || asked.Twin.IsZero() {
		return d, err
	}
	twin, err := g.Action(ctx, who, asked.Twin, 0)
	if err == nil {
		d.Twin = new(Summary(twin))
	}
	return d, err
}

func sourceFile(source *op.Source) *client.SourceFile {
	file := &client.SourceFile{File: source.File, SHA256: source.SHA256.String(), Pages: source.Pages}
	if s := source.Stated; s != nil {
		file.Stated = &client.Stated{
			Number: s.Number, Seller: s.Seller, Payee: s.Payee, Buyer: s.Buyer, DueDate: s.DueDate, Reference: s.Reference, NotPayable: s.NotPayable, IBANs: s.IBANs,
		}
		if !s.Amount.IsZero() {
			file.Stated.Amount = s.Amount.String()
		}
	}
	return file
}

// Summary returns an action in one line, for a person.
func Summary(a *state.Action) client.Summary {
	s := client.Summary{ID: a.SignedAs().String(), Title: a.Title(), State: string(a.State), Reason: reasonOf(a.Reason()), Proposed: a.Proposal().Time}
	if source := a.Proposal().Payload.Source; source != nil {
		s.SourceFile = source.File
	}
	return s
}

// Event returns one step of an action's timeline.
func Event(e *entry.Entry) client.Event {
	what, by := action.Running, ""
	switch f := e.Facts; {
	case f.Proposed != nil:
		what, by = f.Proposed.State, cmp.Or(f.Proposed.By.Name, "the agent")
	case f.Signed != nil:
		what, by = "signed", f.Signed.Person
	case f.Reminded != nil:
		what = "reminded"
	case f.Moved != nil:
		what, by = f.Moved.State, f.Moved.By.Name
	}
	return client.Event{Index: e.Index, Time: e.Time, What: string(what), By: by}
}

// Task returns a task in the words of the API.
func Task(g *gate.Gate, t *state.Task) client.Task {
	return client.Task{
		ID: t.Task.String(), Role: t.Role, Starter: t.By.Name, State: g.TaskState(t),
		Began: t.Began, Ends: g.View().EndOf(t), Instruction: t.Instruction, Bindings: t.Bindings,
	}
}
