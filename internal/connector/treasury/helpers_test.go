package treasury_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const apiKey = "live-hunter2hunter2hunter2"

// edits put the connector api, and its tool send, beside the bank file's connector on the same account.
func edits(url, keyFile string) []string {
	return []string{
		"connectors:\n", fmt.Sprintf(`connectors:
  api:
    type: treasury
    url: %q
    organization: %s
    api_key: { file: %q }
    account: { id: %s, iban: %s }
    on_list: { iban: payees }
    limits: [{ total: 900000.00 EUR, per: 24h }]
`, url, treasurytest.Organization, keyFile, treasurytest.AccountID, treasurytest.AccountIBAN),
		"tools:\n", "tools:\n  send: { use: api.transfer, signers: finance }\n",
		"add_payee, pay]", "add_payee, pay, send]",
	}
}

type fixture struct {
	*gatetest.Gate
	bank    *treasurytest.Server
	keyFile string
	t       *testing.T
}

// start takes edits of the connector's settings.
func start(t *testing.T, changes ...string) *fixture {
	t.Helper()
	f := &fixture{bank: treasurytest.Start(t, apiKey), keyFile: filepath.Join(t.TempDir(), "key"), t: t}
	f.useKey(apiKey)
	all := edits(f.bank.URL, f.keyFile)
	all[1] = gatetest.Edit(t, all[1], changes...)
	f.Gate = gatetest.StartPayables(t, all...)
	f.bank.Set(func(b *treasurytest.Behaviour) { b.Now = f.Now })
	return f
}

func (f *fixture) useKey(key string) {
	gatetest.Check(f.t, os.WriteFile(f.keyFile, []byte(key+"\n"), 0o600))
	f.bank.Set(func(b *treasurytest.Behaviour) { b.APIKey = key })
}

func (f *fixture) propose(want, invoice string) string {
	f.t.Helper()
	return f.Agent("payables").Expect(want, "send", gatetest.Payment(gatetest.Northwind, "2350.00", invoice)).ID
}

// pay has an invoice proposed and signed, and ends the test unless the action comes to be as wanted.
func (f *fixture) pay(want, invoice string) *client.Action {
	f.t.Helper()
	return f.sign(want, f.propose("held", invoice))
}

func (f *fixture) sign(want, id string) *client.Action {
	f.t.Helper()
	_, err := f.TrySign("alice", id)
	gatetest.Check(f.t, err)
	return f.Await(want, "alice", id)
}

// eventually lets time pass at the gate until an action is as wanted.
func (f *fixture) eventually(want, id string) *client.Action {
	f.t.Helper()
	state, _, _ := strings.Cut(want, " ")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		f.Advance(3 * time.Minute)
		a, err := f.As("alice").Action(f.t.Context(), id, 0)
		gatetest.Check(f.t, err)
		if a.State == state || time.Now().After(deadline) {
			gatetest.Want(f.t, a, want)
			return a
		}
	}
}

// release has people sign that a payment failed, which frees its invoice.
func (f *fixture) release(id string) {
	f.t.Helper()
	f.Govern("alice", "gate.settle", fmt.Sprintf(`{"actions":[%q],"outcome":"failed"}`, id))
}

// want checks how many orders there are, and how many requests for one came since it was last called.
func (f *fixture) want(orders, posts int) {
	f.t.Helper()
	requests := f.bank.Requests()
	if got := len(f.bank.Orders()); got != orders || strings.Count(fmt.Sprint(requests), "POST") != posts {
		f.t.Fatalf("there are %d orders after %q; want %d after %d POSTs", got, requests, orders, posts)
	}
}
