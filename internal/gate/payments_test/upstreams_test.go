package payments_test

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func startBehindRail(t *testing.T, edits ...string) (*office, *gatetest.Rail) {
	t.Helper()
	t.Parallel()
	g, r := gatetest.StartBehindRail(t, edits...)
	return &office{Gate: g, agent: g.Agent("payables"), t: t}, r
}

func (o *office) asTimePasses(what string, holds func() bool) {
	o.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if o.Advance(time.Minute); time.Now().After(giveUp) {
			o.t.Fatalf("it never came about that %s", what)
		}
	}
}

func TestARunThatWasCancelledAndPaidAfterAllAtARail(t *testing.T) {
	o, r := startBehindRail(t)
	paid, returned := o.pay("held", northwind, "100.00", "A").ID, o.pay("held", contoso, "200.00", "B").ID
	o.Sign("submitted", "alice", paid, returned)
	runs, err := r.As("alice").Runs(t.Context(), 1)
	check(t, err)
	content, err := r.As("alice").Download(t.Context(), &runs[0])
	check(t, err)
	file, err := pain.Read(content)
	check(t, err)

	cancel := o.call("held", "bob", "gate.settle", asFailed(paid, returned))
	wantAlarms(t, cancel, "the bank may have it")
	o.Sign("succeeded", "erin", cancel.ID)
	o.asTimePasses("the rail has cancelled the run", func() bool {
		a, err := r.As("alice").Action(t.Context(), returned, 0)
		return err == nil && a.State == "failed"
	})

	booked := statement(file, append(banktest.Debits(file, o.Now()), banktest.Return(file.Transfers[1], o.Now(), "AC04"))...)
	imported, err := r.As("alice").ImportStatement(t.Context(), "", "bank.xml", bytes.NewReader(booked))
	if check(t, err); !strings.Contains(strings.Join(imported.Notes, "\n"), "the payment "+paid) {
		t.Errorf("the notes %q do not name the payment by its id at the gate", imported.Notes)
	}
	o.asTimePasses("the gate hears of both", func() bool { return o.detail(paid).State == "succeeded" && o.detail(returned).State == "returned" })
	o.agent = o.Agent("payables")
	o.pay("denied duplicate", northwind, "100.00", "A")
	o.Govern("erin", "gate.settle", asFailed(returned))
	o.Sign("submitted", "alice", o.pay("held", contoso, "200.00", "B").ID)
	o.Verify("alice")
}

func TestASilentUpstreamHoldsUpNoReminder(t *testing.T) {
	o, r := startBehindRail(t, "connectors:\n", `connectors:
  local:
    type: sepa
    debtor: { name: Acme SAS, iban: BE68539007547034 }
    outbox: local
    on_list: { iban: payees }
    limits: [{ total: 1000.00 EUR, per: 24h }]
`, "tools:\n", "tools:\n  pay_here: { use: local.transfer, signers: finance }\n", "add_payee, pay]", "add_payee, pay, pay_here]")
	asked, over := make(chan struct{}), make(chan struct{})
	defer close(over)
	first := sync.OnceFunc(func() { close(asked) })
	r.Intercept(func(request *http.Request, _ func()) bool {
		if request.URL.Path == rail.Inquiries {
			first()
			<-over
		}
		return false
	})
	forgotten := o.agent.Expect("held", "pay_here", gatetest.Payment(contoso, "1.00", "B")).ID
	o.Sign("submitted", "alice", forgotten)
	o.Sign("submitted", "alice", o.pay("held", northwind, "100.00", "A").ID)
	<-asked
	o.Advance(25 * time.Hour)
	o.until(forgotten, sent+" reminded")
}
