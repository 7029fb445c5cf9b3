package gate

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/state"
)

// keepRailsCurrent brings each change to the gate's rails at once, since a cooling-off starts there only when it arrives.
func (g *Gate) keepRailsCurrent() {
	const retry = 5 * time.Second
	var told int64 = -1
	var failed time.Time
	failures := failureLog{g, "a rail has not taken the latest changes; it is tried again", ""}
	for ok := g.lead(); ok; ok = g.pause() && g.lead() {
		var rails []string
		for name, spec := range g.View().Config.Document.Connectors {
			if spec.Rail != "" {
				rails = append(rails, name)
			}
		}
		if rails == nil || g.Now().Sub(failed) < retry {
			continue
		}
		count, _, err := g.Changes(g.stopping)
		if err == nil && count == told {
			continue
		}
		for _, name := range rails {
			c, failure := g.named(name)
			if follower, ok := c.(connector.Follower); ok {
				failure = follower.CatchUp(g.stopping)
			}
			err = errors.Join(err, failure)
		}
		if failures.note(err); err != nil {
			failed, count = g.Now(), -1
		}
		told = count
	}
}

// Changes counts the changes that a gate has for its rails. At a rail it gives the number and id of the last that was taken.
func (g *Gate) Changes(ctx context.Context) (int64, action.ID, error) {
	count, err := g.ledger.Claim(ctx, g.View().ChangeKey(0))
	if count == nil || err != nil {
		return 0, action.ID{}, g.unavailable(err)
	}
	return count.Index, count.Action, nil
}

// change implements connector.Env.Change.
func (g *Gate) change(ctx context.Context, n int64) (*state.Delivery, error) {
	claim, err := g.ledger.Claim(ctx, g.View().ChangeKey(n))
	if claim == nil || err != nil {
		return nil, err
	}
	a, err := g.ledger.Action(ctx, claim.Action)
	if a == nil {
		return nil, errors.Join(fmt.Errorf("change %d is missing", n), err)
	}
	task, err := g.TaskOf(ctx, a.Proposed.By)
	var d state.Delivery
	d.Add(a, task, n)
	return &d, err
}

// Vouched is what a gate signs to show a rail that a request is its own. No token can begin so.
func Vouched(request []byte) []byte { return append([]byte("countersign/rail/v1\n"), request...) }

func (g *Gate) vouch(request []byte) []byte {
	view := g.View()
	return append(ed25519.Sign(g.signersAt(view).token, Vouched(request)), g.options.Keys.Handovers(view.OwnKeys())...)
}

// Adopt is a rail's door for its gate. It decides on what was brought, sends what passes, and returns each action as far as it got.
func (g *Gate) Adopt(ctx context.Context, d *state.Delivery) ([]*state.Action, error) {
	actions, err := do(g, func(s *state.State) ([]*state.Action, error) { return s.Adopt(d) })
	if err != nil {
		return nil, err
	}
	return g.carryOn(ctx, actions), nil
}

// Rehearse says why a gate had better wait before it brings these payments, or returns nil.
func (g *Gate) Rehearse(payments []state.Dossier, within time.Duration) (*action.Reason, error) {
	return do(g, func(s *state.State) (*action.Reason, error) { return s.Rehearse(payments, within), nil })
}

// Void makes sure that a rail never pays those of these payments that it has not been brought.
func (g *Gate) Void(origins []action.ID) error {
	_, err := do(g, func(s *state.State) (struct{}, error) { return struct{}{}, s.Void(origins) })
	return err
}

// Announce has a rail tell its own log, from now on, of each change and each refusal.
func (g *Gate) Announce() {
	next := g.View().Size
	g.background.Go(func() {
		failures := failureLog{g, "the rail's entries could not be read to be announced", ""}
		for running := true; running; {
			running = g.pause()
			var err error
			for err == nil && next < g.View().Size {
				if err = g.announce(context.Background(), next); err == nil {
					next++
				}
			}
			failures.note(err)
		}
	})
}

func (g *Gate) announce(ctx context.Context, index int64) error {
	e, err := g.ledger.Entry(ctx, index)
	if e == nil {
		return err
	}
	var a *state.Action
	switch f := e.Facts; {
	case f.Proposed != nil && f.Proposed.State == action.Denied:
		a, err = state.Fold(e)
	case f.Moved != nil:
		a, err = g.ledger.Action(ctx, f.Moved.Action)
	case f.Signed != nil:
		a, err = g.signedAs(ctx, f.Signed.Lines[0].Action)
	}
	if a == nil || e.Facts.Moved != nil && e.Facts.Moved.State != a.State || !a.Proposed.Governs && a.State != action.Denied {
		return err
	}
	if n := g.View().NoticeAtRail(e, a); n.Event != "" {
		g.options.Log.Warn(n.Text, "event", n.Event, "action", n.Action)
	}
	return nil
}

// Adopted returns a rail's actions by their ids at the gate, with nil for any that it has never been brought.
func (g *Gate) Adopted(ctx context.Context, origins []action.ID) (actions []*state.Action, err error) {
	actions = make([]*state.Action, len(origins))
	for i, origin := range origins {
		if actions[i], err = g.signedAs(ctx, origin); err != nil {
			return nil, err
		}
	}
	return actions, nil
}

// signedAs returns the action that people sign under an id, or nil.
func (g *Gate) signedAs(ctx context.Context, id action.ID) (*state.Action, error) {
	if view := g.View(); view.IsRail() {
		claim, err := g.ledger.Claim(ctx, view.OriginKey(id))
		if claim == nil || err != nil {
			return nil, g.unavailable(err)
		}
		id = claim.Action
	}
	a, err := g.ledger.Action(ctx, id)
	return a, g.unavailable(err)
}
