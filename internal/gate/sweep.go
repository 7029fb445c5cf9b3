package gate

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// keepSweeping runs recovery all the time, not only at start-up, so that it cannot decay unnoticed.
func (g *Gate) keepSweeping() {
	failures := failureLog{g, "unfinished actions could not be looked after", ""}
	var tried *config.Config
	for ok := true; ok; ok = g.pause() {
		if inForce := g.View().Config; inForce != tried {
			if err := g.tryOutside(inForce); err != nil {
				g.options.Log.Error("part of the configuration cannot be used; its calls fail, and its notices wait, until this is mended", "error", err)
			}
			tried = inForce
			g.background.Go(func() { g.closeConnectors(g.View().Config) })
		}
		failures.note(g.sweep())
	}
}

func (g *Gate) sweep() error {
	ctx := context.Background()
	left, err := g.ledger.Actions(ctx, ledger.Filter{States: []action.State{action.Approved, action.Running}, OldestFirst: true})
	if err != nil {
		return err
	}
	g.eachRun(left, action.Running, g.lookUp)
	g.dispatch(left)

	due, err := g.ledger.Due(ctx, g.Now())
	if len(due) == 0 {
		return err
	}
	return g.ledger.Do(func(s *state.State) {
		for _, a := range due {
			s.Tick(a.ID)
		}
	})
}

// lookUp finishes running actions that nobody is waiting on. It never sends blindly.
func (g *Gate) lookUp(name string, ids []action.ID) {
	// Whoever had them in hand may have finished since the sweep read them.
	a, _ := do(g, func(s *state.State) (*state.Action, error) { return s.Current(ids[0]), nil })
	if a == nil || a.State != action.Running {
		return
	}
	if c, err := g.named(name); err == nil && a.Latest().Payload.Envelope != nil {
		if envelope := c.Lookup(a.Latest().Payload.Envelope); envelope != nil {
			g.finish(ids, release(context.Background(), envelope), envelope.Clear)
			return
		}
	}
	outcome := op.Outcome{State: action.Unknown, Message: "the gate was interrupted, and the request may or may not have been carried out; " +
		"a person must check the upstream, then run `countersign settle`"}
	if a.Proposed.Effect == action.Read {
		outcome = op.Outcome{State: action.Failed, Message: "the gate was interrupted before it had the answer; call again"}
	}
	g.finish(ids, outcome, nil)
}
