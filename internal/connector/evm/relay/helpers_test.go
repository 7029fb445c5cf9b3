//go:build e2e

package relay_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/evm/evmtest"
	"github.com/countersign-gate/countersign/internal/connector/evm/relay"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// These tests mostly wait for gate and rail to ask again, so more of them fit than there are processors.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

// alice, bob and carol have passkeys, dave has only an SSH key, and erin governs.
const configuration = `
name: test.example/gate
url: {{url}}
people:
  alice: { groups: [finance], ssh_keys: [{{sk alice}}] }
  bob:   { groups: [finance] }
  carol: { groups: [finance] }
  dave:  { groups: [finance], ssh_keys: [{{sk dave}}] }
  erin:  { groups: [admins], ssh_keys: [{{sk erin}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
lists:
  wallets: { key: wallet, cooling_off: 0s }
connectors:
  # more connectors
tools:
  find: { use: gate.list_find, with: { list: wallets } }
  # more tools
roles:
  payouts: { tools: [find], started_by: [nightly], ttl: 24h }
`

const vaultConnector = `payouts:
    type: evm
    rail: %s
    chain: { id: 31337, rpc: { file: rpc.url }, key: { file: rail.key } }
    # vault
    tokens: { TRIAL: { address: %s, decimals: 18 } }
    on_list: { wallet: wallets }
    limits: [{ each: 5000 TRIAL }, { total: 8000 TRIAL, per: 24h }]
  # more connectors`

// A rig is a chain, a gate and a rail, and a vault that needs two people and has Northwind as its payee.
type rig struct {
	*evmtest.Chain
	t                     *testing.T
	gate                  *gatetest.Gate
	rail                  *gatetest.Rail
	passkeys              map[string]*gatetest.Passkey
	yaml                  string
	relayer, token, vault wallet.Address
}

// newRig gives the vault 100,000 of the example's token. A block is final once two others follow it.
func newRig(t *testing.T) *rig {
	t.Helper()
	r := planRig(t)
	r.deploy(r.TrialToken())
	r.Send(r.token, "mint", "address uint256", r.vault, evmtest.Units(100_000))
	return r
}

func planRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, Chain: evmtest.Start(t, "1"), rail: gatetest.NewRail(t), passkeys: map[string]*gatetest.Passkey{}}
	r.gate = gatetest.Start(t, configuration)
	r.yaml = r.gate.Keys.Fill(strings.ReplaceAll(configuration, "{{url}}", r.gate.Origin))
	gatetest.Check(t, os.WriteFile(r.gate.Path("rpc.url"), []byte(r.URL), 0o600))
	r.relayer = r.newKey("rail.key")
	for _, person := range []string{"alice", "bob", "carol"} {
		r.passkeys[person] = r.gate.Enrol(person, gatetest.NewPasskey(r.gate.Origin), "erin")
	}
	r.gate.Govern("erin", "gate.list_add.wallets", `{"wallet":"`+evmtest.Northwind.String()+`","name":"Northwind"}`)
	r.rail.Found(r.gate)
	r.restartRail()
	return r
}

func (r *rig) newKey(file string) wallet.Address {
	r.t.Helper()
	gatetest.Check(r.t, os.RemoveAll(r.gate.Path(file)))
	address, err := relay.NewKey(r.gate.Path(file))
	gatetest.Check(r.t, err)
	r.Fund(address)
	return address
}

func (r *rig) restartRail() {
	r.rail.Stop()
	r.rail.Options.Relay = relay.New(r.rail.Options.Data)
	r.rail.Restart()
}

func (r *rig) deploy(token wallet.Address) {
	r.t.Helper()
	r.token = token
	r.apply("# more connectors", fmt.Sprintf(vaultConnector, r.rail.URL, token), "[find", "[find, pay",
		"# more tools", "pay: { use: payouts.transfer, signers: finance, quorum: 2 }\n  # more tools")
	view := r.gate.Core().View()
	draft, err := relay.New(r.t.TempDir()).Draft(r.t.Context(), view.Config.Connectors["payouts"].(*evm.Vault), view.Terms("payouts"))
	gatetest.Check(r.t, err)
	gatetest.Check(r.t, draft.Send(r.t.Context()))
	r.vault = draft.Address
	r.apply("# vault", "vault: "+r.vault.String())
	r.settles("succeeded", r.signed(r.govern("held", op.VaultUpdate)))
}

// apply edits the configuration, and has as many sign as that takes.
func (r *rig) apply(edits ...string) {
	r.t.Helper()
	r.yaml = gatetest.Edit(r.t, r.yaml, edits...)
	gatetest.Check(r.t, os.WriteFile(r.gate.Path("gate.yaml"), []byte(r.yaml), 0o600))
	next, err := app.ReadConfig(r.gate.Path("gate.yaml"))
	gatetest.Check(r.t, err)
	args, err := op.Encode(builtin.ApplyArgs{Config: string(next.Stored)})
	gatetest.Check(r.t, err)
	made, err := r.gate.As("erin").Call(r.t.Context(), "gate.apply", args)
	gatetest.Check(r.t, err)
	for _, person := range []string{"erin", "dave"} {
		if made.State == client.Held {
			signed, err := r.gate.TrySign(person, made.ID)
			gatetest.Check(r.t, err)
			made = &signed[0]
		}
	}
	gatetest.Want(r.t, made, "succeeded")
}

