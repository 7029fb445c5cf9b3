package gate

import (
	"context"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Briefing is what the gate itself knows of an action, for one person. It is
// for showing: whether a signature counts is decided again when it comes.
type Briefing struct {
	*state.Action
	// Request is nil for a call that was denied before it became one, or whose stored bytes were altered.
	Request *op.Request
	// Task is nil for a person's action.
	Task *state.Task
	// Alarms are the serious warnings.
	Alarms, Warnings []string

	// The rest is for an action that is or was held.
	Panel state.Panel
	// Approvers are the panel's signers, less those who can only refuse, since a vault has no key of theirs.
	Approvers, SignedBy []string
	// ByItself is set when it cannot be part of a run.
	ByItself bool
	// MaySign and MayRefuse are about the viewer, now.
	MaySign, MayRefuse bool
}

// Brief is cheap enough to call for each row of a page.
func (g *Gate) Brief(ctx context.Context, who state.Principal, a *state.Action) (b Briefing, err error) {
	view, asked := g.View(), a.Proposal().Payload
	b = Briefing{Action: a, Alarms: slices.Clip(asked.Alarms), Warnings: asked.Warnings}
	if b.Task, err = g.TaskOf(ctx, a.Proposed.By); err != nil {
		return b, err
	}
	request, unreadable := a.Request()
	if unreadable == nil {
		b.Request = request
	}
	if a.Proposed.Hold == nil {
		return b, nil
	}
	if unreadable != nil && !a.Proposal().Erased {
		b.Alarms = append(b.Alarms, unreadable.Error())
	}
	if b.Task != nil && b.Task.Suspended {
		b.Alarms = append(b.Alarms, "the task that proposed this kept trying what is forbidden, and was suspended")
	}
	b.Panel, b.SignedBy = view.PanelOf(a), view.SignedBy(a)
	b.Approvers = view.WithKeysFor(a.Proposed.Hold, b.Panel.Signers)
	b.ByItself = unreadable != nil || state.ByItself(a, b.Task) != nil
	if a.State == action.Held {
		b.MayRefuse = view.MayRefuse(a, who.Name)
		b.MaySign = unreadable == nil && slices.Contains(b.Approvers, who.Name) && !slices.Contains(b.SignedBy, who.Name) &&
			view.StoppedByFreeze(view.Config.Tools[a.Proposed.Tool]) == nil
	}
	return b, nil
}

// LastPayment returns the latest payment to an action's supplier that left the gate before it, or nil.
func (g *Gate) LastPayment(ctx context.Context, who state.Principal, a *state.Action) (*state.Action, error) {
	if a.Proposed.Supplier.IsZero() {
		return nil, nil
	}
	filter := ledger.Filter{Supplier: a.Proposed.Supplier, States: []action.State{action.Running, action.Submitted, action.Unknown, action.Succeeded}, Limit: 1}
	if !a.State.Waiting() {
		filter.Before = a.ID
	}
	found, err := g.Actions(ctx, who, filter)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}
