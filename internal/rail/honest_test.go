package rail_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/signature"
)

func part(amount, invoice string, n int) string {
	return strings.Replace(gatetest.Payment(northwind, amount, invoice), "{", fmt.Sprintf(`{"part":%d,`, n), 1)
}

func (f *firm) filesInOutbox() int {
	files, err := os.ReadDir(f.Path("outbox"))
	check(f.t, err)
	return len(files)
}

func TestAnEnrolledPasskeyAndASecondSignerMakeOneRun(t *testing.T) {
	f := start(t)
	phone := f.Enrol("bob", gatetest.NewPasskey(f.Origin), "alice", "erin")
	first, second := f.propose(northwind, "11000.00", "P-1"), f.propose(contoso, "12000.00", "P-2")
	f.Sign("held", "alice", first)
	f.Sign("held", "alice", second)
	_, err := f.Decide(phone, signature.Approve, first, second)
	check(t, err)
	f.Await("submitted", "erin", second)
	f.WantPaid(northwind + " 11000.00, " + contoso + " 12000.00")
	f.railSays("Enrol a key for bob, with the fingerprint ")
	f.rail.Verify("erin")
	f.Verify("erin")
}

func account(n int) string {
	for digits := 2; ; digits++ {
		if made, err := iban.Parse(fmt.Sprintf("DE%02d37040044%010d", digits, n)); err == nil {
			return made.String()
		}
	}
}

func TestALargeImportAndARunOf500(t *testing.T) {
	f := start(t)
	entries := make([]string, 2500)
	for i := range entries {
		// Long names, so that the change is far larger than a call may be.
		entries[i] = fmt.Sprintf(`{"iban":%q,"name":"Supplier %d","supplier":"%d %s"}`, account(i), i, i, strings.Repeat("x", 240))
	}
	f.Govern("erin", "gate.list_import.payees", `{"entries":[`+strings.Join(entries, ",")+`]}`)
	agent, ids, want := f.Agent("payables"), make([]string, 500), make([]string, 500)
	for i := range ids {
		ids[i], want[i] = agent.Expect("held", "pay", gatetest.Payment(account(i), "10.00", "B-1")).ID, account(i)+" 10.00"
	}
	_, err := f.TrySign("alice", ids...)
	check(t, err)
	f.Await("submitted", "erin", ids[499])
	f.WantPaid(strings.Join(want, ", "))
}

func TestSignedChangesReachTheRail(t *testing.T) {
	f := start(t, "add_payee, pay]", "add_payee, pay, raise]", "tools:\n", "tools:\n  raise: { use: gate.raise_limit }\n")
	agent := f.Agent("payables")
	raise := agent.Expect("held", "raise", `{"tool":"pay","from":"20000.00 EUR","to":"30000.00 EUR"}`).ID
	f.Sign("held", "bob", raise)
	f.Sign("succeeded", "erin", raise)
	f.Sign("succeeded", "erin", agent.Expect("held", "add_payee", fabrikam).ID)
	large := f.propose(stranger, "25000.00", "G-1")
	f.Sign("held", "bob", large)
	f.sign("submitted", "alice", large)

	f.Govern("erin", "gate.override", fmt.Sprintf(`{"iban":%q,"invoice":"G-2","amounts":["1.00 EUR","2.00 EUR"],"because":"instalments"}`, northwind))
	f.sign("submitted", "alice", agent.Expect("held", "pay", part("2.00", "G-2", 2)).ID)

	f.Govern("erin", "gate.paid_import", `{"invoices":[{"supplier":"Northwind Supplies","invoice":"G-3"}]}`)
	f.Govern("erin", "gate.list_remove.payees", `{"iban":"`+contoso+`"}`)
	f.Govern("erin", "gate.revoke_key", f.revocation("bob"))
	f.railSays("Revoke a key of bob")
	f.bringSigned("denied duplicate imported as paid", f.forgePayment(northwind, "1.00", "G-3"), "alice")
	f.bringSigned("denied not_on_list", f.forgePayment(contoso, "1.00", "G-4"), "alice")
	f.bringSigned(unsigned, f.fresh(), "bob")
	f.WantPaid(stranger+" 25000.00", northwind+" 2.00")
	f.rail.Verify("erin")
}

