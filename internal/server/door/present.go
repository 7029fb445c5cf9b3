package door

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/state"
)

// Action returns what any caller who may see an action is told.
func Action(g *gate.Gate, a *state.Action) client.Action {
	id, latest := a.ID.String(), a.Latest().Payload
	return client.Action{
		ID: id, Tool: a.ToolName(), State: string(a.State), Reason: reasonOf(a.Reason()),
		Result: json.RawMessage(latest.Result), Warnings: latest.Warnings,
		URL: g.View().Config.Document.URL + "/v1/actions/" + id,
	}
}

func reasonOf(r *action.Reason) *client.Reason {
	if r == nil {
		return nil
	}
	return &client.Reason{Code: string(r.Code), Message: r.Message}
}

// Detail returns what a person is told.
func Detail(ctx context.Context, g *gate.Gate, a *state.Action) (client.Detail, error) {
	asked := a.Proposal().Payload
	d := client.Detail{
		Action: Action(g, a), Effect: string(a.Proposed.Effect), Proposed: a.Proposal().Time, By: a.Proposed.By.Name,
		Title: a.Title(), Arguments: string(asked.Args) + asked.Unparsed, Note: asked.Note,
	}
	if request, err := a.Request(); err == nil {
		d.Request = string(asked.Request)
		for _, line := range request.Lines() {
			d.Lines = append(d.Lines, client.Line(line))
		}
	} else if a.Proposed.Hold != nil {
		d.Warnings = append(slices.Clip(d.Warnings), err.Error())
	}
	if hold := a.Proposed.Hold; hold != nil {
		d.Hold = &client.Hold{Quorum: hold.Quorum, Deadline: hold.Deadline, Definition: string(asked.Definition), Salt: asked.RequestSalt.String()}
		if tool := g.View().Config.Tools[a.Proposed.Tool]; tool != nil {
			d.Hold.Signers = tool.Signers
		}
		d.Hold.SignedBy = a.SignedBy()
	}
	for _, e := range a.Entries {
		d.History = append(d.History, event(e))
	}
	task, err := g.TaskOf(ctx, a.Proposed.By)
	if task != nil {
		d.Task, d.By = new(Task(g, task)), task.By.Name
	}
	return d, err
}

func event(e *entry.Entry) client.Event {
	what, by := action.Running, ""
	switch f := e.Facts; {
	case f.Proposed != nil:
		what, by = f.Proposed.State, cmp.Or(f.Proposed.By.Name, "the agent")
	case f.Signed != nil:
		what, by = "signed", f.Signed.Person
	case f.Moved != nil:
		what, by = f.Moved.State, f.Moved.By.Name
	}
	return client.Event{Index: e.Index, Time: e.Time, What: string(what), By: by}
}

// Task returns a task in the words of the API.
func Task(g *gate.Gate, t *state.Task) client.Task {
	return client.Task{
		ID: t.Task.String(), Role: t.Role, Starter: t.By.Name, State: g.TaskState(t),
		Began: t.Began, Ends: t.Ends, Instruction: t.Instruction, Bindings: t.Bindings,
	}
}
