//go:build e2e

package e2e

import (
	"crypto/elliptic"
	"encoding/base64"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/evm/evmtest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// A vaultFirm is examples/onchain, with a second signer and a quorum of two.
type vaultFirm struct {
	*firm
	chain                 *evmtest.Chain
	railBinary            string
	rail                  *exec.Cmd
	controller, treasurer *phone
	token, vault          wallet.Address
}

func newVaultFirm(t *testing.T) *vaultFirm {
	t.Helper()
	if os.Getenv("COUNTERSIGN_TEST_DATABASE") != "" {
		t.Skip("nothing on the chain depends on the gate's database")
	}
	t.Parallel()
	port, railURL := freePort(t), fmt.Sprint("http://localhost:", freePort(t))
	f := &vaultFirm{firm: &firm{site: newSite(t), origin: fmt.Sprint("http://localhost:", port)}, chain: evmtest.Start(t, "0")}
	f.listen, f.railBinary = fmt.Sprint("127.0.0.1:", port), f.path("bin", "countersign-rail")
	f.run(exec.Command("go", "build", "-buildvcs=false", "-o", f.railBinary, "../cmd/countersign-rail"))
	f.env = []string{"PATH=" + filepath.Dir(f.railBinary) + ":" + os.Getenv("PATH")}
	gatetest.Check(t, os.CopyFS(f.dir, os.DirFS("../examples/onchain")))
	f.write("rpc.url", f.chain.URL)
	f.edit("http://localhost:8470", f.origin, "http://localhost:8471", railURL, "quorum: 1", "quorum: 2", "  controller:", "  treasurer: { groups: [finance] }\n  controller:")
	f.run(f.command("sh", "trial.sh", "setup"))
	f.token = wallet.Address(common.HexToAddress("0x5FbDB2315678afecb367f032d93F642f64180aa3"))
	f.found(f.read("gate.yaml"))
	f.serve()
	f.controller = f.enrolled("controller")
	f.treasurer = f.enrolled("treasurer", f.controller)

	f.run(f.as("operator", "audit", "export", "gate-log"))
	f.run(f.command(f.railBinary, "init", "gate-log", "--url", railURL, "--data", "rail-data", "--yes"))
	deploy := []string{"deploy", "payouts", "--data", "rail-data", "--yes"}
	_, refusal := f.exits(1, f.command(f.railBinary, deploy...))
	wantText(t, refusal, "the loss of one passkey would lock")
	_, address, _ := strings.Cut(f.run(f.command(f.railBinary, append(deploy, "--no-spare")...)), "  vault: ")
	gatetest.Check(t, f.vault.UnmarshalText([]byte(address)))
	f.serveRail()
	f.edit("# vault: the address that countersign-rail deploy prints", "vault: "+address)
	f.govern(f.action("held", f.as("operator", "apply", "gate.yaml", "--json")), f.controller)
	f.run(f.command("sh", "trial.sh", "mint", address))
	var err error
	f.agent, err = client.WithToken(f.url, f.run(f.as("operator", "task", "start", "payouts")))
	gatetest.Check(t, err)
	return f
}

func (f *vaultFirm) edit(edits ...string) {
	f.write("gate.yaml", gatetest.Edit(f.t, f.read("gate.yaml"), edits...))
}

func (f *vaultFirm) serveRail() {
	f.t.Helper()
	f.rail = f.command(f.railBinary, "serve", "--data", "rail-data")
	f.rail.Stderr = f.t.Output()
	wantText(f.t, f.start(f.rail), "is listening on")
}

// govern has the operator sign a change, after any others who must.
func (f *vaultFirm) govern(change *client.Action, others ...*phone) {
	f.t.Helper()
	for _, other := range others {
		other.open(change.URL)
		other.sign("waiting for another signature")
	}
	f.sign("succeeded", "operator", change.ID)
}

func (f *vaultFirm) enrolled(person string, others ...*phone) *phone {
	f.t.Helper()
	p := newPhone(f.t, synced)
	p.enrol(f.run(f.as("operator", "people", "invite", person)))
	f.govern(new(f.pending("operator").Action), others...)
	p.signIn(f.origin, person)
	return p
}

func (f *vaultFirm) payTokens(want, amount, invoice string) *client.Action {
	f.t.Helper()
	return f.call(want, fmt.Sprintf(`{"wallet":%q,"amount":%q,"currency":"TRIAL","invoice":%q}`, evmtest.Northwind, amount, invoice))
}

func (f *vaultFirm) settled(a *client.Action) *client.Action {
	f.t.Helper()
	gatetest.Soon(func() bool {
		a = new(decode[client.Detail](f.t, f.run(f.as("operator", "show", a.ID, "--json"))).Action)
		return !action.State(a.State).Unfinished()
	})
	return f.action("succeeded", f.as("operator", "show", a.ID, "--json"))
}

// signs has the phone's authenticator sign whatever it is handed, as it would for a gate in an intruder's hands.
func (p *phone) signs(person string) evmtest.Signer {
	return evmtest.Signer{Name: person, Assert: func(challenge []byte) *signature.Assertion {
		made, err := evaluate[string](p, fmt.Sprintf(`navigator.credentials.get({ publicKey: { challenge: Uint8Array.from(atob(%q), (c) => c.charCodeAt(0)), userVerification: "required" } })
			.then(({ response }) => JSON.stringify({ client_data: response.clientDataJSON, authenticator_data: response.authenticatorData, signature: response.signature },
				(_, value) => value instanceof ArrayBuffer ? btoa(String.fromCharCode(...new Uint8Array(value))) : value))`, base64.StdEncoding.EncodeToString(challenge)))
		gatetest.Check(p.t, err)
		return new(decode[signature.Assertion](p.t, made))
	}}
}

func TestAVaultPaysWhatPeopleSignInTheConsoleAndNothingElse(t *testing.T) {
	f := newVaultFirm(t)
	f.govern(f.action("held", f.as("operator", "list", "add", "wallets", "wallet="+evmtest.Northwind.String(), "name=Northwind", "--json")))
	f.payTokens("denied not_payable does not have this wallet", "1", "INV-1")
	f.controller.open(f.origin)
	f.controller.tap(`nav a[href="/vaults"]`)
	f.controller.see("#vault-payouts", "10,000 TRIAL", "2 of controller, treasurer", "It lacks the payee Northwind")
	f.controller.tap("[data-update]")
	f.controller.see("#lead", "Update the vault", evmtest.Northwind.String()+" Northwind", "5,000 TRIAL each")
	f.controller.sign("waiting for another signature")
	f.treasurer.review(f.origin)
	update := f.pending("operator").Action
	f.treasurer.tap("#sign")
	f.settled(&update)

	// One touch by each serves the gate and the vault, for a whole run.
	run := []*client.Action{f.payTokens("held", "1250.5", "INV-1"), f.payTokens("held", "0.000000000000000001", "INV-2")}
	for _, p := range []*phone{f.controller, f.treasurer} {
		before := p.touches()
		p.open(f.origin)
		p.tap("#tick-all")
		if !await[bool](p, "the long amount", `const number = document.createRange(), text = document.querySelector(".amount.wide").firstChild;
			number.setStart(text, 0); number.setEnd(text, text.data.indexOf(" "));
			return number.getClientRects().length === 1 && document.documentElement.scrollWidth <= innerWidth`) {
			t.Error("an amount of 18 decimals is broken in two, or leaves the screen")
		}
		p.see("#tally-totals", "1,250.500000000000000001 TRIAL")
		p.tap("#sign")
		p.see("#outcome", "2 ")
		if touches := p.touches() - before; touches != 1 {
			t.Errorf("the run took %d touches", touches)
		}
	}
	f.settled(run[0])
	f.settled(run[1])
	paid := []string{evmtest.Northwind.String() + " 1250500000000000000000", evmtest.Northwind.String() + " 1"}
	f.chain.WantTransfers(f.token, f.vault, paid...)
	f.payTokens("denied duplicate", "1250.5", "INV-1")

	// The rail is killed with a transaction signed, and not yet at the node.
	caught := make(chan *types.Transaction, 1)
	f.chain.Intercept(func(_ string, tx *types.Transaction) bool {
		if tx != nil {
			_ = f.rail.Process.Kill() // the wait below tells
			caught <- tx
		}
		return tx != nil
	})
	killed := f.payTokens("held", "3", "INV-3")
	f.controller.open(killed.URL)
	f.controller.sign("waiting for another signature")
	f.treasurer.open(killed.URL)
	f.treasurer.tap("#sign")
	if !gatetest.Soon(func() bool { return len(caught) > 0 }) || f.rail.Wait() == nil {
		t.Fatal("the rail was not killed")
	}
	f.chain.Intercept(nil)
	f.chain.WantTransfers(f.token, f.vault, paid...)
	tx := <-caught
	raw, err := tx.MarshalBinary()
	gatetest.Check(t, err)
	wantText(t, f.read("rail-data/chain-31337/open/"+killed.ID+".json"), base64.StdEncoding.EncodeToString(raw))
	f.serveRail()
	wantText(t, string(f.settled(killed).Result), tx.Hash().String())
	paid = append(paid, evmtest.Paid(evmtest.Northwind, 3))
	f.chain.WantTransfers(f.token, f.vault, paid...)

	f.sendStraight(paid, tx)
	wantText(t, f.verify("operator"), "Verified acme.example/onchain")

	pause := f.action("held", f.as("operator", "vault", "pause", "payouts", "--json"))
	f.treasurer.open(pause.URL)
	f.treasurer.tap("#sign")
	f.settled(pause)
	f.treasurer.open(f.origin + "/vaults")
	f.treasurer.see("[data-paused]")
}

// sendStraight goes to the vault as whoever has the relayer's key could.
func (f *vaultFirm) sendStraight(paid []string, settled *types.Transaction) {
	t, northwind := f.t, evmtest.Northwind
	f.controller.open(f.origin)
	f.treasurer.open(f.origin)
	controller, treasurer := f.controller.signs("controller"), f.treasurer.signs("treasurer")
	signed := func(edit func(*evmtest.Direct)) *evmtest.Direct {
		return f.chain.Direct(f.vault, f.token, northwind, 1).With(edit).Sign(controller, treasurer)
	}
	good := signed(func(*evmtest.Direct) {})
	for _, c := range []struct {
		name, want string
		payment    *evmtest.Direct
	}{
		{"unsigned", "NoQuorum", good.With(func(d *evmtest.Direct) { d.Approvals = nil })},
		{"one short", "NoQuorum", good.With(func(d *evmtest.Direct) { d.Approvals = d.Approvals[:1] })},
		{"one person twice", "NoQuorum", good.With(func(d *evmtest.Direct) { d.Approvals[1] = d.Approvals[0] })},
		{"another's signature", "BadSignature", good.With(func(d *evmtest.Direct) { d.Approvals[1].Assertion = d.Approvals[0].Assertion })},
		{"a made-up signature", "BadSignature", good.With(func(d *evmtest.Direct) { d.Approvals[1].Assertion.R[31]++ })},
		{"another amount", "NotSigned", good.With(func(d *evmtest.Direct) { d.Payment.Amount = evmtest.Units(2) })},
		{"another payee", "NotSigned", good.With(func(d *evmtest.Direct) { d.Payment.Payee = evmtest.Stranger })},
		{"another token", "NotSigned", good.With(func(d *evmtest.Direct) { d.Payment.Token = evmtest.Stranger })},
		{"another invoice", "NotSigned", good.With(func(d *evmtest.Direct) { d.Payment.Invoice[0]++ })},
		{"another action", "NotSigned", good.With(func(d *evmtest.Direct) { d.Action[0]++ })},
		{"for another chain", "NotSigned", signed(func(d *evmtest.Direct) { d.ChainID = 1 })},
		{"for another vault", "NotSigned", signed(func(d *evmtest.Direct) { d.Vault = evmtest.Stranger })},
		{"for another gate", "BadStatement", signed(func(d *evmtest.Direct) { d.Statement.Gate[0]++ })},
		{"refused", "BadStatement", signed(func(d *evmtest.Direct) { d.Statement.Decision = signature.Refuse })},
		{"expired", "Expired", signed(func(d *evmtest.Direct) { d.Statement.Expires = f.chain.Now() })},
		{"off the list", "NotAPayee", signed(func(d *evmtest.Direct) { d.Payment.Payee = evmtest.Stranger })},
		{"over the cap", "OverCap", signed(func(d *evmtest.Direct) { d.Payment.Amount = evmtest.Units(5001) })},
		{"a token with no cap", "NoCap", signed(func(d *evmtest.Direct) { d.Payment.Token = evmtest.Stranger })},
	} {
		if got := c.payment.Send(f.vault); got != c.want {
			t.Errorf("%s: the vault answered %q; want %s", c.name, got, c.want)
		}
	}
	relayer, err := types.Sender(types.LatestSignerForChainID(settled.ChainId()), settled)
	gatetest.Check(t, err)
	if got := f.chain.Relay(wallet.Address(relayer), f.vault, settled.Data()); got != "ActionSpent" {
		t.Errorf("a replay: the vault answered %q", got)
	}
	f.chain.WantTransfers(f.token, f.vault, paid...)

	withS := func(high bool) func(*evmtest.Direct) {
		return func(d *evmtest.Direct) {
			for i := range d.Approvals {
				s := &d.Approvals[i].Assertion.S
				if other := new(big.Int).Sub(elliptic.P256().Params().N, s.Big()); other.Cmp(s.Big()) > 0 == high {
					*s = common.BigToHash(other)
				}
			}
		}
	}
	got := []string{
		good.With(withS(true)).Send(f.vault),
		good.With(withS(false)).Send(f.vault),
		signed(func(d *evmtest.Direct) { d.Payment.Invoice = good.Payment.Invoice }).Send(f.vault),
		signed(func(d *evmtest.Direct) { d.Payment.Amount = evmtest.Units(5000) }).With(withS(false)).Send(f.vault),
		signed(func(d *evmtest.Direct) { d.Payment.Amount = evmtest.Units(2000) }).Send(f.vault),
	}
	if want := ",ActionSpent,InvoicePaid,,OverCap"; strings.Join(got, ",") != want {
		t.Errorf("high s, its low twin, the invoice again, low s, and past the rolling cap gave %q; want %q", got, want)
	}
	f.chain.WantTransfers(f.token, f.vault, append(paid, evmtest.Paid(northwind, 1), evmtest.Paid(northwind, 5000))...)
}