func TestRulesAtTheRailSeeWhatTheGateSaysOfTheTask(t *testing.T) {
	f := start(t, "    rules:\n", `    rules:
      - { when: 'task.role != "payables" || task.instruction != "pay" || origin(args.reference) == "nowhere"', then: deny }
`)
	agent := f.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: "pay"})
	payment := strings.Replace(gatetest.Payment(northwind, "1.00", "R-1"), "{", `{"reference":"Northwind Supplies",`, 1)
	agent.Expect("denied rule", "pay", payment)
	agent.Expect("succeeded", "find_payee", `{"name":"north"}`)
	f.sign("submitted", "alice", agent.Expect("held", "pay", payment).ID)
	f.rail.Verify("erin")
}

func (f *firm) recoverAtGate(person string) string {
	f.t.Helper()
	a, err := f.As("recovery").Call(f.t.Context(), "gate.recover", []byte(f.Keys.Fill(`{"person":"`+person+`","ssh":{{sk `+person+`-new}}}`)))
	check(f.t, err)
	f.Sign("held", "recovery", a.ID)
	f.Advance(73 * time.Hour)
	f.becomes(f.As("erin"), "succeeded", a.ID)
	return a.ID
}

func TestTheRailAnnouncesARecoveryItself(t *testing.T) {
	f := start(t)
	recovery := f.recoverAtGate("bob")
	f.railSays("countersign people revoke " + f.fingerprint("bob-new"))
	f.bringSigned(unsigned, f.fresh(), "bob-new")
	f.Govern("erin", "gate.list_add.payees", fabrikam)
	f.pay("submitted", northwind, "1.00", "V-1")

	f.Advance(73 * time.Hour)
	f.becomes(f.rail.As("erin"), "succeeded", recovery)
	f.sign("submitted", "bob-new", f.propose(stranger, "2.00", "V-2"))
	f.bringSigned(unsigned, f.fresh(), "bob")
	f.WantPaid(northwind+" 1.00", stranger+" 2.00")
	f.rail.Verify("erin")
}

func TestARecoveryIsVetoedAtTheRail(t *testing.T) {
	f := start(t)
	recovery := f.recoverAtGate("alice")
	f.becomes(f.rail.As("erin"), "held", recovery)
	f.atRail("denied not_found", "alice", "gate.revoke_key", f.revocation("alice-new"))
	f.atRail("succeeded", "erin", "gate.revoke_key", f.revocation("alice-new"))
	f.Govern("erin", "gate.list_add.payees", fabrikam)
	f.sign("submitted", "bob", f.propose(stranger, "1.00", "V-1"))
	f.Advance(73 * time.Hour)
	f.becomes(f.rail.As("erin"), "denied", recovery)
	f.bringSigned(unsigned, f.fresh(), "alice-new")
	f.WantPaid(stranger + " 1.00")
}

