package gate_test

import (
	"testing"
	"time"
)

func TestClockThatStepsBackRevivesNothing(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "1.00", "A1")
	brief := g.Statement("alice", id)
	brief.Expires = g.Now().Add(time.Hour).Unix()
	signed := g.Signature("alice", brief, id)

	g.Advance(2 * time.Hour)
	g.Agent("reader") // the log has now seen this time
	g.Advance(-2 * time.Hour)
	for range 2 {
		wantError(t, search(t, g, agent.Grant.Token), "unauthenticated expired")
		_, err := g.As("nightly").RenewTask(t.Context(), agent.Grant.ID)
		wantError(t, err, "wrong_state")
		_, err = g.As("alice").Submit(t.Context(), signed)
		wantError(t, err, "bad_signature expired")
		g.Restart()
	}
	paidOnly(t, g)
}

// Refusing a token writes nothing, so the log cannot vouch for the time at which it was refused.
func TestRefusedTokenStaysRefused(t *testing.T) {
	g, agent := payables(t)
	g.Advance(20 * time.Minute)
	wantError(t, search(t, g, agent.Grant.Token), "unauthenticated expired")
	g.Advance(-20 * time.Minute)
	wantError(t, search(t, g, agent.Grant.Token), "unauthenticated expired")
}

func TestClockThatStepsBackRefillsNoLimit(t *testing.T) {
	t.Parallel()
	d := startDesk(t, "limits: [{ count: 1, per: 10m }]")
	d.agent.Expect("succeeded", "note", `{"ticket":"a"}`)
	d.Advance(-time.Hour)
	d.Restart()
	d.agent.Expect("denied limit_exceeded", "note", `{"ticket":"a"}`)
	d.Advance(time.Hour)
	d.agent.Expect("denied limit_exceeded", "note", `{"ticket":"a"}`)
	d.sentOnly(t, 1)
}