// notices adds a channel that asks for no event, and returns a way to ask whether it has been told some words.
func (r *rig) notices() (told func(words string) bool) {
	r.t.Helper()
	var bodies sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a part of one tells less
		bodies.Store(string(body), true)
	}))
	r.t.Cleanup(hook.Close)
	gatetest.Check(r.t, os.WriteFile(r.gate.Path("hook.secret"), []byte("whsec_"+strings.Repeat("A", 44)), 0o600))
	r.apply("roles:", fmt.Sprintf("notify:\n  hook: { type: webhook, endpoint: %q, secret: { file: hook.secret }, on: [] }\nroles:", hook.URL))
	return func(words string) bool {
		for body := range bodies.Range {
			if strings.Contains(body.(string), words) {
				return true
			}
		}
		return false
	}
}

func (r *rig) govern(want, operation string) *client.Action {
	r.t.Helper()
	made, err := r.gate.As("erin").Call(r.t.Context(), "payouts."+operation, []byte("{}"))
	gatetest.Check(r.t, err)
	gatetest.Want(r.t, made, want)
	return made
}

func (r *rig) call(want, tool, arguments string) *client.Action {
	r.t.Helper()
	return r.gate.Agent("payouts").Expect(want, tool, arguments)
}

func (r *rig) pay(want string, to wallet.Address, amount, invoice string) *client.Action {
	r.t.Helper()
	return r.call(want, "pay", fmt.Sprintf(`{"wallet":%q,"amount":%q,"currency":"TRIAL","invoice":%q}`, to, amount, invoice))
}

func (r *rig) sign(person string, ids ...string) {
	r.t.Helper()
	_, err := r.gate.Decide(r.passkeys[person], signature.Approve, ids...)
	gatetest.Check(r.t, err)
}

func (r *rig) signed(a *client.Action) *client.Action {
	r.t.Helper()
	r.sign("alice", a.ID)
	r.sign("bob", a.ID)
	return a
}

// page returns what the console shows a person.
func (r *rig) page(person, path string) string {
	r.t.Helper()
	token, err := r.gate.SessionToken(r.passkeys[person])
	gatetest.Check(r.t, err)
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.gate.Origin+path, nil)
	gatetest.Check(r.t, err)
	request.Header.Set("Cookie", "countersign="+token)
	response, err := http.DefaultClient.Do(request)
	gatetest.Check(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	gatetest.Check(r.t, err)
	return string(body)
}

func (r *rig) signer(person string) evmtest.Signer {
	return evmtest.Signer{Name: person, Assert: r.passkeys[person].Assert}
}

// until lets time pass at gate and rail, so that they ask again soon, until a condition holds.
func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if r.gate.Advance(3 * time.Second); time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) now(a *client.Action) *client.Action {
	r.t.Helper()
	now, err := r.gate.As("erin").Action(r.t.Context(), a.ID, 0)
	gatetest.Check(r.t, err)
	return now
}

// settles mines blocks until an action has an outcome, and ends the test unless that is as wanted.
func (r *rig) settles(want string, a *client.Action) *client.Action {
	r.t.Helper()
	r.until("the end of "+a.Tool, func() bool {
		r.Do("evm_mine")
		a = r.now(a)
		return !action.State(a.State).Unfinished()
	})
	gatetest.Want(r.t, a, want)
	return a
}

// looked returns a test of whether the rail has since looked at the chain, from beginning to end.
func (r *rig) looked() func() bool {
	looks := make(chan struct{}, 2)
	r.Intercept(func(method string, _ *types.Transaction) bool {
		if method == "eth_chainId" {
			select {
			case looks <- struct{}{}:
			default:
			}
		}
		return false
	})
	return func() bool { return len(looks) == cap(looks) }
}

// stays ends the test unless an action is still submitted after the rail has looked at the chain.
func (r *rig) stays(a *client.Action) {
	r.t.Helper()
	r.until("the rail to look", r.looked())
	atRail, err := r.rail.As("erin").Action(r.t.Context(), a.ID, 0)
	gatetest.Check(r.t, err)
	gatetest.Want(r.t, atRail, "submitted")
}

// pending waits until the node has a transaction that no block has taken, and returns it.
func (r *rig) pending() (tx *types.Transaction) {
	r.t.Helper()
	r.until("a pending transaction", func() bool {
		for _, bySender := range evmtest.Ask[map[string]map[string]map[string]*types.Transaction](r.Chain, "txpool_content") {
			for _, byNonce := range bySender {
				for _, tx = range byNonce {
					return true
				}
			}
		}
		return false
	})
	return tx
}

// withheld signs an action while no broadcast gets through, and returns the transaction that the rail made of it.
func (r *rig) withheld(a *client.Action) *types.Transaction {
	r.t.Helper()
	caught := make(chan *types.Transaction, 1)
	r.Intercept(func(_ string, tx *types.Transaction) bool {
		if tx != nil && len(caught) == 0 {
			caught <- tx
		}
		return tx != nil
	})
	r.signed(a)
	r.until("a broadcast", func() bool { return len(caught) > 0 })
	return <-caught
}

func (r *rig) nonce() uint64 {
	return uint64(evmtest.Ask[hexutil.Uint64](r.Chain, "eth_getTransactionCount", r.relayer, "latest"))
}

func (r *rig) openSlots() []string {
	files, err := filepath.Glob(filepath.Join(r.rail.Options.Data, "chain-31337", "open", "*.json"))
	gatetest.Check(r.t, err)
	return files
}

func (r *rig) wantTransfers(want ...string) {
	r.t.Helper()
	r.WantTransfers(r.token, r.vault, want...)
}

func (r *rig) verify() {
	r.t.Helper()
	r.gate.Verify("erin")
	r.rail.Verify("erin")
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v; want an error with %q", err, words)
	}
}

func wantRevert(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("the vault answered %q; want %q", got, want)
	}
}
