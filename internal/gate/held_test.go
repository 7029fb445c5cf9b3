package gate_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestOneSignatureMakesOneFile(t *testing.T) {
	g, agent := payables(t)
	ids := []string{hold(agent, northwind, "2350.00", "A1"), hold(agent, contoso, "0.01", "B1"), hold(agent, northwind, "1120.5", "A2")}
	hold(agent, contoso, "7.00", "B2")
	g.Restart()
	g.WantPaid()
	g.Sign("submitted", "alice", ids...)
	paidOnly(t, g, northwind+" 2350.00, "+contoso+" 0.01, "+northwind+" 1120.50")
}

func TestWithdrawnLineDoesNotSpoilTheRun(t *testing.T) {
	g, agent := payables(t)
	ids := []string{hold(agent, northwind, "1.00", "A1"), hold(agent, northwind, "2.00", "A2"), hold(agent, contoso, "4.00", "B1")}
	signed := g.Signature("alice", g.Statement("alice", ids...), ids...)
	_, err := agent.Withdraw(t.Context(), ids[1])
	check(t, err)
	actions, err := g.As("alice").Submit(t.Context(), signed)
	check(t, err)
	for i, want := range []string{"submitted", "cancelled withdrawn", "submitted"} {
		gatetest.Want(t, &actions[i], want)
	}
	paidOnly(t, g, northwind+" 1.00, "+contoso+" 4.00")
}

func TestRefusalReachesTheAgent(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, large, "A1")
	g.Sign("held", "alice", id)
	_, err := refuse(t, g, "dave", "", id)
	wantError(t, err, "not_permitted not a signer")

	var heard *client.Action
	waited := make(chan error)
	go func() {
		var err error
		heard, err = agent.Action(t.Context(), id, time.Minute)
		waited <- err
	}()
	_, err = refuse(t, g, "bob", "the goods never came", id)
	check(t, err)
	check(t, <-waited)
	gatetest.Want(t, heard, "refused refused bob refused: the goods never came")

	_, err = g.TrySign("bob", id)
	wantError(t, err, "wrong_state")
	if hold(agent, northwind, large, "A1") == id {
		t.Fatal("a refused action was held again")
	}
	paidOnly(t, g)
}

func TestHeldActionExpires(t *testing.T) {
	g, agent := payables(t, "signers: finance", "signers: finance\n    sign_within: 2h")
	late, forgotten := hold(agent, northwind, "1.00", "A1"), hold(agent, northwind, "2.00", "A2")
	lasting := g.Statement("alice", late)
	lasting.Expires += 86400
	g.Advance(2 * time.Hour)

	// Whether the sweep or the signature finds it overdue, it ends the same way.
	if _, err := g.As("alice").Submit(t.Context(), g.Signature("alice", lasting, late)); err != nil {
		wantError(t, err, "wrong_state expired")
	}
	g.Await("expired expired", "alice", late)
	g.Await("expired expired", "alice", forgotten)
	hold(g.Agent("payables"), northwind, "2.00", "A2")
	paidOnly(t, g)
}

func TestWithdrawal(t *testing.T) {
	g, agent := payables(t)
	id, paid := hold(agent, northwind, "1.00", "A1"), hold(agent, northwind, "2.00", "A2")
	g.Sign("submitted", "alice", paid)
	_, err := agent.Withdraw(t.Context(), paid)
	wantError(t, err, "wrong_state")
	_, err = g.As("dave").Withdraw(t.Context(), id)
	wantError(t, err, "not_permitted not yours")
	_, err = g.AgentOf("weekly", payablesTask).Withdraw(t.Context(), id)
	wantError(t, err, "not_found")

	withdrawn, err := agent.Withdraw(t.Context(), id)
	check(t, err)
	gatetest.Want(t, withdrawn, "cancelled withdrawn")
	_, err = g.TrySign("alice", id)
	wantError(t, err, "wrong_state")
	hold(agent, northwind, "1.00", "A1")
	paidOnly(t, g, northwind+" 2.00")
}

func TestRevokedTaskCancelsAndEndedTaskDoesNot(t *testing.T) {
	g, ending := payables(t)
	revoked := g.Agent("payables")
	stays, goes := hold(ending, northwind, "1.00", "A1"), hold(revoked, northwind, "2.00", "A2")
	g.Restart()
	_, err := g.As("nightly").RevokeTask(t.Context(), revoked.Grant.ID)
	check(t, err)
	g.Advance(3 * time.Hour)

	g.Await("cancelled task_revoked", "alice", goes)
	_, err = g.TrySign("alice", goes)
	wantError(t, err, "wrong_state")
	g.Sign("submitted", "alice", stays)
	paidOnly(t, g, northwind+" 1.00")
}

func TestRepeatOfWaitingCallIsTheSameAction(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "100.00", "A1")
	g.Restart()
	for _, again := range []string{
		payment(northwind, "100.00", "A1"),
		payment("de89 3704 0044 0532 0130 00", "100", "A1"),
		`{"agent_note":"please","invoice":"A1","currency":"EUR","amount":"100.00","iban":"` + northwind + `"}`,
	} {
		if got := g.Agent("payables").Expect("held", "pay", again).ID; got != id {
			t.Fatalf("%s made a second action", again)
		}
	}
	agent.Expect("denied duplicate held", "pay", payment(northwind, "100.01", "A1"))
	g.AgentOf("weekly", payablesTask).Expect("denied duplicate", "pay", payment(northwind, "100.00", "A1"))

	g.Sign("submitted", "alice", id)
	agent.Expect("denied duplicate submitted", "pay", payment(northwind, "100.00", "A1"))
	paidOnly(t, g, northwind+" 100.00")
}
