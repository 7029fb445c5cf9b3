package gate

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/state"
)

// heldPerStarter bounds the held actions of all of one starter's tasks. There is no bound on all starters
// together: held actions stay for days, so some starters could then keep the others out for as long.
const heldPerStarter = 50 * state.MaxHeld

// A backlog knows how many held actions each starter has. No table keeps that, so it counts them, though
// only when it must: each takes an entry, so nobody gains more of them than the log has grown by.
type backlog struct {
	// limit, unless zero, stands for heldPerStarter.
	limit    int64
	counting sync.Mutex
	last     atomic.Pointer[headcount]
}

type headcount struct {
	held map[string]int64
	// most is the highest of them, and size that of the log just before they were counted.
	most, size int64
	at         time.Time
}

// noRoomToHold says why a call must not be held, whatever its own task has.
func (g *Gate) noRoomToHold(ctx context.Context, call *state.Call, under *config.Config) (*action.Reason, error) {
	if tool := under.Tools[call.Tool]; tool == nil || !tool.Holdable || call.DecideOnly || !call.Caller.IsAgent() {
		return nil, nil
	}
	limit := cmp.Or(g.backlog.limit, heldPerStarter)
	count, err := g.countHeld(context.WithoutCancel(ctx), limit)
	if err != nil || count.most < limit {
		return nil, err
	}
	starter, err := g.StarterOf(ctx, call.Caller)
	if err != nil || count.held[starter] < limit {
		return nil, err
	}
	return action.Because(action.TooManyRequests,
		"the tasks of whoever started this one have %d actions waiting for signatures, and the limit is %d; withdraw some, or wait until people have decided", count.held[starter], limit), nil
}

// countHeld counts at most once a second, and keeps only one caller waiting for it.
func (g *Gate) countHeld(ctx context.Context, limit int64) (headcount, error) {
	var last headcount
	if known := g.backlog.last.Load(); known != nil {
		last = *known
	}
	size := g.View().Size
	if last.most+size-last.size < limit || g.Now().Sub(last.at) < time.Second || !g.backlog.counting.TryLock() {
		return last, nil
	}
	defer g.backlog.counting.Unlock()
	held, err := g.ledger.HeldByStarter(ctx)
	if err != nil {
		return last, g.unavailable(err)
	}
	fresh := headcount{held: held, size: size, at: g.Now()}
	for _, n := range held {
		fresh.most = max(fresh.most, n)
	}
	g.backlog.last.Store(&fresh)
	return fresh, nil
}