func TestARailIsAddedToAGateWithHistory(t *testing.T) {
	t.Parallel()
	f := &firm{rail: gatetest.NewRail(t), Gate: gatetest.StartPayables(t), t: t}
	f.Govern("alice", "gate.list_add.payees", fabrikam)
	f.sign("submitted", "bob", f.propose(stranger, "1.00", "H-1"))
	f.Govern("alice", "gate.revoke_key", f.revocation("alice-spare"))
	f.Govern("erin", "gate.freeze", `{}`)
	f.Govern("erin", "gate.unfreeze", `{}`)
	f.recoverAtGate("bob")
	f.Advance(365 * 24 * time.Hour)
	apply, err := f.As("erin").Call(t.Context(), "gate.apply", []byte(f.edited(f.rail.Edits()...)))
	check(t, err)
	f.Sign("held", "erin", apply.ID)
	f.Sign("succeeded", "alice", apply.ID)
	early := f.propose(northwind, "2.00", "H-2")

	// The history is in force before the gate has said a word.
	f.rail.Intercept(func(r *http.Request, _ func()) bool { return strings.HasSuffix(r.URL.Path, "standing") })
	f.rail.Found(f.Gate)
	f.bringSigned(unsigned, f.fresh(), "alice-spare")
	f.bringSigned(unsigned, f.fresh(), "bob")
	f.rail.Intercept(nil)

	f.sign("failed upstream older than this rail", "alice", early)
	f.sign("submitted", "bob-new", f.propose(northwind, "2.00", "H-2"))
	f.pay("submitted", stranger, "3.00", "H-3")
	f.WantPaid(stranger+" 1.00", northwind+" 2.00", stranger+" 3.00")
	f.rail.Verify("erin")
}

func TestTheRailAnnouncesOnTheConfigurationsChannels(t *testing.T) {
	var heard atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "At the rail: Add Fabrikam") {
			heard.Store(true)
		}
	}))
	t.Cleanup(hook.Close)
	f := start(t, "tools:\n", fmt.Sprintf("notify:\n  hook: { type: webhook, endpoint: %q, secret: { file: %q } }\ntools:\n", hook.URL, secretFile(t, "whsec_"+strings.Repeat("A", 32))))
	f.Govern("erin", "gate.list_add.payees", fabrikam)
	f.eventually("the channel hears from the rail", heard.Load)
}

func secretFile(t *testing.T, secret string) string {
	path := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(path, []byte(secret), 0o600))
	return path
}

func TestTreasuryBehindARail(t *testing.T) {
	t.Parallel()
	const apiKey = "live-hunter2hunter2hunter2"
	bank, rail := treasurytest.Start(t, apiKey), gatetest.NewRail(t)
	connector := fmt.Sprintf(`connectors:
  api:
    type: treasury
    rail: %s
    url: %q
    organization: %s
    api_key: { file: %q }
    account: { id: %s, iban: %s }
    on_list: { iban: payees }
    limits: [{ total: 900.00 EUR, per: 24h }]
`, rail.URL, bank.URL, treasurytest.Organization, secretFile(t, apiKey), treasurytest.AccountID, treasurytest.AccountIBAN)
	f := &firm{gatetest.StartPayables(t, "connectors:\n", connector, "use: bank.transfer", "use: api.transfer"), rail, t}
	rail.Found(f.Gate)
	bank.Set(func(b *treasurytest.Behaviour) { b.Now = f.Now })
	bank.Fail(treasurytest.LoseReply)
	ids := []string{f.propose(northwind, "1.00", "T-1"), f.propose(contoso, "2.00", "T-2")}
	f.sign("submitted", "alice", ids...)
	f.eventually("both orders are made", func() bool { return len(bank.Orders()) == 2 })
	bank.Change(0, func(o *treasurytest.Order) { o.Status = "completed" })
	bank.Change(1, func(o *treasurytest.Order) { o.Status = "failed" })
	f.mirrors("succeeded", ids[0])
	f.mirrors("failed", ids[1])
	if orders := bank.Orders(); len(orders) != 2 {
		t.Fatalf("the bank has %d orders", len(orders))
	}
	rail.Verify("erin")
}

// mirrors lets time pass until the gate has learnt an action's state from the rail.
func (f *firm) mirrors(state, id string) {
	f.t.Helper()
	f.asTimePasses(id+" is "+state+" at the gate", func() bool {
		a, err := f.As("erin").Action(f.t.Context(), id, 0)
		return err == nil && a.State == state
	})
}

func (f *firm) asTimePasses(what string, holds func() bool) {
	f.t.Helper()
	f.eventually(what, func() bool {
		f.Advance(30 * time.Second)
		return holds()
	})
}
