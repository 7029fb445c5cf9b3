package door

import (
	"context"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/tracing"
)

// Call takes a call down the road, whether or not its caller hangs up.
func Call(ctx context.Context, g *gate.Gate, call state.Call) (*state.Action, error) {
	return CallWithin(context.WithoutCancel(ctx), g, call, nil)
}

// CallWithin is the gate's, and tells the request's span and the metrics what came of it.
func CallWithin(ctx context.Context, g *gate.Gate, call state.Call, progress func(done, total float64)) (*state.Action, error) {
	made, err := g.CallWithin(ctx, call, progress)
	if err != nil {
		return nil, err
	}
	if HoldsTooMany(made) {
		admission.Of(ctx).Note(made.Reason())
	}
	if span := tracing.From(ctx); span != nil {
		if tool := g.View().Config.Tools[call.Tool]; tool != nil { // any other name is the agent's own text
			span.Set("gen_ai.tool.name", tool.Name)
		}
		if call.Caller.IsAgent() {
			span.Set("countersign.task.id", call.Caller.Task.String())
		}
		span.Set("countersign.action.id", made.ID.String())
		span.Set("countersign.action.state", string(made.State))
		if reason := made.Reason(); reason != nil {
			span.Set("countersign.reason.code", string(reason.Code))
		}
	}
	return made, nil
}

// HoldsTooMany reports whether an action was denied because its task has too many held.
func HoldsTooMany(a *state.Action) bool {
	return a.State == action.Denied && a.Proposed.Code == action.TooManyRequests
}

// AroundSend times what a connector does for a request, and counts a result that the request did not wait for.
func AroundSend(ctx context.Context, send func(context.Context) op.Outcome) op.Outcome {
	span := tracing.From(ctx).Outgoing()
	outcome := send(ctx)
	span.Set("countersign.outcome", string(outcome.State))
	span.End("upstream", outcome.State == action.Failed || outcome.State == action.Unknown)
	admission.Of(ctx).Recorded(len(outcome.Result))
	return outcome
}

// Await is the gate's Action, as a long poll that ends when the process stops.
func Await(ctx context.Context, g *gate.Gate, who state.Principal, id action.ID, wait time.Duration) (*state.Action, error) {
	return admission.Poll(ctx, wait, func(ctx context.Context, wait time.Duration) (*state.Action, error) {
		return g.Action(ctx, who, id, wait)
	})
}
