package gate_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// search returns nil if the gate serves a call with this token.
func search(t *testing.T, g *gatetest.Gate, token string) error {
	t.Helper()
	c, err := client.WithToken(g.URL, token)
	check(t, err)
	made, err := c.Call(t.Context(), "find_payee", []byte(`{}`))
	if err == nil && made.State != client.Succeeded {
		return &client.Error{Reason: *made.Reason}
	}
	return err
}

func TestWhoMayStartATask(t *testing.T) {
	g, agent := payables(t)
	for want, attempt := range map[string]struct {
		by      *client.Client
		request client.TaskRequest
	}{
		"not_permitted an agent's token":   {agent.Client, payablesTask},
		"not_permitted does not list dave": {g.As("dave"), payablesTask},
		"not_permitted no role":            {g.As("nightly"), client.TaskRequest{Role: "root"}},
		"invalid_argument ttl":             {g.As("nightly"), client.TaskRequest{Role: "payables", TTL: "61m"}},
		"unauthenticated not enrolled":     {g.As("mallory"), payablesTask},
	} {
		_, err := attempt.by.StartTask(t.Context(), attempt.request)
		wantError(t, err, want)
	}
	paidOnly(t, g)
}

func TestTokenLastsMinutesAndOnlyTheStarterRenews(t *testing.T) {
	g, agent := payables(t)
	task := agent.Grant.ID
	for want, by := range map[string]*client.Client{
		"not_permitted an agent's token": agent.Client,
		"not_permitted only nightly":     g.As("alice"),
		"not_found":                      g.As("weekly"),
	} {
		_, err := by.RenewTask(t.Context(), task)
		wantError(t, err, want)
	}
	g.Advance(10 * time.Minute)
	check(t, search(t, g, agent.Grant.Token))
	g.Advance(5 * time.Minute)
	wantError(t, search(t, g, agent.Grant.Token), "unauthenticated expired")

	// A fresh token does not outlive its task.
	g.Advance(35 * time.Minute)
	renewed, err := g.As("nightly").RenewTask(t.Context(), task)
	check(t, err)
	check(t, search(t, g, renewed.Token))
	g.Advance(10 * time.Minute)
	wantError(t, search(t, g, renewed.Token), "unauthenticated")
	_, err = g.As("nightly").RenewTask(t.Context(), task)
	wantError(t, err, "wrong_state")
	paidOnly(t, g)
}

func TestAnotherGatesTokenIsRefusedAndCostsNoEntry(t *testing.T) {
	g, _ := payables(t)
	foreign, before := gatetest.StartPayables(t).Agent("payables"), g.Verify("alice")
	wantError(t, search(t, g, foreign.Grant.Token), "unauthenticated not a token of this gate")
	if after := g.Verify("alice"); after.Entries != before.Entries {
		t.Fatalf("a stranger wrote %d entries", after.Entries-before.Entries)
	}
}

func TestRevocationIsImmediate(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "1.00", "A1")
	_, err := agent.Action(t.Context(), id, 0) // so that whatever can be cached is
	check(t, err)
	_, err = g.As("weekly").RevokeTask(t.Context(), agent.Grant.ID)
	wantError(t, err, "not_found")
	_, err = g.As("dave").RevokeTask(t.Context(), agent.Grant.ID)
	check(t, err)
	for range 2 {
		wantError(t, search(t, g, agent.Grant.Token), "unauthenticated revoked")
		_, err = agent.Action(t.Context(), id, 0)
		wantError(t, err, "unauthenticated revoked")
		_, err = g.As("nightly").RenewTask(t.Context(), agent.Grant.ID)
		wantError(t, err, "wrong_state")
		g.Restart()
	}
	paidOnly(t, g)
}
