package governance_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func startWithAsking(t *testing.T) *firm {
	return start(t, "tools:\n", "tools:\n  delegate: { use: gate.delegate }\n  raise: { use: gate.raise_limit }\n",
		"add_payee, pay]", "add_payee, pay, delegate, raise]",
		"roles:\n", "roles:\n  helper: { tools: [pay, delegate], started_by: [weekly], ttl: 30m }\n")
}

// delegate has people sign a delegation, and returns a client with the token that the parent then fetches.
func (f *firm) delegate(parent *client.Client) (*client.Client, *client.Grant) {
	f.t.Helper()
	asked, err := parent.Call(f.t.Context(), "delegate", []byte(`{"role":"helper"}`))
	check(f.t, err)
	gatetest.Want(f.t, asked, "held")
	var result map[string]string
	check(f.t, json.Unmarshal(f.Sign("succeeded", "erin", asked.ID)[0].Result, &result))
	grant, err := parent.RenewTask(f.t.Context(), result["task"])
	check(f.t, err)
	child, err := client.WithToken(f.URL, grant.Token)
	check(f.t, err)
	return child, grant
}

func (f *firm) callAs(want string, c *client.Client, tool, arguments string) string {
	f.t.Helper()
	made, err := c.Call(f.t.Context(), tool, []byte(arguments))
	check(f.t, err)
	gatetest.Want(f.t, made, want)
	return made.ID
}

func TestDelegationOnlyNarrows(t *testing.T) {
	f := startWithAsking(t)
	parent := f.AgentOf("nightly", client.TaskRequest{Role: "payables", TTL: "10m", Bindings: map[string]string{"supplier": "Contoso"}})
	parent.Expect("denied not_permitted bindings", "delegate", `{"role":"helper","bindings":{"supplier":"Northwind Supplies"}}`)
	parent.Expect("denied invalid_argument ttl", "delegate", `{"role":"helper","ttl":"2h"}`)
	child, grant := f.delegate(parent.Client)
	if grant.Ends.After(parent.Grant.Ends) {
		t.Errorf("the child ends at %s, after its parent at %s", grant.Ends, parent.Grant.Ends)
	}
	f.Restart()
	f.callAs("held", child, "pay", gatetest.Payment(contoso, "1.00", "1"))
	f.callAs("denied not_permitted bound", child, "pay", gatetest.Payment(northwind, "1.00", "1"))
	f.callAs("denied not_permitted", child, "list_invoices", `{}`)
	f.callAs("denied not_permitted role", child, "delegate", `{"role":"payables"}`)
	for _, other := range []*client.Client{child, f.Agent("payables").Client, f.As("erin")} {
		_, err := other.RenewTask(t.Context(), grant.ID)
		gatetest.WantError(t, err, "not_permitted")
	}
	f.Verify("erin")
}

func TestRevokingATaskRevokesThoseThatItDelegated(t *testing.T) {
	f := startWithAsking(t)
	parent := f.Agent("payables")
	child, _ := f.delegate(parent.Client)
	grandchild, _ := f.delegate(child)
	held := f.callAs("held", grandchild, "pay", gatetest.Payment(contoso, "1.00", "1"))
	f.Restart()
	_, err := f.As("bob").RevokeTask(t.Context(), parent.Grant.ID)
	check(t, err)
	f.Await("cancelled", "bob", held)
	_, err = grandchild.Tools(t.Context())
	gatetest.WantError(t, err, "unauthenticated")
	f.Verify("erin")
}

func TestAnAgentOnlyProposesToRaiseALimit(t *testing.T) {
	f := startWithAsking(t)
	agent := f.AgentOf("alice", client.TaskRequest{Role: "payables"}) // a governor's agent is no governor
	agent.Expect("denied invalid_argument", "raise", `{"tool":"pay","from":"20000.00 EUR","to":"100.00 EUR"}`)
	agent.Expect("denied not_permitted", "raise", `{"tool":"gate.apply","from":"1","to":"2"}`)
	id := agent.Expect("held", "raise", `{"tool":"pay","from":"20000.00 EUR","to":"25000.00 EUR"}`).ID
	f.wantShown(id, "from 20,000.00 EUR each to 25,000.00 EUR each")
	f.Sign("held", "erin", id)
	f.pay("denied limit_exceeded", northwind, "21000.00", "1")
	f.Sign("succeeded", "bob", id)
	f.pay("held", northwind, "21000.00", "1")
	f.Verify("erin")
}

func TestDelegatedTaskStaysNarrowerWhenRolesChange(t *testing.T) {
	f := startWithAsking(t)
	child, _ := f.delegate(f.Agent("payables").Client)
	held := f.callAs("held", child, "pay", gatetest.Payment(contoso, "1.00", "1"))
	f.tighten("add_payee, pay, delegate", "add_payee, delegate")
	f.callAs("denied not_permitted", child, "pay", gatetest.Payment(contoso, "2.00", "2"))
	f.Sign("denied not_permitted", "bob", held)
	f.Verify("erin")
}

func TestSuspensionReachesDelegatedTasks(t *testing.T) {
	f := startWithAsking(t)
	parent := f.Agent("payables")
	child, _ := f.delegate(parent.Client)
	for range 20 {
		parent.Expect("denied not_permitted", "wire", `{}`)
	}
	f.callAs("denied suspended", child, "pay", gatetest.Payment(contoso, "1.00", "1"))
	f.Verify("erin")
}
