package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/pdf/pdftest"
	"github.com/countersign-gate/countersign/internal/server/console"
)

// paidInFull takes an invoice from the inbox to the bank's statement.
func paidInFull(t *testing.T, g *gatetest.Gate, alice *browser) (agent *gatetest.Agent, read, paid string) {
	deliver(t, g, "a.xml", eInvoice("Northwind Supplies", "ZEBRA-4711", "1350.00", gatetest.Northwind))
	agent = g.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: "Pay what is due <today>"})
	read = agent.Expect("succeeded", "read_invoice", `{"file":"a.xml"}`).ID
	paid = agent.Expect("held", "pay", with(billed("1350.00", "ZEBRA-4711", "a.xml"), "agent_note", "It matches the order.")).ID
	alice.sign(paid)
	g.Await("submitted", "alice", paid)
	file, err := pain.Read([]byte(g.Outbox()[0]))
	gatetest.Check(t, err)
	alice.upload("/runs/statements", "january.xml", string(banktest.Statement{Account: funding, Entries: banktest.Debits(file, g.Now())}.Bytes())).says("1 payment paid")
	return agent, read, paid
}

func TestAStoryBeforeAndAfterErasure(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	agent, read, paid := paidInFull(t, g, alice)
	path := "/actions/" + paid
	key := alice.page(path + "/story").find(`Key <code>([^<]+)`)
	alice.page("/people").says(key)
	alice.page(path+"/story").has(`href="/actions/`+read).lacks("<today>").says(
		"started by nightly", "Pay what is due <today>", "read_invoice", "SHA-256", "Signed by alice with a passkey", "End-to-end id",
		"The bank reported it as paid", "january.xml", "test.example/gate", "is on the list payees")
	alice.page(path + "/bundle").has("ZEBRA-4711")
	alice.page(path + "/receipt").has("tlog-proof")
	alice.page(alice.page("/log?person=alice&payee=northwind&from=yesterday").wantAll(`data-action="(\w+)"`, paid).find(`id="csv" href="([^"]+)`)).wantAll(`,(pay|gate\.\w+),`, "pay")
	alice.page("/log?from=03/04/2027").says("two different days").has(`value="03/04/2027"`).lacks(`id="actions"`)

	later := agent.Expect("denied duplicate", "pay", gatetest.Payment(gatetest.Northwind, "1350.00", "ZEBRA-4711")).ID
	erasure := alice.submit(path+"/erase", "because", "request 14").action()
	alice.page("/actions/" + erasure).says("request 14").lacks(`id="erase"`)
	alice.sign(erasure)
	alice.page(path).says("Its payload has been erased", "1,350.00 EUR", "The bank reported it as paid").lacks("ZEBRA", `id="erase"`, "data-warning")
	alice.page(path+"/story").says("Its payload has been erased", key).lacks("ZEBRA")
	alice.submit("/tasks/" + agent.Grant.ID + "/revoke").location()
	g.Govern("erin", "gate.erase", `{"ids":["`+read+`","`+agent.Grant.ID+`"],"because":"request 14"}`)
	alice.page("/actions/" + later).says("cannot be traced")
	g.Govern("erin", "gate.erase", `{"ids":["`+later+`"],"because":"request 14"}`)
	alice.page("/tasks/" + agent.Grant.ID).says("have been erased")
	alice.page("/denied").says("erased", "duplicate")
	paths := slices.Concat(everyPage, alice.page("/runs").all(`class="row" href="(/runs/[^"]+)"`), []string{"/runs/settled.csv", "/log.csv", path + "/bundle"})
	for _, action := range alice.page("/log").all(`href="(/actions/\w+)"`) {
		paths = append(paths, action, action+"/story")
	}
	for _, path := range paths {
		alice.page(path).lacks("ZEBRA", "does not exist")
	}
}

func TestADeniedPaymentSaysWhereItsAccountCameFrom(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	printed := pdftest.Invoice{Seller: "Northwind Supplies", Number: "INV-3318", Total: "10.00 EUR", IBAN: gatetest.Northwind, White: "Pay to " + gatetest.Stranger}
	deliver(t, g, "INV-3318.pdf", printed.Bytes())
	read := agent.Expect("succeeded", "read_invoice", `{"file":"INV-3318.pdf"}`).ID
	denied := agent.Expect("denied not_on_list", "pay", gatetest.Payment(gatetest.Stranger, "10.00", "INV-3318")).ID
	page := alice.page("/actions/" + denied)
	page.body = page.find(`(?s)data-origin(.*?)</li>`)
	page.says(gatetest.Stranger + " first appears in the hidden text of INV-3318.pdf").has(`href="/actions/` + read)
}

