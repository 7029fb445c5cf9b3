package payments_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
)

func statement(file pain.File, entries ...banktest.Entry) []byte {
	return banktest.Statement{Account: file.Debtor.IBAN, Entries: entries, Others: 3}.Bytes()
}

func TestTheBanksFilesSettleARunOnce(t *testing.T) {
	o := start(t, "total: 50000.00 EUR", "total: 600.00 EUR")
	defer o.Verify("alice")
	paid, rejected, returned := o.pay("held", northwind, "100.00", "A").ID, o.pay("held", northwind, "200.00", "B").ID, o.pay("held", contoso, "300.00", "C").ID
	file := o.run(paid, rejected, returned)
	o.pay("denied limit_exceeded", contoso, "200.00", "D")

	o.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}, Lines: map[string]banktest.Status{file.Transfers[1].EndToEndID: {Code: "RJCT", Reason: "AC04"}}}.Bytes())
	o.until(paid, sent+" submitted")
	o.until(rejected, sent+" failed")
	// The money is still there, so the cap has room. Only people free the invoice.
	o.pay("denied duplicate", northwind, "200.00", "B")
	o.pay("held", contoso, "200.00", "D")

	debits := banktest.Debits(file, o.Now())
	booked := statement(file, debits[0], debits[2])
	o.hear(booked)
	if d := o.until(paid, sent+" submitted succeeded"); !strings.Contains(string(d.Result), file.MessageID) {
		t.Errorf("the settled payment has lost its file: %s", d.Result)
	}
	o.Restart()
	o.hear(booked)
	o.hear(append(booked, '\n'))
	o.hear(statement(file, banktest.Return(file.Transfers[2], o.Now(), "AC04")))
	o.until(returned, sent+" submitted succeeded returned")
	o.until(paid, sent+" submitted succeeded")

	o.Advance(25 * time.Hour)
	o.agent = o.Agent("payables")
	o.pay("denied duplicate", contoso, "300.00", "C")
	o.Govern("erin", "gate.settle", asFailed(returned))
	again := o.pay("held", contoso, "300.00", "C").ID
	second := o.run(again)
	// The old statements, and one that comes late, say nothing of the new payment.
	o.hear(append(booked, '\n', '\n'))
	o.hear(banktest.Report{File: second, Group: banktest.Status{Code: "RJCT", Reason: "AM04"}}.Bytes())
	o.until(again, sent+" failed")
}

func TestACancelledRunLeavesTheOutboxAndFreesItsInvoices(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	a, b := o.pay("held", northwind, "100.00", "A").ID, o.pay("held", contoso, "200.00", "B").ID
	file := o.run(a, b)
	wantAlarms(t, o.call("held", "bob", "gate.settle", asFailed(a)), "it could still be paid")
	wantAlarms(t, o.call("held", "dave", "gate.settle", asFailed(a, b)), "it could still be paid") // dave signs nothing
	o.WantPaid(northwind + " 100.00, " + contoso + " 200.00")

	cancel := o.call("held", "bob", "gate.settle", asFailed(a, b))
	wantAlarms(t, cancel, "check that nobody has uploaded")
	o.WantPaid()
	o.pay("denied duplicate", northwind, "100.00", "A")
	o.Sign("succeeded", "erin", cancel.ID)

	// Someone had uploaded it after all. The debit stops the second payment.
	again := o.pay("held", northwind, "100.00", "A").ID
	o.hear(statement(file, banktest.Debits(file, o.Now())...))
	if d := o.until(a, sent+" failed succeeded"); !warns(d, "paid after all") {
		t.Errorf("its warnings are %q", d.Warnings)
	}
	o.Sign("denied duplicate", "alice", again)
	o.pay("denied duplicate", northwind, "100.00", "A")
}

func TestWhoeverCancelsIsToldOfADownload(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	id := o.pay("held", northwind, "100.00", "A").ID
	run, err := o.As("bob").Run(t.Context(), o.run(id).MessageID)
	check(t, err)
	_, err = o.As("bob").Download(t.Context(), run)
	check(t, err)
	wantAlarms(t, o.call("held", "alice", "gate.settle", asFailed(id)), "the bank may have it: bob downloaded")
}

