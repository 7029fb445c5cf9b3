package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	// What is open is asked after soon after it leaves, and then ever less often.
	soonestPoll, latestPoll = time.Second, time.Minute
	// A settled payment is asked after for a while: one that succeeded can come back, and one that failed be paid after all.
	settledPoll, settledWithin = 10 * time.Minute, 45 * 24 * time.Hour
)

// keepAsking follows up what has left the gate and is not settled.
func (g *Gate) keepAsking() {
	var asked time.Time
	wait, failures := soonestPoll, failureLog{g, "unsettled actions could not be followed up", ""}
	rounds := map[string]chan []*state.Action{}
	var unsettled uint64
	for ok := g.lead(); ok; ok = g.pause() && g.lead() {
		if n := g.ledger.Unsettled(); n != unsettled {
			unsettled, wait = n, soonestPoll
		}
		if g.Now().Sub(asked) < wait {
			continue
		}
		asked, wait = g.Now(), min(2*wait, latestPoll)
		open, err := g.ledger.Actions(g.stopping, ledger.Filter{States: []action.State{action.Submitted, action.Unknown}, OldestFirst: true})
		failures.note(errors.Join(err, g.chase(g.stopping, open)))
		for name := range g.View().Config.Connectors {
			if g.poller(name) == nil {
				continue
			}
			next := rounds[name]
			if next == nil {
				next = make(chan []*state.Action, 1)
				rounds[name] = next
				g.background.Go(func() { g.keepAskingOf(name, next) })
			}
			select {
			case <-next: // a slow upstream misses a round, and holds up no other
			default:
			}
			next <- open
		}
	}
}

func (g *Gate) keepAskingOf(name string, rounds <-chan []*state.Action) {
	var askedOfSettled time.Time
	failures := failureLog{g, "connector " + name + " could not learn what became of its actions", ""}
	for {
		select {
		case <-g.stopping.Done():
			return
		case actions := <-rounds:
			var err error
			if _, pays := g.View().Config.Connectors[name].(op.Funded); pays && g.Now().Sub(askedOfSettled) >= settledPoll {
				var settled []*state.Action
				settled, err = g.latelySettled(g.stopping)
				actions, askedOfSettled = slices.Concat(actions, settled), g.Now()
			}
			failures.note(errors.Join(err, g.ask(name, actions)))
		}
	}
}

func (g *Gate) latelySettled(ctx context.Context) (settled []*state.Action, _ error) {
	for filter := (ledger.Filter{Payments: true, States: []action.State{action.Succeeded, action.Failed}, Limit: 500}); ; {
		page, err := g.ledger.Actions(ctx, filter)
		if len(page) == 0 {
			return settled, err
		}
		filter.Before = page[len(page)-1].ID
		if page = slices.DeleteFunc(page, func(a *state.Action) bool { return g.Now().Sub(a.Latest().Time) > settledWithin }); len(page) == 0 {
			return settled, nil
		}
		settled = append(settled, slices.DeleteFunc(page, neverArrived)...)
	}
}

// neverArrived goes by the connector's word, since people who sign that a payment failed can be wrong.
func neverArrived(a *state.Action) bool {
	moved := a.Latest().Facts.Moved
	return moved != nil && moved.NoEffect && moved.Code != action.Settled
}

func (g *Gate) poller(name string) connector.Poller {
	c, _ := g.named(name) // one that cannot be opened is reported by the sweep
	poller, _ := c.(connector.Poller)
	return poller
}

// leftBy names the connector by which an action left the gate.
func (g *Gate) leftBy(a *state.Action) string {
	if dispatch := a.Dispatch(); dispatch != nil {
		return dispatch.Facts.Dispatched.Connector
	}
	if tool := g.View().Config.Tools[a.Proposed.Tool]; tool != nil {
		return tool.Connector
	}
	return ""
}

// ask gives a connector those of the actions that left by it, and records its news.
func (g *Gate) ask(name string, actions []*state.Action) error {
	var all []*connector.Sent
	for _, a := range actions {
		if g.leftBy(a) != name {
			continue
		}
		if sent := g.sent(a); sent != nil {
			all = append(all, sent)
		}
	}
	poller := g.poller(name)
	if poller == nil || all == nil {
		return nil
	}
	news, err := poller.Poll(g.stopping, all)
	if len(news) == 0 {
		return err
	}
	return errors.Join(err, g.ledger.Do(func(s *state.State) {
		for _, sent := range all {
			// The answer is to how the action stood when it was asked after.
			outcome, told := news[sent.ID]
			if !told || s.Current(sent.ID).State != sent.State {
				continue
			}
			if sent.State == action.Failed && outcome.State == action.Returned { // what comes back has left
				s.Learn(state.News{Action: sent.ID, Outcome: op.Outcome{State: action.Succeeded}})
			}
			s.Learn(state.News{Action: sent.ID, Outcome: outcome})
		}
	}))
}

// A failureLog reports a failure of background work once, however long it lasts.
type failureLog struct {
	*Gate
	what, last string
}

func (f *failureLog) note(err error) {
	failure := ""
	if err != nil && f.stopping.Err() == nil {
		failure = err.Error()
	}
	if failure != "" && failure != f.last {
		f.options.Log.Error(f.what, "error", failure)
	}
	f.last = failure
}
