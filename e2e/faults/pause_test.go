//go:build e2e

package faults

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
)

func TestPausedUnderLoad(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{replicated: true})
	l, dice := r.startLoad(), rand.New(rand.NewPCG(*seed, agents))
	for range 3 {
		l.progress(20)
		p := r.replicas[dice.IntN(len(r.replicas))]
		p.pause()
		time.Sleep(time.Duration(dice.IntN(500)) * time.Millisecond)
		p.wake()
		r.check()
	}
	if len(r.replicas) > 1 {
		// The first to start does the background work, such as reading the bank's report. It sleeps until the others have taken that over.
		p := r.replicas[0]
		p.pause()
		r.await(carriedOut(r, r.fresh("pay")), client.Succeeded)
		r.check()
		p.wake()
		l.progress(20)
	}
	l.stop()
	r.checkAtRest()
}

// The replica sleeps until the others have given it up and finished its action.
func TestPausedReplicaWakes(t *testing.T) {
	needPostgres(t)
	t.Parallel()
	for _, c := range []struct{ tool, point, want string }{
		{"pay", "staged", client.Succeeded},
		{"pay", "before running", client.Succeeded}, // in its turn to write
		{"pay", "sending", client.Succeeded},
		{"refund", "sending", client.Succeeded},
		{"wire", "sending", client.Unknown},
	} {
		parallel(t, c.tool+" "+c.point, func(t *testing.T) {
			r := newRig(t, setup{program: rigged, replicated: true})
			q := r.fresh(c.tool)
			id, sprung := r.expect(t.Context(), "held", q), r.arm(c.point, "pause")
			signed := meanwhile(func() string { return carriedOut(r, q) })
			p := sprung()
			p.awaitPause()
			r.await(id, c.want)
			if c.want == client.Unknown { // people find that nothing has happened, and have it done again
				r.govern(t.Context(), "gate.settle", `{"actions":["`+id+`"],"outcome":"failed"}`)
				q = r.journal.want(q.task, q.tool, q.key, 1)
				r.await(carriedOut(r, q), client.Succeeded)
			}
			r.checkAtRest()

			p.wake()
			signed()
			r.await(r.carryOut(p.through(), r.fresh("pay")), client.Succeeded)
			p.signal(syscall.SIGTERM) // it first finishes whatever it had begun
			<-p.ended
			r.checkAtRest()
		})
	}
}
