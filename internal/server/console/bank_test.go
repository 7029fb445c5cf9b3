package console_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const funding = "FR7630006000011234567890189"

// upload takes files' names and contents in pairs.
func (b *browser) upload(path string, files ...string) answer {
	b.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for file := range slices.Chunk(files, 2) {
		part, err := form.CreateFormFile("file", file[0])
		gatetest.Check(b.t, err)
		fmt.Fprint(part, file[1])
	}
	gatetest.Check(b.t, form.Close())
	return b.send(http.MethodPost, path, body.String(), "Content-Type", form.FormDataContentType())
}

// await asks for a page until it says what the gate does in the background.
func (b *browser) await(path, phrase string) answer {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if page := b.page(path); strings.Contains(page.text(), phrase) || time.Now().After(deadline) {
			return page.says(phrase)
		}
	}
}

// signRun pays Northwind 1.00, 2.00 and so on, and returns the actions and the run's page.
func signRun(b *browser, agent *gatetest.Agent, prefix string, n int) (ids []string, path string) {
	for i := range n {
		ids = append(ids, agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, fmt.Sprint(i+1), fmt.Sprint(prefix, "-", i))).ID)
	}
	b.sign(ids...)
	return ids, b.page("/actions/" + ids[0]).find(`href="(/runs/[^"]+)"`)
}

func TestARunFromDownloadToExport(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, dave, agent := signedIn(t, g, "alice"), signedIn(t, g, "dave"), g.Agent("payables")
	ids, run := signRun(alice, agent, "A", 3)
	alice.page("/runs").says("6.00 EUR in 3 payments", "3 not confirmed").has(run)
	download := alice.page(run + "/file")
	if download.body != g.Outbox()[0] || !strings.HasPrefix(download.header.Get("Content-Disposition"), "attachment") {
		t.Fatalf("the download is not the outbox's file: %v", download.header)
	}
	alice.page(run).says("Control sum6.00 EUR", fmt.Sprintf("%x", sha256.Sum256([]byte(download.body))))
	dave.page(run).says("Only someone who signs").lacks(`id="download"`)
	dave.get(run + "/file").status(http.StatusForbidden)

	file, err := pain.Read([]byte(download.body))
	gatetest.Check(t, err)
	report := banktest.Report{File: file, Group: banktest.Status{Code: "PART"}, Lines: map[string]banktest.Status{file.Transfers[0].EndToEndID: {Code: "RJCT", Reason: "AC01", Remark: "<img>"}}}
	entries := slices.Concat(banktest.Debits(file, g.Now())[1:], []banktest.Entry{banktest.Return(file.Transfers[1], g.Now(), "AC04")})
	statement := string(banktest.Statement{Account: funding, Entries: entries, Others: 4000}.Bytes())
	if len(statement) <= contract.MaxBytes {
		t.Fatalf("a statement of %d bytes would pass for a form", len(statement))
	}
	dave.page("/runs").lacks(`id="statement-files"`)
	dave.upload("/runs/statements", "s.xml", statement).status(http.StatusForbidden)
	alice.upload("/runs/statements").status(http.StatusBadRequest).says("no file was chosen")
	alice.upload("/runs/statements", "report.xml", string(report.Bytes()), "<img>.pdf", "%PDF-1.4", "statement.xml", statement).status(http.StatusOK).
		says("1 payment rejected", "<img>.pdf Not imported", "2 payments paid, 1 payment returned", "4,003 entries").lacks("<img")
	alice.upload("/runs/statements", "again.xml", statement).says("It changed no payment")
	alice.page("/runs").says("1 returned 1 rejected 1 paid", "report.xml", "statement.xml").lacks("again.xml")
	alice.page(run).says("could pay them twice").lacks(`id="download"`, `id="cancel-run"`, "<img")
	alice.get(run + "/file").status(http.StatusForbidden)
	alice.page("/actions/"+ids[1]).says("The bank reported it as paid", "The bank reported it as returned", "Pay it again")

	twice := banktest.Statement{Account: funding, Entries: banktest.Debits(file, g.Now().AddDate(0, 0, 1))[2:]}
	alice.upload("/runs/statements", "twice.xml", string(twice.Bytes())).has("data-note", `href="/actions/`+ids[2])

	today := g.Now().UTC()
	exported := alice.page("/runs/settled.csv?from=" + today.AddDate(0, 0, -1).Format(time.DateOnly) + "&to=")
	exported.wantAll(`,(succeeded|returned|failed),`, "returned", "succeeded")
	alice.page("/runs/settled.csv?to=2001-01-01").lacks("Northwind")
	alice.get("/runs/settled.csv?from=soon").status(http.StatusBadRequest)

	alice.page("/settle").wantAll(tickBoxes, ids[1], ids[0]).lacks("<img")
	alice.page("/").has(`id="unpaid"`)
	again := gatetest.Payment(gatetest.Northwind, "2", "A-1")
	agent.Expect("denied duplicate", "pay", again)
	alice.sign(alice.submit("/settle", "line", ids[0], "line", ids[1], "outcome", "failed").action())
	alice.page("/").lacks(`id="unpaid"`)
	alice.page("/settle").says("No rejected or returned payment waits")
	alice.page(run).says("1 returned 1 rejected 1 paid")
	agent.Expect("held", "pay", again)
	g.Verify("alice")
}

