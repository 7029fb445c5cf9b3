package gate

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

// Call takes one attempt down the road, and returns the action as far as it got.
// It takes no context: a caller that hangs up neither loses nor repeats an action.
func (g *Gate) Call(call state.Call) (*state.Action, error) {
	return g.CallWithin(context.Background(), call, nil)
}

// turns has a place for each processor, since more checks at once would finish no sooner.
var turns = make(chan struct{}, runtime.GOMAXPROCS(0))

// checkInTurn makes large calls queue, because arguments can take fifty times their size while they are checked.
func checkInTurn(call *state.Call, in *config.Config) {
	const large = 16 << 10
	if len(call.Body) > large {
		turns <- struct{}{}
		defer func() { <-turns }()
	}
	call.Check(in)
}

// Sign records a person's decision, and gives what it approved a moment to be sent.
func (g *Gate) Sign(ctx context.Context, signing state.Signing) ([]*state.Action, error) {
	actions, err := do(g, func(s *state.State) ([]*state.Action, error) { return s.Sign(signing) })
	if err != nil {
		return nil, err
	}
	return g.carryOn(ctx, actions), nil
}

// carryOn does outside the log what follows from signatures, and returns the actions as they then stand.
func (g *Gate) carryOn(ctx context.Context, actions []*state.Action) []*state.Action {
	g.recall(actions...)
	if slices.ContainsFunc(actions, func(a *state.Action) bool { return a.Proposed.Effect == action.Audit }) {
		g.trails.Purge() // they may hold what has been erased
	}
	g.dispatch(actions)
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i, a := range actions {
		if underWay(a.State) {
			if later, err := g.await(ctx, a.ID, underWay); err == nil && later != nil {
				actions[i] = later
			}
		}
	}
	return actions
}

func underWay(s action.State) bool { return s == action.Approved || s == action.Running }

// Withdraw cancels a held action for whoever proposed it.
func (g *Gate) Withdraw(caller entry.Caller, id action.ID) (*state.Action, error) {
	return do(g, func(s *state.State) (*state.Action, error) { return s.Withdraw(caller, id) })
}

// await returns an action once pending no longer holds of its state, or as it is when ctx ends.
func (g *Gate) await(ctx context.Context, id action.ID, pending func(action.State) bool) (*state.Action, error) {
	changed, stop := g.ledger.Watch(id)
	defer stop()
	for {
		a, err := g.ledger.Action(context.WithoutCancel(ctx), id)
		if a == nil || !pending(a.State) || ctx.Err() != nil {
			return a, g.unavailable(err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