func TestAPaymentIsExportedUnderTheDayOfItsBooking(t *testing.T) {
	o := start(t)
	id := o.pay("held", northwind, "100.00", "A").ID
	file, booked := o.run(id), o.Now().UTC().AddDate(0, 0, 2)
	o.Advance(9 * 24 * time.Hour)
	o.until(id, sent+" reminded")
	o.hear(statement(file, banktest.Debits(file, booked)...))
	o.until(id, sent+" reminded succeeded")
	payments, err := o.As("alice").Payments(t.Context(), client.PaymentFilter{})
	if check(t, err); len(payments) != 1 || payments[0].Settled != booked.Format(time.DateOnly) {
		t.Errorf("got %+v; want one, settled on %s", payments, booked)
	}
}

func TestACancelledRunThatTheBankAcceptsTakesItsInvoicesBack(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	id := o.pay("held", northwind, "100.00", "A").ID
	file := o.run(id)
	o.Govern("erin", "gate.settle", asFailed(id))
	again := o.pay("held", northwind, "100.00", "A").ID
	o.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}}.Bytes())
	o.until(id, sent+" failed submitted")
	o.Sign("denied duplicate", "alice", again)
	o.pay("denied duplicate", northwind, "100.00", "A")
}

func TestTheBanksWordVoidsACancellation(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	id := o.pay("held", northwind, "100.00", "A").ID
	file := o.run(id)
	check(t, os.Remove(o.Path("outbox", file.MessageID+".xml")))
	cancel := o.call("held", "bob", "gate.settle", asFailed(id))
	wantAlarms(t, cancel, "the bank may have it")
	o.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}}.Bytes())
	o.until(id, sent+" submitted")
	o.Sign("denied changed", "erin", cancel.ID)
}

func TestPeopleAreToldOfSilenceReturnsAndMismatches(t *testing.T) {
	told := make(chan string, 1000)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		told <- string(body)
	}))
	t.Cleanup(hook.Close)
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte("c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0"), 0o600))
	o := start(t, "tools:\n", fmt.Sprintf("notify:\n  hook: { type: webhook, endpoint: %q, secret: { file: %q } }\ntools:\n", hook.URL, secret))
	defer o.Verify("alice")
	var all string
	hears := func(event string) {
		t.Helper()
		for giveUp := time.After(time.Minute); !strings.Contains(all, `"event":"`+event+`"`); {
			select {
			case body := <-told:
				all += body
			case <-time.After(2 * time.Second):
				o.Restart() // which ends the pause between two messages
			case <-giveUp:
				t.Fatalf("nobody was told %q", event)
			}
		}
	}
	forgotten, taken := o.pay("held", northwind, "100.00", "A").ID, o.pay("held", contoso, "200.00", "B").ID
	o.run(forgotten)
	file := o.run(taken)
	check(t, os.Remove(o.Path("outbox", file.MessageID+".xml")))

	o.Advance(25 * time.Hour)
	o.until(forgotten, sent+" reminded")
	hears("unconfirmed")
	o.until(taken, sent)
	o.Advance(4 * 24 * time.Hour)
	o.until(taken, sent+" reminded")
	o.until(forgotten, sent+" reminded")

	wrong := banktest.Debits(file, o.Now())[0]
	wrong.Transfers = []pain.Transfer{file.Transfers[0]}
	wrong.Transfers[0].Amount = o.run(o.Agent("payables").Expect("held", "pay", `{"iban":"`+contoso+`","amount":"9.00","currency":"EUR","invoice":"C"}`).ID).Transfers[0].Amount
	o.hear(statement(file, wrong))
	hears("statement")
	o.until(taken, sent+" reminded")
	o.hear(statement(file, banktest.Return(file.Transfers[0], o.Now(), "AC01")))
	hears("returned")
}
