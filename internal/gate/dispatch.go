package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/failpoint"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A run is the actions that one entry set going on one connector.
type run struct {
	entry     int64
	connector string
	// witnessed keeps actions that must wait out of the envelopes of those that need not.
	witnessed bool
}

// eachRun works, in the background, on each run of the actions in the given state that nobody has in hand.
func (g *Gate) eachRun(actions []*state.Action, in action.State, work func(connector string, ids []action.ID)) {
	runs := map[run][]*state.Action{}
	for _, a := range actions {
		if a.State != in {
			continue
		}
		r := run{entry: a.Latest().Index}
		if in == action.Approved {
			r.entry = a.Entries[len(a.Entries)-2].Index // the signature that made the quorum
			r.witnessed = g.witnessed(a.Proposed.Tool)
		}
		if tool := g.View().Config.Tools[a.Proposed.Tool]; tool != nil {
			r.connector = tool.Connector
		}
		runs[r] = append(runs[r], a)
	}
	for r, members := range runs {
		if members[0].Proposed.Hold != nil && !g.mayLeave(members) {
			continue
		}
		ids := make([]action.ID, len(members))
		for i, a := range members {
			ids[i] = a.ID
		}
		if ids = g.inHand.take(ids); len(ids) > 0 {
			g.background.Go(func() {
				defer g.inHand.release(ids)
				work(r.connector, ids)
			})
		}
	}
}

// dispatch sends the approved ones among these actions: an envelope for each signed run, as far as it fits.
func (g *Gate) dispatch(actions []*state.Action) {
	var signed int64
	for _, a := range actions {
		if a.Proposed.Hold != nil {
			signed = max(signed, a.Latest().Index+1)
		}
	}
	if signed > 0 {
		g.protectSoon(signed)
	}
	g.eachRun(actions, action.Approved, func(name string, ids []action.ID) {
		capacity := len(ids)
		if c, err := g.named(name); err == nil {
			capacity = c.Capacity()
		}
		for some := range slices.Chunk(ids, capacity) {
			if g.stopping.Err() == nil {
				g.send(some)
			}
		}
	})
}

// send makes one attempt. Whatever it leaves approved, the next sweep tries again.
// Two replicas may both stage a run, and only one can record it.
func (g *Gate) send(ids []action.ID) {
	permits, _ := do(g, func(s *state.State) ([]*state.Permit, error) { return s.Authorize(ids), nil })
	if len(permits) == 0 {
		return
	}
	name := permits[0].Tool().Connector
	ids = make([]action.ID, len(permits))
	for i, permit := range permits {
		ids[i] = permit.ID()
	}
	envelope, err := g.stage(permits...)
	if errors.Is(err, connector.ErrLater) {
		g.options.Log.Warn("signed actions are waiting to be sent", "error", err)
		for range 10 { // they stay in hand meanwhile, so the sweep leaves them alone
			g.pause()
		}
		return
	}
	if err != nil {
		g.finish(ids, g.notStaged(err), nil)
		return
	}
	failpoint.At("staged")
	asked := time.Now()
	switch started, err := do(g, func(s *state.State) (bool, error) { return s.Dispatch(name, envelope.Run, ids, envelope.Record), nil }); {
	case err != nil: // it may be on record after all, so what is staged must stay for the sweep to look up
	case started:
		size := g.View().Size
		g.protectSoon(size)
		// Were only the approval witnessed, the log could be cut back to it and the actions sent again.
		outcome, ended := notWitnessed, false
		if g.witnessDispatch(size, permits) {
			outcome, ended = g.release(context.Background(), ids, asked, envelope)
		} else {
			ended = g.stopping.Err() == nil
		}
		if ended || envelope.Clear == nil { // what is staged can wait for the next sweep
			g.finish(ids, outcome, envelope.Clear)
		}
	case envelope.Clear != nil:
		envelope.Clear()
	}
}

// release is where a request leaves the gate. asked is a time before the log last said that it may. A process
// that has been paused since then may have lost its actions to another replica, so it asks again.
func (g *Gate) release(ctx context.Context, ids []action.ID, asked time.Time, envelope *connector.Envelope) (_ op.Outcome, sent bool) {
	failpoint.At("sending")
	const lately = 2 * time.Second
	// By the wall clock too, since the monotonic one stops with a suspended machine.
	for g.ledger.Shared() && max(time.Since(asked), time.Since(asked.Round(0))) > lately {
		asked = time.Now()
		mine, _ := do(g, func(s *state.State) (bool, error) {
			return !slices.ContainsFunc(ids, func(id action.ID) bool { return s.Current(id).State != action.Running || !g.ledger.InCharge(id) }), nil
		})
		if !mine {
			return notConfirmed, false
		}
	}
	defer failpoint.At("sent")
	if g.options.AroundSend != nil {
		return g.options.AroundSend(ctx, envelope.Send), true
	}
	return envelope.Send(ctx), true
}

var notConfirmed = connector.NotSent("the gate was held up, and could not make sure that the request was still its to send, so nothing was sent; try again")

func (g *Gate) notStaged(err error) op.Outcome {
	g.options.Log.Error("a connector could not stage a request", "error", err)
	return connector.NotSent("the request could not be made ready, so nothing was sent; the gate's process log has the cause")
}

// finish records an outcome for actions in the caller's hand, and then calls done.
// If the log cannot be written it returns nil and goes on trying, so that an
// outcome that is known does not turn into one that is not.
func (g *Gate) finish(ids []action.ID, outcome op.Outcome, done func()) []*state.Action {
	record := func() (finished []*state.Action) {
		err := g.ledger.Do(func(s *state.State) {
			finished = nil
			for _, id := range ids {
				own, differs := outcome.Each[id]
				if !differs {
					own = outcome
				}
				finished = append(finished, g.finishOne(s, id, own))
			}
		})
		if g.unavailable(err) != nil {
			return nil
		}
		// What led to an unknown outcome is evidence for whoever settles it.
		open := func(a *state.Action) bool { return a.State == action.Unknown || underWay(a.State) }
		if done != nil && !slices.ContainsFunc(finished, open) {
			failpoint.At("clearing")
			done()
		}
		return finished
	}
	finished := record()
	if finished == nil {
		g.inHand.share(ids)
		g.background.Go(func() {
			defer g.inHand.release(ids)
			for g.pause() {
				if record() != nil {
					return
				}
			}
		})
	}
	return finished
}

// finishOne lets a replica that was taken for dead tell only of success, which nothing that another has done since can make untrue.
func (g *Gate) finishOne(s *state.State, id action.ID, outcome op.Outcome) *state.Action {
	arrived := outcome.State == action.Succeeded || outcome.State == action.Submitted
	switch a := s.Current(id); {
	case a.State == action.Approved, a.State == action.Running && (arrived || g.ledger.InCharge(id)):
		return s.Finish(id, outcome)
	case arrived && a.Proposed.Effect != action.Read && (a.State == action.Unknown || a.State == action.Failed && a.Reason() != nil && a.Reason().Code == action.Settled):
		s.Learn(state.News{Action: id, Outcome: outcome})
	}
	return s.Current(id)
}
