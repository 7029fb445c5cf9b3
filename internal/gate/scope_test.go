package gate_test

import (
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func bound(name, value string) client.TaskRequest {
	return client.TaskRequest{Role: "payables", Bindings: map[string]string{name: value}}
}

func TestBindingsNarrowATask(t *testing.T) {
	g, _ := payables(t)
	for _, c := range []struct{ name, value, invoice string }{
		{"supplier", "northwind supplies", "A1"},
		{"iban", "de89 3704 0044 0532 0130 00", "A2"},
		{"invoice", "a-3", "A3"},
	} {
		agent := g.AgentOf("nightly", bound(c.name, c.value))
		g.Restart()
		agent.Expect("denied not_permitted "+c.name+": this task is bound", "pay", payment(contoso, "1.00", "B1"))
		hold(agent, northwind, "1.00", c.invoice)
	}
	// Leaving a bound argument out is no way round it.
	g.AgentOf("nightly", bound("iban", northwind)).Expect("denied not_permitted", "find_payee", `{}`)
	_, err := g.As("nightly").StartTask(t.Context(), bound("suplier", "Contoso"))
	wantError(t, err, "invalid_argument would narrow nothing")
	paidOnly(t, g)
}

func TestActionsAndKeysAreSharedOnlyWithinAScope(t *testing.T) {
	g, _ := payables(t, "tools: [list_invoices], started_by", "tools: [find_payee], started_by")
	find := func(agent *gatetest.Agent) string {
		made, err := agent.CallOnce(t.Context(), "find_payee", []byte(`{}`), "key-1")
		check(t, err)
		gatetest.Want(t, made, "succeeded")
		return made.ID
	}
	id := find(g.AgentOf("nightly", bound("case", "7")))
	for name, c := range map[string]struct {
		agent  *gatetest.Agent
		shares bool
	}{
		"the same scope":   {g.AgentOf("nightly", bound("case", "7")), true},
		"another starter":  {g.AgentOf("weekly", bound("case", "7")), false},
		"another role":     {g.AgentOf("nightly", client.TaskRequest{Role: "reader", Bindings: bound("case", "7").Bindings}), false},
		"another binding":  {g.AgentOf("nightly", bound("case", "8")), false},
		"the same letters": {g.AgentOf("nightly", bound("cas", "e7")), false},
		"no binding":       {g.Agent("payables"), false},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := c.agent.Action(t.Context(), id, 0); c.shares {
				check(t, err)
			} else {
				wantError(t, err, "not_found")
			}
			if same := find(c.agent) == id; same != c.shares {
				t.Fatalf("the key gave the same action: %t; want %t", same, c.shares)
			}
		})
	}
	_, err := g.As("nightly").Action(t.Context(), id, 0)
	check(t, err)
	_, err = g.As("weekly").Action(t.Context(), id, 0)
	wantError(t, err, "not_found")
	paidOnly(t, g)
}

func TestIdempotencyKeyHasOneAnswer(t *testing.T) {
	t.Parallel()
	d := startDesk(t, "")
	call := func(want, arguments string) *client.Action {
		made, err := d.agent.CallOnce(t.Context(), "note", []byte(arguments), "key-1")
		check(t, err)
		gatetest.Want(t, made, want)
		return made
	}
	first := call("succeeded", `{"ticket":"a"}`)
	call("denied idempotency_conflict", `{"ticket":"b"}`)
	d.Restart()
	if again := call("succeeded", `{ "ticket": "a" }`); again.ID != first.ID || string(again.Result) != string(first.Result) {
		t.Fatalf("the key gave %+v, and then %+v", first, again)
	}
	d.sentOnly(t, 1)
}

func TestOnlyPeopleReview(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "1.00", "A1")
	for _, c := range []*client.Client{agent.Client, g.As("nightly")} {
		_, listing := c.Actions(t.Context(), client.Filter{})
		_, detail := c.Detail(t.Context(), id)
		_, list := c.List(t.Context(), "payees")
		_, export := c.Export(t.Context(), t.TempDir())
		for _, err := range []error{listing, detail, list, export} {
			wantError(t, err, "not_permitted")
		}
	}
	_, err := agent.Action(t.Context(), propose(t, g, "succeeded", "dave", "gate.freeze", `{}`), 0)
	wantError(t, err, "not_found")
	paidOnly(t, g)
}
