package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestSignARunAndStrikeALine(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	seen := alice.page("/").says("Nothing to sign").find(`data-version="(\d+)"`)
	var ids []string
	for i, amount := range []string{"1200.50", "20.00", "30.00"} {
		ids = append(ids, agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, amount, fmt.Sprint("A-", i))).ID)
	}
	agent.Expect("denied not_on_list", "pay", gatetest.Payment(gatetest.Stranger, "9800.00", "B-1"))

	queue := alice.get("/", "Countersign-Seen", seen).status(http.StatusOK).has(`data-amount="1200.50 EUR"`).wantAll(`<input[^>]* (checked)`)
	queue.says("Northwind Supplies 1,200.50 EUR DE89 3704 0044 0532 0130 00 A-0", "Blocked by the gate", "Pay 9,800.00 EUR to LT12 1000 0111 0100 1000")
	if got := queue.all(tickBoxes); !slices.Equal(got, ids) {
		t.Fatalf("the run is %q; want %q", got, ids)
	}
	alice.sign(ids[0], ids[2]).has("2 submitted")
	g.WantPaid(gatetest.Northwind + " 1200.50, " + gatetest.Northwind + " 30.00")
	if got := alice.page("/").says("Submitted").all(tickBoxes); !slices.Equal(got, ids[1:2]) {
		t.Errorf("still in the run: %q", got)
	}
	alice.page("/actions/" + ids[0]).says("Signed by alice with a passkey, in a run of 2").lacks(`id="sign"`)
	alice.page("/actions/"+ids[1]).says("Last payment: 30.00 EUR", "to this same account", "48,749.50 EUR left")
	alice.page("/limits").says("48,749.50 EUR left", "1,230.50 EUR spent", "20.00 EUR held").has(`class="chart"`)
	g.Verify("alice")
}

func TestWhatMustBeSignedAloneHasNoTickBox(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	plain := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "INV-1"))
	twin := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "INV-1A"))
	change := agent.Expect("held", "add_payee", `{"iban":"`+gatetest.Stranger+`","name":"Contoso","replaces":"`+gatetest.Contoso+`"}`)

	queue := alice.page("/").says("Likely duplicate")
	if got := queue.all(`(?:id="action-|id="line-)(\w+)`)[:3]; !slices.Equal(got, []string{change.ID, twin.ID, plain.ID}) {
		t.Errorf("the order is %q", got)
	}
	if got := queue.all(tickBoxes); !slices.Equal(got, []string{plain.ID}) {
		t.Errorf("tick boxes for %q", got)
	}
	alice.post("/signatures", alice.touch("approve", plain.ID, twin.ID)).status(http.StatusForbidden).has("by itself")
	alice.page("/actions/"+change.ID).has(`data-warning="serious"`).says("Old account, which goesNL91 ABNA 0417 1643 00", "New accountLT12 1000 0111 0100 1000")
}

func TestALineNamesItsFundingAccountWhereThereAreSeveral(t *testing.T) {
	g := gatetest.StartPayables(t,
		"connectors:", "connectors:\n  other: { type: sepa, debtor: { name: Acme, iban: "+gatetest.Stranger+" }, outbox: other, on_list: { iban: payees }, limits: [{ total: 90.00 EUR, per: 24h }] }",
		"\ntools:", "\ntools:\n  pay_other: { use: other.transfer }")
	g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"))
	signedIn(t, g, "alice").page("/").says("From: FR76 3000 6000 0112 3456 7890 189")
}

func TestQuorum(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, bob, dave := signedIn(t, g, "alice"), signedIn(t, g, "bob"), signedIn(t, g, "dave")
	id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "15000.00", "A-1")).ID
	dave.page("/actions/"+id).says("Needs 2 signatures", "large payment").lacks(`id="sign"`, `id="refuse"`)
	dave.post("/signatures", dave.touch("approve", id)).status(http.StatusForbidden)

	alice.sign(id).has("waiting for another signature")
	alice.page("/").says("Waiting for others", "Signed by alice").lacks(`name="line"`)
	alice.page("/actions/" + id).has(`id="refuse"`).lacks(`id="sign"`)
	g.WantPaid()
	bob.sign(id).has("submitted")
	g.WantPaid(gatetest.Northwind + " 15000.00")
}

