package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestFreezeAndUnfreeze(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, dave, agent := signedIn(t, g, "alice"), signedIn(t, g, "dave"), g.Agent("payables")
	held := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"))
	dave.page(dave.submit("/freeze", "because", "odd invoices").location()).says("odd invoices")
	agent.Expect("denied frozen", "pay", gatetest.Payment(gatetest.Northwind, "20.00", "A-2"))
	for _, path := range append([]string{"/actions/" + held.ID}, everyPage...) {
		alice.page(path).has(`id="frozen"`).lacks(`id="sign"`)
	}
	alice.sign(dave.submit("/unfreeze").action())
	alice.page("/").lacks(`id="frozen"`).has(`id="sign"`)
}

func TestStartAndRevokeATask(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	alice.page("/tasks").has(`value="payables"`).lacks(`value="reader"`)
	for _, wrong := range [][]string{{"ttl", "soon"}, {"ttl", "2h"}, {"bindings", "supplier"}, {"bindings", "supplier=a\nsupplier=b"}} {
		alice.submit("/tasks", append(wrong, "role", "payables", "instruction", "typed at length")...).status(http.StatusBadRequest).has(`id="problem"`, "typed at length")
	}
	started := alice.submit("/tasks", "role", "payables", "ttl", "30m", "bindings", "supplier = Contoso\r\n\r\ncolour=red", "instruction", "Pay the rent")
	token, path := started.says("“colour”, so that binding stops no call").find(secret), started.find(`id="done"[^>]*href="([^"]+)"`)
	agent, err := client.WithToken(g.URL, alice.submit(path+"/token").find(secret))
	gatetest.Check(t, err)
	call := func(want, tool, args string) {
		t.Helper()
		a, err := agent.Call(t.Context(), tool, []byte(args))
		gatetest.Check(t, err)
		gatetest.Want(t, a, want)
	}
	call("succeeded", "find_payee", `{"name":"conto"}`)
	call("denied not_permitted", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"))
	call("held", "pay", gatetest.Payment(gatetest.Contoso, "10.00", "B-1"))
	alice.page(path).says("Pay the rent", "supplier = Contoso", "What it read find_payee name conto", "What it did Pay 10.00 EUR to Contoso").lacks(token)

	alice.page(alice.submit(path+"/revoke").location()).says("Revoked", "Cancelled").lacks(`id="revoke-task"`)
	call("denied unauthenticated", "find_payee", `{}`)
}

func TestChangeAList(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	alice.page("/lists/payees?q=nl91+abna+0417+1643+00").says("Contoso").lacks("Northwind")
	alice.page("/lists/payees?q=north").says("DE89 3704 0044 0532 0130 00").lacks("Contoso")
	alice.submit("/lists/payees/new", "field.iban", "DE00 1234", "field.name", "Fabrikam").status(http.StatusBadRequest).has(`id="problem"`, `value="Fabrikam"`)

	alice.page("/lists/payees/new?replaces=" + gatetest.Contoso).has(`value="Contoso"`)
	id := alice.submit("/lists/payees/new", "field.iban", gatetest.Stranger, "field.name", "Contoso", "replaces", gatetest.Contoso).action()
	alice.page("/lists/payees").lacks(gatetest.Stranger)
	alice.sign(id)
	alice.page("/lists/payees").has(gatetest.Stranger).lacks(gatetest.Contoso)

	removal := "/lists/payees/remove?key=" + gatetest.Northwind
	signedIn(t, g, "dave").page(removal).says("until governance has signed")
	alice.page(removal).says("It goes at once")
	g.Await("succeeded", "alice", alice.submit(removal).action())
	alice.get(removal).status(http.StatusNotFound)
}

func TestCoolingOffShows(t *testing.T) {
	g := gatetest.StartPayables(t, "cooling_off: 0s", "cooling_off: 48h")
	signedIn(t, g, "alice").page("/lists/payees").says("2 days after it is signed", "Cooling off until")
}

func TestAConfigurationChangeIsInPlainWords(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	raised := strings.Replace(string(g.Core().View().Config.Stored), "50000.00", "90000.00", 1)
	change, err := g.As("erin").Call(t.Context(), "gate.apply", []byte(encode(t, builtin.ApplyArgs{Config: raised})))
	gatetest.Check(t, err)
	alice.page("/actions/" + change.ID).has(`id="changes"`).says("Raise a limit of the connector bank from 50,000.00 EUR per 24h to 90,000.00 EUR per 24h")
}
