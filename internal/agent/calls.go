package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
)

var statusTool = functionSpec{
	Name:        config.StatusTool,
	Description: "Learn what became of an earlier action: whether it has been signed, refused or carried out, and its result.",
	Parameters: jsontext.Value(`{"type":"object","additionalProperties":false,"required":["id"],"properties":{
		"id":{"type":"string","description":"The id of an action that an earlier call answered with."}}}`),
}

func (r *run) toolSpecs(ctx context.Context) ([]toolSpec, error) {
	tools, err := r.Task.tools(ctx)
	var specs []toolSpec
	for _, t := range tools {
		specs = append(specs, toolSpec{"function", functionSpec{t.Name, t.Description, jsontext.Value(t.Input)}})
	}
	return append(specs, toolSpec{"function", statusTool}), err
}

// send records a call and its answer. An error ends the run; a denial is for the model to read.
func (r *run) send(ctx context.Context, asked functionCall) error {
	call := Call{Step: r.report.Steps, Tool: asked.Name, Arguments: string(asked.Arguments)}
	var err error
	var unanswered bool
	switch call.Tool {
	case config.StatusTool:
		call.Action, err = r.lookUp(ctx, call.Arguments)
	case "", ".", "..": // a URL's path cannot carry these
		err = refuse(action.NotPermitted, fmt.Sprintf("you have no tool named %q", call.Tool))
	default: // even a tool that is not the task's, so that the gate records the attempt
		call.IdempotencyKey = fmt.Sprintf("agent-%s-%d", r.id, len(r.report.Calls))
		call.Action, unanswered, err = r.Task.call(ctx, call.Tool, call.Arguments, call.IdempotencyKey)
	}
	if err != nil {
		call.Action = nil
		if !unanswered {
			call.Refused = refusalIn(err)
		}
	}
	r.report.Calls = append(r.report.Calls, call)
	r.Watch(call)
	switch {
	case call.Refused != nil && call.Refused.Code != string(action.Unauthenticated):
		return nil
	case err == nil && call.Action.Reason != nil && call.Action.Reason.Code == string(action.Suspended):
		return errors.New("the gate suspended the task for trying what is forbidden; read its actions before you start another")
	}
	return err
}

func refuse(code action.Code, message string) error {
	return &client.Error{Reason: client.Reason{Code: string(code), Message: message}}
}

func (r *run) lookUp(ctx context.Context, arguments string) (*client.Action, error) {
	var args struct {
		ID action.ID `json:"id"`
	}
	if json.Unmarshal([]byte(arguments), &args, json.RejectUnknownMembers(true)) != nil || args.ID.IsZero() {
		return nil, refuse(action.InvalidArgument, "give only id: the 26 letters and digits that an earlier call answered with")
	}
	return r.Task.action(ctx, args.ID.String(), 0)
}

// await gives a step's actions one deadline between them.
func (r *run) await(ctx context.Context, calls []Call) error {
	deadline := time.Now().Add(r.Wait)
	for i := range calls {
		call := &calls[i]
		if r.Wait == 0 || !call.proposes() || call.Action == nil {
			continue
		}
		// Each is looked at once even after the deadline: it may have been signed while another was waited for.
		for waiting := call.Action.Pending(); waiting; waiting = call.Action.Pending() && time.Now().Before(deadline) {
			latest, err := r.Task.action(ctx, call.Action.ID, max(0, min(time.Until(deadline), time.Minute)))
			if err != nil {
				return err
			}
			if call.Action = latest; !latest.Pending() {
				r.Watch(*call)
			}
		}
	}
	return nil
}

// refresh asks once more about whatever was still open, so that the report is not older than the model's answer.
func (r *run) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for i := range r.report.Calls {
		call := &r.report.Calls[i]
		if !call.proposes() || call.Action == nil || !action.State(call.Action.State).Unfinished() {
			continue
		}
		if latest, err := r.Task.action(ctx, call.Action.ID, 0); err == nil {
			call.Action = latest
		} else {
			call.Stale = true
		}
	}
}
