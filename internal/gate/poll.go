package gate

import (
	"context"
	"errors"
	"fmt"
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
	// A payment that succeeded is asked after for a while, because it can come back.
	returnsPoll, returnsWithin = 10 * time.Minute, 45 * 24 * time.Hour
)

// keepAsking follows up what has left the gate and is not settled.
func (g *Gate) keepAsking() {
	var asked, askedOfReturns time.Time
	wait, failures := soonestPoll, failureLog{g, "upstreams could not be asked what became of their actions", ""}
	for ok := true; ok; ok = g.pause() {
		if g.leftOpen.Swap(false) {
			wait = soonestPoll
		}
		if g.Now().Sub(asked) < wait {
			continue
		}
		asked, wait = g.Now(), min(2*wait, latestPoll)
		actions, err := g.ledger.Actions(g.stopping, ledger.Filter{States: []action.State{action.Submitted, action.Unknown}, OldestFirst: true})
		err = errors.Join(err, g.chase(g.stopping, actions))
		if asked.Sub(askedOfReturns) >= returnsPoll {
			paid, failure := g.latelyPaid(g.stopping)
			actions, askedOfReturns, err = append(actions, paid...), asked, errors.Join(err, failure)
		}
		failures.note(errors.Join(err, g.ask(actions)))
	}
}

func (g *Gate) latelyPaid(ctx context.Context) (paid []*state.Action, _ error) {
	wanted := false
	for name, settings := range g.View().Config.Connectors {
		_, pays := settings.(op.Funded)
		wanted = wanted || pays && g.poller(name) != nil
	}
	for filter := (ledger.Filter{Payments: true, States: []action.State{action.Succeeded}, Limit: 500}); wanted; {
		page, err := g.ledger.Actions(ctx, filter)
		if len(page) == 0 {
			return paid, err
		}
		filter.Before = page[len(page)-1].ID
		page = slices.DeleteFunc(page, func(a *state.Action) bool { return g.Now().Sub(a.Latest().Time) > returnsWithin })
		paid, wanted = append(paid, page...), len(page) > 0
	}
	return paid, nil
}

func (g *Gate) poller(name string) connector.Poller {
	c, _ := g.named(name) // one that cannot be opened is reported by the sweep
	poller, _ := c.(connector.Poller)
	return poller
}

// ask gives each connector the actions that left by it, and records its news.
func (g *Gate) ask(actions []*state.Action) (err error) {
	byConnector := map[string][]*connector.Sent{}
	for _, a := range actions {
		var name string
		if dispatch := a.Dispatch(); dispatch != nil {
			name = dispatch.Facts.Dispatched.Connector
		} else if tool := g.View().Config.Tools[a.Proposed.Tool]; tool != nil {
			name = tool.Connector
		}
		if g.poller(name) == nil {
			continue
		}
		if sent := g.sent(a); sent != nil {
			byConnector[name] = append(byConnector[name], sent)
		}
	}
	for name, all := range byConnector {
		poller := g.poller(name)
		if poller == nil {
			continue
		}
		news, failure := poller.Poll(g.stopping, all)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("connector %s: %w", name, failure))
		}
		if len(news) == 0 {
			continue
		}
		err = errors.Join(err, g.ledger.Do(func(s *state.State) {
			for _, sent := range all {
				// The answer is to how the action stood when it was asked after.
				if outcome, told := news[sent.ID]; told && s.Current(sent.ID).State == sent.State {
					s.Learn(state.News{Action: sent.ID, Outcome: outcome})
				}
			}
		}))
	}
	return err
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
