//go:build e2e

package faults

import (
	"math/rand/v2"
	"testing"
	"time"
)

// strike kills a process at a random moment and starts it again, and returns how many kills that took. Now and
// then it kills all replicas together, or strikes a second time while the process starts and recovers.
func (r *rig) strike(l *load, dice *rand.Rand) (killed int) {
	r.t.Helper()
	sleepUpTo := func(limit time.Duration) { time.Sleep(time.Duration(dice.Int64N(int64(limit)))) }
	l.progress(10)
	sleepUpTo(100 * time.Millisecond)
	victims := r.replicas
	if one := dice.IntN(len(victims)); dice.IntN(10) > 0 {
		victims = victims[one : one+1]
	}
	for _, p := range victims {
		p.kill()
	}
	if dice.IntN(10) == 0 {
		victims[0].launch()
		sleepUpTo(200 * time.Millisecond)
		victims[0].kill()
		killed++
	}
	for _, p := range victims {
		p.start()
	}
	return killed + len(victims)
}

func TestRandomKills(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{replicated: true})
	l, dice := r.startLoad(), rand.New(rand.NewPCG(*seed, agents))
	// The time that `verify` takes grows with the log, so a long run spaces it out.
	verifyEvery := max(1, *kills/10)
	killed, verified := 0, 0
	for killed < *kills || r.balancer.cut.Load() == 0 && killed < *kills+100 {
		killed += r.strike(l, dice)
		whole := killed >= (verified+1)*verifyEvery
		if r.report(r.checker.inspect(whole)); whole {
			verified++
			t.Logf("%d kills, %d entries", killed, r.checker.log.size)
		}
	}
	l.progress(2 * requestsPerTask)
	l.stop()
	r.checkAtRest()
	if r.balancer.cut.Load() == 0 {
		t.Error("no kill met a request")
	}
	t.Logf("%d kills of %d processes; %s", killed, len(r.replicas), r.checker.summary())
}
