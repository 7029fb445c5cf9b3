//go:build e2e

package faults

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A load is agents and signers at work. Agents share a task, ask for more than its caps
// allow, take each other's business keys, and repeat calls that have been answered.
type load struct {
	rig *rig
	// answered counts the requests that have had their answer.
	answered atomic.Int64
	// stop lets everyone finish what they have begun.
	stop func()

	held map[string]chan string

	mu     sync.Mutex
	task   *task
	recent []*request
}

const agents, requestsPerTask = 4, 60

var mix = []string{"note", "note", "note", "wire", "wire", "wire", "refund", "refund", "refund", "pay", "pay", "pay", "pay", "lapse"}

func (r *rig) startLoad() *load { return r.startLoadOf(agents) }

func (r *rig) startLoadOf(agents uint64) *load {
	l, ctx := &load{rig: r, held: map[string]chan string{}}, r.t.Context()
	asking, stopAsking := context.WithCancel(ctx)
	var askers, signing sync.WaitGroup
	for _, tool := range []string{"wire", "refund", "pay"} {
		held := make(chan string, 2*agents)
		l.held[tool] = held
		signing.Go(func() { l.keepSigning(ctx, tool, held) })
	}
	for agent := range agents {
		askers.Go(func() {
			for dice := rand.New(rand.NewPCG(*seed, agent)); asking.Err() == nil; time.Sleep(time.Duration(dice.IntN(40)) * time.Millisecond) {
				l.askOnce(ctx, dice)
			}
		})
	}
	l.stop = sync.OnceFunc(func() {
		stopAsking()
		askers.Wait()
		for _, held := range l.held {
			close(held)
		}
		signing.Wait()
	})
	r.t.Cleanup(l.stop)
	return l
}

// progress waits until some more requests have been answered.
func (l *load) progress(requests int64) {
	l.rig.t.Helper()
	goal := l.answered.Load() + requests
	gatetest.Eventually(l.rig.t, "the load went on", func() bool { return l.answered.Load() >= goal })
}

// next returns a new request, and an earlier one.
func (l *load) next(ctx context.Context, dice *rand.Rand) (q, earlier *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.recent)%requestsPerTask == 0 {
		l.task = l.rig.startTask(ctx, "")
		l.recent = l.recent[max(0, len(l.recent)-requestsPerTask):]
	}
	tool, key, cost := mix[dice.IntN(len(mix))], "", int64(1)
	if len(l.recent) > 0 {
		if earlier = l.recent[dice.IntN(len(l.recent))]; dice.IntN(6) == 0 {
			tool, key = earlier.tool, earlier.key
		}
	}
	if tool == "pay" {
		cost += dice.Int64N(80_00)
	}
	q = l.rig.journal.want(l.task, tool, key, cost)
	l.recent = append(l.recent, q)
	return q, earlier
}

func (l *load) askOnce(ctx context.Context, dice *rand.Rand) {
	r := l.rig
	q, earlier := l.next(ctx, dice)
	a := r.ask(ctx, q)
	l.answered.Add(1)
	switch fate := dice.IntN(10); {
	case a.State != client.Held || q.tool == "lapse":
	case fate == 0:
		_, err := r.decide(ctx, "bob", refuse, a.ID)
		r.mustCount("a refusal", err)
	case fate == 1: // one signature short
		for _, person := range signers[1:terms[q.tool].quorum] {
			_, err := r.decide(ctx, person, approve, a.ID)
			r.mustCount("a signature", err)
		}
		r.mustCount("a withdrawal", r.withdraw(ctx, q.task, a.ID))
	default:
		l.held[q.tool] <- a.ID
	}
	if earlier != nil && dice.IntN(6) == 0 {
		r.ask(ctx, earlier)
	}
	if dice.IntN(4) == 0 {
		if log, err := r.people["erin"].Log(ctx); err == nil {
			r.journal.saw(log.Checkpoint)
		}
	}
}

// keepSigning signs whatever has gathered as one run.
func (l *load) keepSigning(ctx context.Context, tool string, held <-chan string) {
	for id := range held {
		time.Sleep(30 * time.Millisecond)
		run := []string{id}
		for range len(held) {
			run = append(run, <-held)
		}
		l.rig.signOff(ctx, tool, run...)
	}
}
