package gate_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

// at returns the same task, calling another replica.
func at(t *testing.T, replica *gatetest.Gate, agent *gatetest.Agent) *gatetest.Agent {
	t.Helper()
	moved, err := *agent, error(nil)
	moved.Client, err = client.WithToken(replica.URL, agent.Grant.Token)
	check(t, err)
	return &moved
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

func TestReplicasShareKeysListsAndLimits(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	other := at(t, r, agent)
	other.Expect("denied not_on_list", "pay", payment(stranger, "1.00", "S1"))
	g.Govern("erin", "gate.list_add.payees", `{"iban":"`+stranger+`","name":"Stranger"}`)
	id := hold(other, stranger, "1.00", "S1")
	agent.Expect("denied duplicate", "pay", payment(stranger, "2.00", "S1"))
	_, err := other.Withdraw(t.Context(), id)
	check(t, err)
	g.Sign("submitted", "alice", hold(agent, stranger, "2.00", "S1"))
	other.Expect("denied duplicate", "pay", payment(stranger, "3.00", "S1"))

	var held atomic.Int64
	var calls sync.WaitGroup
	for i := range 80 {
		calls.Go(func() {
			a, err := []*gatetest.Agent{agent, other}[i%2].Call(t.Context(), "pay", []byte(payment(northwind, "1000.00", fmt.Sprint("N", i))))
			if err != nil {
				t.Error(err)
			} else if a.State == "held" {
				held.Add(1)
			}
		})
	}
	if calls.Wait(); held.Load() != 40 {
		t.Errorf("%d payments of 1,000 are held under a cap of 40,000", held.Load())
	}
	paidOnly(t, r, stranger+" 2.00")
}

func TestRevocationAndFreezeReachEveryReplicaAtOnce(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	other := at(t, r, agent)
	_, err := other.Tools(t.Context())
	check(t, err)
	_, err = g.As("nightly").RevokeTask(t.Context(), agent.Grant.ID)
	check(t, err)
	_, err = other.Tools(t.Context())
	wantError(t, err, "unauthenticated")

	other = r.Agent("payables")
	id := hold(other, northwind, "1.00", "A1")
	propose(t, g, "succeeded", "dave", "gate.freeze", `{}`)
	other.Expect("denied frozen", "list_invoices", `{}`)
	if signed, err := r.TrySign("alice", id); err == nil && signed[0].State == "submitted" {
		t.Error("a frozen gate has paid")
	}
	paidOnly(t, g)
}

func TestWaitingOnOneReplicaHearsOfAnother(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	id := hold(agent, northwind, "1.00", "A1")
	var signing sync.WaitGroup
	signing.Go(func() {
		time.Sleep(300 * time.Millisecond)
		if _, err := r.TrySign("alice", id); err != nil {
			t.Error(err)
		}
	})
	a, err := agent.Action(t.Context(), id, time.Minute)
	check(t, err)
	gatetest.Want(t, a, "submitted")
	signing.Wait()
	paidOnly(t, g, northwind+" 1.00")
}

func TestBrowserCanMoveBetweenReplicas(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	passkey := g.Enrol("alice", gatetest.NewPasskey(g.Origin), "erin", "alice")
	challenge := g.Core().Challenge()
	assertion := passkey.Assert([]byte(challenge))
	token, err := r.Core().SignInWithPasskey(challenge, assertion)
	check(t, err)
	if _, err := g.Core().SignInWithPasskey(challenge, assertion); err == nil || !strings.Contains(err.Error(), "has been used") {
		t.Errorf("a sign-in that is replayed at another replica gets %v", err)
	}
	session, err := g.Core().Session(t.Context(), token.Value)
	check(t, err)
	_, err = r.Decide(passkey, signature.Approve, hold(agent, northwind, "1.00", "A1"))
	check(t, errors.Join(err, g.Core().SignOut(session)))
	if _, err := r.Core().Session(t.Context(), token.Value); err == nil {
		t.Error("a session that has ended at one replica goes on at another")
	}
	paidOnly(t, g, northwind+" 1.00")
}

func TestOneReplicaLeadsAndAnotherTakesOver(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	if r.Core().Vitals().Leader {
		t.Error("both replicas lead")
	}
	id := hold(agent, northwind, "1.00", "A1")
	g.Stop()
	g.Advance(8 * 24 * time.Hour)
	eventually(t, "the other replica expired the payment", func() bool { return r.Core().Vitals().Reached["expired"] == 1 })
	r.Await("expired", "alice", id)
}

func TestReplicaFinishesWhatADeadOneBegan(t *testing.T) {
	for name, fault := range map[string]gatetest.Fault{"approved": gatetest.AfterApproval, "staged": gatetest.AfterStaging, "recorded": gatetest.AfterDispatch, "released": gatetest.AfterRelease} {
		t.Run(name, func(t *testing.T) {
			g, agent := payables(t)
			r := g.Replica()
			id := hold(agent, northwind, "1.00", "A1")
			g.CrashWhileSigning(fault, "alice", id)
			r.Await("submitted", "alice", id)
			paidOnly(t, r, northwind+" 1.00")
		})
	}
}

func TestWhatWouldStrandOtherReplicasIsRefused(t *testing.T) {
	g, _ := payables(t)
	r := g.Replica()
	_, err := r.As("alice").RotateKeys(t.Context())
	wantError(t, err, "wrong_state stop the others")
	r.Stop()
	if _, err := app.Backup(t.Context(), r.Options, g.Path("final"), true); err == nil || !strings.Contains(err.Error(), "stop every replica") {
		t.Errorf("a final backup beside a running replica gets %v", err)
	}
	g.Agent("payables")
}