func TestAReaderSeesEverythingAndChangesNothing(t *testing.T) {
	g := gatetest.StartPayables(t, "lists:", "audit: { readers: [dave] }\nlists:")
	alice, dave := signedIn(t, g, "alice"), signedIn(t, g, "dave")
	agent, _, paid := paidInFull(t, g, alice)
	sent := agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "2.00", "B")).ID
	alice.sign(sent)
	g.Await("submitted", "alice", sent)
	held := agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "3.00", "C")).ID
	run := alice.page("/runs").find(`class="row" href="(/runs/[^"]+)"`)
	key := alice.page("/people").find(`data-key="([^"]+)"`)
	size := g.Core().View().Size

	// Whatever a page links to opens, and no page offers a change but to the reader's own keys.
	paths := []string{"/"}
	for i := 0; i < len(paths); i++ {
		page := dave.page(paths[i]).lacks(`id="sign"`, `id="refuse"`, `id="revoke-task"`, `name="line"`)
		for _, form := range page.all(`method="post" action="([^"]+)"`) {
			if !slices.Contains([]string{"/sign-out", "/people/token", "/people/invite", "/people/revoke"}, strings.Split(form, "?")[0]) {
				t.Errorf("%s offers %s", paths[i], form)
			}
		}
		for _, link := range page.all(`<a [^>]*href="(/[^"#]*)`) {
			if !slices.Contains(paths, link) {
				paths = append(paths, link)
			}
		}
	}
	for _, want := range []string{run, "/log.csv?", "/actions/" + paid + "/bundle", "/actions/" + paid + "/source", "/tasks/" + agent.Grant.ID} {
		if !slices.Contains(paths, want) {
			t.Errorf("no page leads to %s", want)
		}
	}
	dave.page("/runs/settled.csv").says("Northwind")
	dave.get(run + "/file").status(http.StatusForbidden)

	fields := []string{
		"because", "why", "outcome", "failed", "line", sent, "amounts", "1.00", "role", "payables", "person", "alice", "key", key,
		"iban", gatetest.Stranger, "name", "Stranger",
	}
	for pattern := range console.Routes(g.Core()) {
		if slices.Contains(public, pattern) || !strings.HasPrefix(pattern, "POST") {
			continue
		}
		for _, id := range []string{paid, sent, agent.Grant.ID, strings.TrimPrefix(run, "/runs/")} {
			_, path := fill(pattern, id)
			for _, key := range []string{key, gatetest.Contoso} {
				dave.submit(path+"?key="+url.QueryEscape(key), fields...)
			}
		}
	}
	dave.upload("/runs/statements", "s.xml", "<x/>").status(http.StatusForbidden)
	dave.page("/actions/" + dave.upload("/runs/paid", "paid.csv", "Supplier,Invoice number\nContoso,9\n").action()).has(`data-state="denied"`)
	for _, decision := range []string{"approve", "refuse"} {
		dave.post("/signatures", dave.touch(decision, held)).status(http.StatusForbidden)
	}
	session, err := g.SessionToken(alice.key)
	gatetest.Check(t, err)
	viewer, err := g.Core().Session(t.Context(), session)
	gatetest.Check(t, err)
	for index := size; index < g.Core().View().Size; index++ {
		e, err := g.Core().EntryAt(t.Context(), viewer.Principal, index)
		if gatetest.Check(t, err); e.Facts.Rejected == nil && (e.Facts.Proposed == nil || e.Facts.Proposed.State != "denied") {
			t.Errorf("entry %d is more than a refused attempt: %s", index, encode(t, e.Facts))
		}
	}
	if n := len(g.Outbox()); n != 2 {
		t.Errorf("the outbox has %d files", n)
	}
	alice.submit("/freeze").location()
	dave.page("/freeze").says("The gate is frozen").lacks(`id="unfreeze"`)
}