func TestARefusalsReasonReachesTheAgent(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	id := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")).ID
	refusal := alice.touch("refuse", id)
	refusal.Because = "never delivered"
	alice.post("/signatures", refusal).status(http.StatusOK).has("Refused 1 action")
	told, err := agent.Action(t.Context(), id, 0)
	gatetest.Check(t, err)
	gatetest.Want(t, told, "refused refused never delivered")
	g.WantPaid()
}

func TestASignatureThatIsThenDeniedDoesNotPassForSuccess(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")).ID
	touched := alice.touch("approve", id)
	g.Govern("erin", "gate.list_remove.payees", `{"iban":"`+gatetest.Northwind+`"}`)
	alice.post("/signatures", touched).lacks(`"tone":"good"`)
	g.Await("denied not_on_list", "alice", id)
}

func TestSpoiltSignaturesAreRefused(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	id := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "15000.00", "A-1")).ID
	other := agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "20.00", "B-1")).ID

	swapped := alice.touch("approve", id)
	swapped.Actions = []string{other}
	alice.post("/signatures", swapped).status(http.StatusForbidden).has("does not cover")

	borrowed := alice.touch("approve", other)
	borrowed.Assertion = alice.answerChallenge().Assertion
	alice.post("/signatures", borrowed).status(http.StatusForbidden).has("bad_signature")

	late := alice.touch("approve", other)
	g.Advance(6 * time.Minute)
	alice.post("/signatures", late).status(http.StatusForbidden).has("too late")

	once := alice.touch("approve", id)
	alice.post("/signatures", once).status(http.StatusOK)
	alice.post("/signatures", once).status(http.StatusForbidden).has("used already")
	g.WantPaid()
}

func TestSettle(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")).ID
	alice.page("/actions/" + id).lacks(`id="settle"`)
	alice.sign(id)
	alice.page("/actions/" + id).has(`id="settle-succeeded"`)
	alice.sign(alice.submit("/actions/"+id+"/settle", "outcome", "succeeded").action())
	alice.page("/actions/" + id).says("Settled by people as succeeded").lacks(`id="settle"`)
}

func TestAWholeBankFileIsSettledWithOneTouch(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	var ids []string
	for i := range 3 {
		ids = append(ids, agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, fmt.Sprint(i+1), fmt.Sprint("A-", i))).ID)
	}
	alice.sign(ids...).has("3 submitted")
	alice.sign(alice.submit("/actions/"+ids[0]+"/settle", "outcome", "failed").action())
	alice.page("/actions/" + ids[1]).has(`id="settle-run"`)
	alice.sign(alice.submit("/actions/"+ids[1]+"/settle", "outcome", "succeeded", "run", "on").action())
	for i, want := range []string{"failed", "succeeded", "succeeded"} {
		g.Await(want, "alice", ids[i])
	}
	g.Verify("alice")
}

func TestCommandLineTokenProposesAndCannotSign(t *testing.T) {
	g := gatetest.StartPayables(t)
	token := signedIn(t, g, "alice").submit("/people/token").status(http.StatusOK).find(`(eyJ[\w.-]+)`)
	terminal, err := client.WithToken(g.URL, token)
	gatetest.Check(t, err)
	added, err := terminal.Call(t.Context(), "gate.list_add.payees", []byte(`{"iban":"`+gatetest.Stranger+`","name":"Fabrikam"}`))
	gatetest.Check(t, err)
	gatetest.Want(t, added, "held")
	_, err = terminal.Submit(t.Context(), client.Signature{Statement: g.Statement("alice", added.ID).Bytes(), Actions: []string{added.ID}})
	gatetest.WantError(t, err, "bad_signature")
}

func TestSigningOutEndsEveryCopyOfTheCookie(t *testing.T) {
	g := gatetest.StartPayables(t)
	passkey := g.Enrol("dave", gatetest.NewPasskey(g.Origin), "erin")
	copied, err := g.SessionToken(passkey)
	gatetest.Check(t, err)
	newBrowser(t, g.Origin).send(http.MethodPost, "/sign-out", "", "Origin", g.Origin, "Cookie", "countersign="+copied).location()
	if _, err := g.Core().Session(t.Context(), copied); err == nil {
		t.Error("the cookie still works")
	}
	again, err := g.SessionToken(passkey)
	gatetest.Check(t, err)
	_, err = g.Core().Session(t.Context(), again)
	gatetest.Check(t, err)
}
