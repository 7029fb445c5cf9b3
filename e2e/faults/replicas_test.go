//go:build e2e

package faults

import (
	"context"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// replicaRig returns three replicas, and a function that gives the context of each in turn.
func replicaRig(t *testing.T, p program) (r *rig, next func() context.Context) {
	needPostgres(t)
	t.Parallel()
	r, turn := newRig(t, setup{program: p, replicated: true}), 0
	return r, func() context.Context {
		turn++
		return r.replicas[turn%len(r.replicas)].through()
	}
}

func TestAnyReplicaServesAndLimitsHoldAcrossThem(t *testing.T) {
	r, next := replicaRig(t, release)
	lapsed := r.expect(next(), "held", r.fresh("lapse"))
	by := r.startTask(next(), "")
	for range terms["wire"].cap {
		q := r.journal.want(by, "wire", "", 1)
		id := r.expect(next(), "held", q)
		r.expect(next(), "held", q)
		r.expect(next(), "denied duplicate", r.journal.want(by, "wire", q.key, 1))
		sign := func(want, person string) {
			gatetest.Want(t, &got(r.decide(next(), person, approve, id))(t)[0], want)
		}
		sign("held", "alice")
		_, err := r.decide(next(), "alice", approve, id)
		gatetest.WantError(t, err, "duplicate")
		waiter := next()
		waited := meanwhile(func() func(*testing.T) *client.Action { return got(by.Action(waiter, id, patience)) })
		sign("succeeded", "bob")
		gatetest.Want(t, waited()(t), "succeeded")
	}
	for range r.replicas {
		r.expect(next(), "denied limit_exceeded", r.journal.want(by, "wire", "", 1))
	}
	gatetest.Eventually(t, "the expiry was announced", func() bool { return r.upstream.noticesOf(lapsed) > 0 })
	r.await(carriedOut(r, r.fresh("pay")), client.Succeeded)
	r.checkAtRest()
	if n := r.upstream.noticesOf(lapsed); n != 1 {
		t.Errorf("the expiry was announced %d times", n)
	}
}

// Each replica dies in turn and stays down, so the one that does the background work is among them.
func TestBackgroundWorkMovesWhenAReplicaDies(t *testing.T) {
	r, _ := replicaRig(t, rigged)
	ctx := t.Context()
	for _, p := range r.replicas {
		// It dies with a signed payment in hand.
		pay := r.expect(ctx, "held", r.fresh("pay"))
		details, sprung := got(r.people["alice"].Details(ctx, []string{pay}))(t), r.arm("after approved", "kill")
		r.journal.approving("alice", []string{pay})
		if _, err := r.people["alice"].Sign(p.through(), details); err == nil || sprung() != p {
			t.Fatal("the replica outlived its signature")
		}
		p.awaitDeath()
		size := got(r.people["erin"].Log(ctx))(t).Size

		lapsed := r.expect(ctx, "held", r.fresh("lapse"))
		r.upstream.once(actsAndAnswers(202))
		polled := carriedOut(r, r.fresh("refund"))
		r.await(pay, client.Succeeded) // dispatched, and the bank's report read
		r.await(polled, client.Succeeded)
		r.await(lapsed, client.Expired)
		gatetest.Eventually(t, "the expiry was announced", func() bool { return r.upstream.noticesOf(lapsed) > 0 })
		gatetest.Eventually(t, "a later checkpoint was anchored", func() bool { return r.checker.readAnchor() > size })
		r.checkAtRest()
		p.start()
	}
}
