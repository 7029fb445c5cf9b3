//go:build e2e

package faults

import (
	"context"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// stops are the ways to end at once what a task or a signer can do.
var stops = map[string]struct {
	stop func(context.Context, *rig, *task)
	// use must then be turned away by every replica.
	use  func(context.Context, *rig, *task) error
	code string
}{
	"freeze": {
		func(ctx context.Context, r *rig, _ *task) { r.govern(ctx, "gate.freeze", `{}`) },
		callNote, "frozen",
	},
	"revoked task": {
		func(ctx context.Context, r *rig, by *task) {
			r.journal.acknowledged(got(r.people["erin"].RevokeTask(ctx, by.id))(r.t).ID, "revoked")
		},
		callNote, "unauthenticated",
	},
	"revoked key": {
		func(ctx context.Context, r *rig, _ *task) {
			r.govern(ctx, "gate.revoke_key", `{"key":"`+ssh.FingerprintSHA256(r.keys.Signer("alice").PublicKey())+`"}`)
		},
		func(ctx context.Context, r *rig, _ *task) error {
			_, err := r.people["alice"].Log(ctx)
			return err
		}, "unauthenticated",
	},
}

// The process dies just after it has answered the stop, with an action one signature short.
func TestStopOutlastsAKill(t *testing.T) {
	t.Parallel()
	for name, c := range stops {
		parallel(t, name, func(t *testing.T) {
			r, ctx := newRig(t, setup{}), t.Context()
			q := r.fresh("wire")
			gatetest.Check(t, c.use(ctx, r, q.task))
			id := r.expect(ctx, "held", q)
			got(r.decide(ctx, "alice", approve, id))(t)
			c.stop(ctx, r, q.task)
			r.replicas[0].kill()
			r.replicas[0].start()
			gatetest.WantError(t, c.use(ctx, r, q.task), c.code)
			_, _ = r.decide(ctx, "bob", approve, id) // whatever he hears, the effect is what counts
			r.checkAtRest()
			if r.journal.effectsOf(q) > 0 {
				t.Fatal("the action went out after the stop")
			}
		})
	}
}

// One replica has a signed payment staged when another is told to stop it.
func TestStopThroughOneReplicaStopsAll(t *testing.T) {
	needPostgres(t)
	t.Parallel()
	for name, c := range stops {
		t.Run(name, func(t *testing.T) {
			r, next := replicaRig(t, rigged)
			q := r.fresh("pay")
			for range r.replicas { // so that each has the task and the key in its cache
				gatetest.Check(t, c.use(next(), r, q.task))
			}
			id, sprung := r.expect(next(), "held", q), r.arm("staged", "pause")
			details := got(r.people["alice"].Details(next(), []string{id}))(t)
			r.journal.approving("alice", []string{id})
			// The first to start leads. Were another paused, the leader's sweep could send the payment before the stop.
			signed := meanwhile(func() error {
				_, err := r.people["alice"].Sign(r.replicas[0].through(), details)
				return err
			})
			p := sprung()
			p.awaitPause()
			c.stop(t.Context(), r, q.task)
			p.wake()
			_ = signed() // whatever the signer hears, the action's state is what counts
			for range r.replicas {
				gatetest.WantError(t, c.use(next(), r, q.task), c.code)
			}
			r.await(id, client.Denied, client.Cancelled)
			r.checkAtRest()
		})
	}
}

// callNote gives a denial as an error.
func callNote(ctx context.Context, r *rig, by *task) error {
	a, err := r.try(ctx, r.journal.want(by, "note", "", 1))
	if err == nil && a.State == client.Denied {
		err = &client.Error{Reason: *a.Reason}
	}
	return err
}
