//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const firmConfig = `name: e2e.example/gate
url: %s
people:
  alice: { groups: [finance, admins] }
  bob:   { groups: [finance] }
  ivan:  { groups: [admins], ssh_keys: [%q], software_keys: true }
workloads:
  nightly: { ssh_keys: [%q] }
governance: { signers: %s }
lists:
  payees: { key: iban, cooling_off: 0s }
connectors:
  inbox: { type: invoices, dir: inbox }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits: [{ total: 500000.00 EUR, per: 24h }]
tools:
  pay:
    use: bank.transfer
    signers: finance
    rules:
      - { when: 'amount > money("10000.00 EUR")', then: sign, quorum: 2 }
      - { when: 'amount > money("20000.00 EUR")', then: sign, device_bound: true }
roles:
  payables: { tools: [pay], started_by: [nightly], ttl: 1h }
`

// A firm is a site where alice and bob have only phones. ivan has a key file, and sets things up.
type firm struct {
	*site
	origin, token string
	agent         *client.Client
}

// freePort stays below the ports that the system hands out, so none takes it while the gate is not listening.
func freePort(t *testing.T) int {
	t.Helper()
	for range 100 {
		port := 20000 + rand.IntN(10000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			gatetest.Check(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// planFirm writes the configuration, and founds nothing.
func planFirm(t *testing.T, governance string) *firm {
	t.Helper()
	port := freePort(t)
	f := &firm{site: newSite(t), origin: fmt.Sprint("http://localhost:", port)}
	f.listen = fmt.Sprint("127.0.0.1:", port)
	gatetest.Check(t, os.Mkdir(f.path("inbox"), 0o700))
	f.write("gate.yaml", fmt.Sprintf(firmConfig, f.origin, f.keygen("ivan", "ed25519"), f.keygen("nightly", "ed25519"), governance))
	return f
}

func (f *firm) initArgs() []string {
	return []string{"init", "gate.yaml", "--data", "data", "--database", f.database, "--recovery-key", "recovery"}
}

// newFirm serves a gate with Northwind on its list, and starts an agent's task.
func newFirm(t *testing.T) *firm {
	t.Helper()
	f := planFirm(t, "admins")
	f.write("log.key", decode[client.Log](t, f.run(f.command(binary, append(f.initArgs(), "--json")...))).Key)
	f.serve()
	f.addPayee("ivan", gatetest.Northwind, "Northwind Supplies")
	f.token = f.run(f.as("nightly", "task", "start", "payables"))
	var err error
	f.agent, err = client.WithToken(f.url, f.token)
	gatetest.Check(t, err)
	return f
}

// pending returns the one change that waits, as the holder of a key sees it.
func (f *firm) pending(keyFile string) client.Detail {
	f.t.Helper()
	held := decode[[]client.Detail](f.t, f.run(f.as(keyFile, "pending", "--json")))
	held = slices.DeleteFunc(held, func(d client.Detail) bool { return d.Tool == "pay" })
	if len(held) != 1 {
		f.t.Fatalf("%d changes wait; want 1", len(held))
	}
	return held[0]
}

// phoneOf returns a phone that is enrolled and signed in. ivan signs for its key, after any others who must.
func (f *firm) phoneOf(person string, kind keyKind, others ...*phone) *phone {
	f.t.Helper()
	p := newPhone(f.t, kind)
	p.enrol(f.run(f.as("ivan", "people", "invite", person)))
	enrolment := f.pending("ivan")
	for _, other := range others {
		other.open(enrolment.URL)
		other.sign("waiting for another signature")
	}
	f.sign("succeeded", "ivan", enrolment.ID)
	p.signIn(f.origin, person)
	return p
}

func (f *firm) call(want, arguments string) *client.Action {
	f.t.Helper()
	made, err := f.agent.Call(f.t.Context(), "pay", []byte(arguments))
	gatetest.Check(f.t, err)
	gatetest.Want(f.t, made, want)
	return made
}

func (f *firm) pay(amount, invoice string) *client.Action {
	f.t.Helper()
	return f.call("held", gatetest.Payment(gatetest.Northwind, amount, invoice))
}

// want ends the test unless the agent finds its action as wanted.
func (f *firm) want(want string, a *client.Action) {
	f.t.Helper()
	now, err := f.agent.Action(f.t.Context(), a.ID, 0)
	gatetest.Check(f.t, err)
	gatetest.Want(f.t, now, want)
}

func (f *firm) wantVerified(signatures int) {
	f.t.Helper()
	wantText(f.t, f.verify("ivan"), "Verified e2e.example/gate", fmt.Sprintf(", %d signature", signatures))
}
