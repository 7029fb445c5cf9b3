package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/failpoint"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// inHand counts who in this process is working on each action. One that is
// approved or running and in nobody's hand was left by a crash or a failed write.
type inHand struct {
	mu sync.Mutex
	// An id's random part is known before its entry is, so a call can be in hand from the start.
	holders map[action.Entropy]int
}

// take returns those of the actions that were in nobody's hand, and are now in the caller's.
func (h *inHand) take(ids []action.ID) []action.ID {
	h.mu.Lock()
	defer h.mu.Unlock()
	free := slices.DeleteFunc(slices.Clone(ids), func(id action.ID) bool { return h.holders[id.Entropy()] > 0 })
	h.add(free, 1)
	return free
}

// share adds a holder to actions that are in the caller's hand.
func (h *inHand) share(ids []action.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(ids, 1)
}

func (h *inHand) release(ids []action.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(ids, -1)
}

// wait returns once nobody has anything in hand.
func (h *inHand) wait() {
	for ; ; time.Sleep(5 * time.Millisecond) {
		h.mu.Lock()
		idle := len(h.holders) == 0
		h.mu.Unlock()
		if idle {
			return
		}
	}
}

func (h *inHand) add(ids []action.ID, n int) {
	if h.holders == nil {
		h.holders = map[action.Entropy]int{}
	}
	for _, id := range ids {
		if h.holders[id.Entropy()] += n; h.holders[id.Entropy()] == 0 {
			delete(h.holders, id.Entropy())
		}
	}
}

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
	switch started, err := do(g, func(s *state.State) (bool, error) { return s.Dispatch(name, envelope.Run, ids, envelope.Record), nil }); {
	case err != nil: // it may be on record after all, so what is staged must stay for the sweep to look up
	case started:
		size := g.View().Size
		g.protectSoon(size)
		// Were only the approval witnessed, the log could be cut back to it and the actions sent again.
		if g.witnessDispatch(size, permits) {
			g.finish(ids, release(context.Background(), envelope), envelope.Clear)
		} else if g.stopping.Err() == nil || envelope.Clear == nil { // what is staged outlasts a stop, and the next sweep takes it up
			g.finish(ids, notWitnessed, envelope.Clear)
		}
	case envelope.Clear != nil:
		envelope.Clear()
	}
}

// release is where a request leaves the gate.
func release(ctx context.Context, envelope *connector.Envelope) op.Outcome {
	failpoint.At("sending")
	defer failpoint.At("sent")
	return envelope.Send(ctx)
}

func (g *Gate) notStaged(err error) op.Outcome {
	g.options.Log.Error("a connector could not stage a request", "error", err)
	return connector.NotSent("the request could not be made ready, so nothing was sent; the gate's own log has the cause")
}

// finish records an outcome for actions in the caller's hand, and then calls done.
// If the log cannot be written it returns nil and goes on trying, so that an
// outcome that is known does not turn into one that is not.
func (g *Gate) finish(ids []action.ID, outcome op.Outcome, done func()) []*state.Action {
	record := func() []*state.Action {
		finished, err := do(g, func(s *state.State) (finished []*state.Action, _ error) {
			for _, id := range ids {
				own, differs := outcome.Each[id]
				if !differs {
					own = outcome
				}
				finished = append(finished, s.Finish(id, own))
			}
			return finished, nil
		})
		if slices.ContainsFunc(finished, func(a *state.Action) bool { return a != nil && a.State.Unsettled() }) {
			g.leftOpen.Store(true)
		}
		// What led to an unknown outcome is evidence for whoever settles it.
		if err == nil && done != nil && outcome.State != action.Unknown {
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

// pause waits between two rounds of background work, and reports whether to go on.
func (g *Gate) pause() bool {
	select {
	case <-time.After(time.Second / 2):
		return true
	case <-g.stopping.Done():
		return false
	}
}