func TestAForgottenRunIsChasedAndCancelled(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	ids, run := signRun(alice, g.Agent("payables"), "A", 2)
	g.Advance(25 * time.Hour)
	alice.signIn().status(http.StatusOK)
	alice.await("/actions/"+ids[0], "reminded that the bank has said nothing")
	alice.page(run+"/cancel").says("3.00 EUR", "it will still pay it")
	cancellation := alice.submit(run + "/cancel").action()
	alice.page(run).says("refuse that first").lacks(`id="download"`)
	alice.page("/actions/"+cancellation).says("Check that nobody has uploaded").has(`href="/actions/`+ids[0], `href="/actions/`+ids[1])
	alice.sign(cancellation)
	alice.page(run).says("2 cancelled")
	g.WantPaid()
	alice.get("/runs/none").status(http.StatusNotFound).lacks("countersign run")
}

func TestRunsArePaged(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	for i := range 8 {
		signRun(alice, agent, fmt.Sprint("R", i), 1)
	}
	if got := walk(alice, "/runs", `data-run="([^"]+)"`); !slices.Equal(got, []int{6, 2}) {
		t.Errorf("the pages have %v runs", got)
	}
}

func TestAnUnreadableFileInTheFolderIsShown(t *testing.T) {
	g := gatetest.StartPayables(t, "outbox: outbox", "outbox: outbox\n    statements: statements")
	gatetest.Check(t, os.MkdirAll(g.Path("statements"), 0o700))
	gatetest.Check(t, os.WriteFile(g.Path("statements", "march.csv"), []byte("date;amount\n"), 0o600))
	signedIn(t, g, "alice").await("/runs", "march.csv").has(`id="unreadable"`)
}

func TestPaidInvoicesAreUploadedAndSigned(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	alice.upload("/runs/paid", "p.csv", "supplier,invoice\nContoso,\n").status(http.StatusBadRequest).says("line 2", "Nothing was proposed")
	alice.upload("/runs/paid", "p.csv", "supplier,invoice,status\nContoso,C-1,paid\nContoso,C-2,open\n").status(http.StatusOK).says("left out as not paid", "Record 1 invoice as paid")
	id := alice.upload("/runs/paid", "p.csv", "\ufeffLieferant;Rechnungsnummer\r\nNorthwind Supplies;A_1\r\n").action()
	alice.page("/actions/" + id).says("Invoice A_1")
	alice.sign(id)
	g.Agent("payables").Expect("denied duplicate", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"))
}

func TestUnknownOutcomesWaitWithTheirReferences(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	first := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A-1")).ID
	second := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "2.00", "A-2")).ID
	g.CrashWhileSigning(gatetest.AfterDispatch, "bob", first, second)
	gatetest.Check(t, os.RemoveAll(g.Path("outbox.staging")))
	g.Restart()
	g.Await("unknown", "alice", first)
	g.Await("unknown", "alice", second)

	alice.page("/").says("Settle 2 unknown")
	page := alice.page("/settle").wantAll(tickBoxes, first, second).says("Pay 1.00 EUR to Northwind Supplies", "End-to-end id").lacks("countersign settle")
	alice.page("/runs/" + page.find(`File <code><bdi[^>]*>([^<]+)`)).says("2 unknown").lacks(`id="download"`)
	alice.submit("/settle", "outcome", "succeeded").status(http.StatusBadRequest)
	alice.sign(alice.submit("/settle", "line", first, "line", second, "outcome", "succeeded").action())
	alice.page("/settle?show=unknown").says("No outcome is unknown").lacks(`id="unknown-count"`)
}

func TestAnUnknownOrderNamesItsExternalID(t *testing.T) {
	const key = "test-0123456789abcdef"
	t.Setenv("TREASURY_KEY", key)
	bank := treasurytest.Start(t, key)
	g := gatetest.StartPayables(t, "connectors:", fmt.Sprintf(`connectors:
  api: { type: treasury, url: %q, organization: %s, api_key: { env: TREASURY_KEY }, account: { id: %s, iban: %s }, on_list: { iban: payees }, limits: [{ total: 90.00 EUR, per: 24h }] }`,
		bank.URL, treasurytest.Organization, treasurytest.AccountID, treasurytest.AccountIBAN), "use: bank.transfer", "use: api.transfer")
	alice := signedIn(t, g, "alice")
	id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A-1")).ID
	alice.sign(id)
	alice.page("/actions/"+id).says("External id"+bank.Orders()[0].ExternalID, "Idempotency key")
}

func BenchmarkBankPagesWithAYearOfRuns(b *testing.B) {
	g := gatetest.StartPayables(b, "50000.00", "5000000.00", "40000.00", "4000000.00")
	alice, agent := signedIn(b, g, "alice"), g.Agent("payables")
	flood(b, agent, 52*150)
	for range 52 {
		alice.sign(alice.page("/").all(tickBoxes)[:150]...)
	}
	for _, content := range g.Outbox() {
		file, err := pain.Read([]byte(content))
		gatetest.Check(b, err)
		alice.upload("/runs/statements", "s.xml", string(banktest.Statement{Account: funding, Entries: banktest.Debits(file, g.Now())}.Bytes())).says("150 payments paid")
	}
	for _, page := range [][2]string{{"queue", "/"}, {"runs", "/runs"}, {"run", alice.page("/runs").find(`class="row" href="(/runs/[^"]+)"`)}, {"settle", "/settle"}, {"export", "/runs/settled.csv"}} {
		b.Run(page[0], func(b *testing.B) {
			alice.t = b
			for b.Loop() {
				alice.page(page[1])
			}
		})
	}
}
