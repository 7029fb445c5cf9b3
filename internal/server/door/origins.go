package door

import (
	"context"
	"slices"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/state"
)

// Origins returns to a person where an action's values came from: hidden text first, and what is trusted last.
func Origins(ctx context.Context, g *gate.Gate, who state.Principal, a *state.Action) (origins []client.Origin, err error) {
	if !a.Proposed.By.IsAgent() {
		return nil, nil
	}
	traced, err := g.Origins(ctx, who, a)
	if traced == nil || err != nil {
		return nil, err
	}
	started, err := g.EntryAt(ctx, who, a.Proposed.By.Task.Index())
	if err != nil {
		return nil, err
	}
	rank := func(t gate.Traced) int {
		return slices.Index([]bool{t.Origin.HiddenIn != "", t.Origin.Kind == provenance.Content, !t.Origin.Kind.Trusted(), true}, true)
	}
	slices.SortStableFunc(traced, func(a, b gate.Traced) int { return rank(a) - rank(b) })
	for _, t := range traced {
		o := client.Origin{Argument: t.Argument, Value: op.Abbreviate(t.Text, 200), Says: t.Origin.Says(), Trusted: t.Origin.Kind.Trusted()}
		if o.Hidden = t.Origin.HiddenIn != "" && !o.Trusted; !t.Origin.Action.IsZero() {
			o.Action = t.Origin.Action.String()
		}
		if (started.Erased || t.AfterErasure) && t.Origin.Kind == provenance.Nowhere {
			o.Says = "cannot be traced, since some of what the task was given or read has been erased"
		}
		origins = append(origins, o)
	}
	return origins, nil
}
