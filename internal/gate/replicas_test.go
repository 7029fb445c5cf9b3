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

var eventually = gatetest.Eventually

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
	token, err := r.Core().SignInWithPasskey(challenge, assertion, nil)
	check(t, err)
	if _, err := g.Core().SignInWithPasskey(challenge, assertion, nil); err == nil || !strings.Contains(err.Error(), "has been used") {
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

func TestReplicaThatRefusesADatabaseVouchesForNoOther(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	r.Stop()
	id, db := hold(agent, northwind, "1.00", "A1"), g.DB()
	var keep, putBack string
	for _, table := range strings.Fields("entries actions tasks claims meters marks filed task_actions unfiled_readings seal changes") {
		keep += fmt.Sprintf("CREATE TABLE old_%s AS SELECT * FROM %[1]s;", table)
		putBack += fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM old_%[1]s;", table)
	}
	_, err := db.Exec(keep)
	check(t, err)
	g.Sign("submitted", "alice", id)
	_, err = db.Exec(putBack)
	check(t, err)
	eventually(t, "the replica noticed the rollback", func() bool { return g.Core().Ready(t.Context()) != nil })
	time.Sleep(200 * time.Millisecond) // for its old session to end
	for range 10 {
		r.Options.Anchor = t.TempDir()
		if opened, err := app.Open(t.Context(), r.Options); err == nil {
			t.Fatal("a new replica serves the log that was rolled back", opened.Close())
		}
	}
}

func TestReplicaWhoseClockHasLeaptGivesUpTheLead(t *testing.T) {
	g, _ := payables(t)
	var leap atomic.Int64
	g.Options.Now, g.Options.Wall = nil, func() time.Time { return time.Now().Round(0).Add(time.Duration(leap.Load())) }
	g.Restart()
	g.Options.Wall = time.Now
	r := g.Replica()
	leap.Store(int64(time.Hour))
	eventually(t, "the other replica led", func() bool { return r.Core().Vitals().Leader })
	if err := g.Core().Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "leapt") {
		t.Errorf("the replica with the wrong clock says %v", err)
	}
	r.Sign("submitted", "alice", hold(r.Agent("payables"), northwind, "1.00", "A1"))
	leap.Store(0)
	check(t, g.Core().Ready(t.Context()))
}

// Replicas of two formats would each keep the meters in their own way, and together pass a cap.
func TestFormatDoesNotChangeUnderAServingReplica(t *testing.T) {
	g, agent := payables(t)
	r := g.Replica()
	r.Stop()
	_, err := g.DB().Exec(`DELETE FROM migrations WHERE version_id = (SELECT max(version_id) FROM migrations)`)
	check(t, err)
	if opened, err := app.Open(t.Context(), r.Options); err == nil {
		t.Fatal("a new release starts beside an old one", opened.Close())
	} else if !strings.Contains(err.Error(), "stop every replica first") {
		t.Fatal(err)
	}
	hold(agent, northwind, "1.00", "A1")
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	g, agent := payables(t)
	all := []*gatetest.Gate{g, g.Replica(), g.Replica()}
	hold(agent, northwind, "1.00", "A1")
	for _, r := range all {
		r.Stop()
	}
	db := g.DB()
	_, err := db.Exec(`DROP TABLE changes, notes, filed, task_actions, unfiled_readings; CREATE INDEX actions_by_task ON actions (task, idx);
		ALTER TABLE actions DROP holder; ALTER TABLE tasks DROP held; ALTER TABLE meters DROP earlier;
		ALTER TABLE governance RENAME document TO body; DELETE FROM migrations WHERE version_id > 1`)
	check(t, err)
	var starts sync.WaitGroup
	for _, r := range all {
		starts.Go(func() {
			opened, err := app.Open(t.Context(), r.Options)
			if err == nil {
				err = opened.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	var held int
	if check(t, db.QueryRow(`SELECT sum(held) FROM tasks`).Scan(&held)); held != 1 {
		t.Errorf("the tasks count %d held actions; want 1", held)
	}
	g.Restart()
	g.Verify("alice")
}
