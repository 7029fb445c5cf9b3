package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// keepSweeping runs recovery all the time, not only at start-up, so that it cannot decay unnoticed.
func (g *Gate) keepSweeping() {
	failures := failureLog{g, "unfinished actions could not be looked after", ""}
	var tried *config.Config
	erasures := g.ledger.Erasures()
	for ok := true; ok; ok = g.pause() {
		if n := g.ledger.Erasures(); n != erasures { // another replica may have made them
			erasures = n
			g.trails.Purge()
		}
		if inForce := g.View().Config; inForce != tried {
			if err := g.tryOutside(inForce); err != nil {
				g.options.Log.Error("part of the configuration cannot be used; its calls fail, and its notices wait, until this is mended", "error", err)
			}
			tried = inForce
			g.background.Go(func() { g.closeConnectors(g.View().Config) })
		}
		failures.note(errors.Join(g.noteFolders(), g.sweep()))
	}
}

func (g *Gate) sweep() error {
	ctx := context.Background()
	left, err := g.ledger.Unattended(ctx)
	if err != nil {
		return err
	}
	g.eachRun(left, action.Running, g.lookUp)
	if !g.ledger.Leads() {
		return nil
	}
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
	asked := time.Now()
	a, _ := do(g, func(s *state.State) (*state.Action, error) {
		if slices.ContainsFunc(ids, func(id action.ID) bool { return !g.ledger.TakeCharge(id) }) {
			return nil, nil
		}
		return s.Current(ids[0]), nil
	})
	if a == nil || a.State != action.Running {
		return
	}
	if c, err := g.named(name); err == nil && a.Latest().Payload.Envelope != nil {
		if envelope := c.Lookup(a.Latest().Payload.Envelope); envelope != nil {
			if outcome, sent := g.release(context.Background(), ids, asked, envelope); sent {
				g.finish(ids, outcome, envelope.Clear)
			}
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

// pause waits between two rounds of background work, and reports whether to go on.
func (g *Gate) pause() bool { return g.sleep(time.Second / 2) }

func (g *Gate) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-g.stopping.Done():
		return false
	}
}
