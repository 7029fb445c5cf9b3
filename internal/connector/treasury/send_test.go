package treasury_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/config"
	fake "github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestWhatWasSignedIsOrdered(t *testing.T) {
	t.Parallel()
	f := start(t)
	const swiss = "CH9300762011623852957"
	f.Govern("erin", "gate.list_add.payees", `{"iban":"`+swiss+`","name":"Bäckerei Zürich","bic":"UBSWCHZH80A"}`)
	day := f.Now().AddDate(0, 0, 9).Format(time.DateOnly)
	agent := f.Agent("payables")
	later := agent.Expect("held", "send", `{"iban":"`+swiss+`","amount":"0.07","currency":"EUR","invoice":"7","reference":"rf18 5390 0754 7034","execute_on":"`+day+`"}`)
	late := agent.Expect("held", "send", `{"iban":"`+gatetest.Northwind+`","amount":"2350","currency":"eur","invoice":"INV-1","execute_on":"2020-01-01"}`)
	agent.Expect("denied invalid_argument only EUR", "send", `{"iban":"`+swiss+`","amount":"1","currency":"CHF","invoice":"8"}`)
	f.want(0, 0)
	results := []string{string(f.sign("submitted", later.ID).Result), string(f.sign("submitted", late.ID).Result)}
	for i, want := range []string{
		"sepa credit 7 EUR {Backerei Zurich [{" + swiss + "}] [{UBSWCHZH80A}]} RF18539007547034 " + day,
		"sepa credit 235000 EUR {Northwind Supplies [{" + gatetest.Northwind + "}] []} Invoice INV-1 ",
	} {
		o := f.bank.Orders()[i]
		if got := fmt.Sprintf("%s %s %d %s %v %s %s", o.Type, o.Direction, o.Amount, o.Currency, o.To, o.Remittance, o.EffectiveDate); got != want || !strings.Contains(results[i], o.ID) {
			t.Errorf("got %q, with the result %s; want %q", got, results[i], want)
		}
	}
	f.want(2, 2)
	f.Verify("alice")
}

func TestAccountIsSharedWithTheBankFile(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.pay("submitted", "INV-1")
	agent := f.Agent("payables")
	agent.Expect("denied duplicate", "pay", gatetest.Payment(gatetest.Northwind, "2350.00", "inv 1"))
	agent.Expect("denied limit_exceeded", "send", gatetest.Payment(gatetest.Northwind, "20000.01", "INV-2"))
}

func TestFaultsMakeAtMostOneOrder(t *testing.T) {
	t.Parallel()
	always := func(fault fake.Fault) []fake.Fault { return slices.Repeat([]fake.Fault{fault}, 9) }
	for name, c := range map[string]struct {
		faults        []fake.Fault
		lagging       bool
		want          string
		orders, posts int
	}{
		"lost reply":              {[]fake.Fault{fake.LoseReply}, false, "submitted", 1, 1},
		"500 after the order":     {[]fake.Fault{fake.FailAfter}, false, "submitted", 1, 1},
		"garbled reply":           {[]fake.Fault{fake.Garble}, false, "submitted", 1, 1},
		"lost request":            {[]fake.Fault{fake.LoseRequest, fake.FailBefore}, false, "submitted", 1, 3},
		"in flight":               {[]fake.Fault{fake.Linger}, false, "submitted", 1, 2},
		"not listed yet":          {[]fake.Fault{fake.LoseReply}, true, "submitted", 1, 2},
		"throttled":               {[]fake.Fault{fake.Throttle}, false, "submitted", 1, 2},
		"always throttled":        {always(fake.Throttle), false, "failed upstream 429", 0, 4},
		"never an answer":         {always(fake.LoseReply), true, "unknown upstream goes on looking", 1, 4},
		"refused":                 {[]fake.Fault{fake.Reject}, false, "failed upstream parameter_invalid", 0, 1},
		"refused the second time": {[]fake.Fault{fake.LoseReply, fake.Reject}, true, "unknown upstream 422", 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			f.bank.Set(func(b *fake.Behaviour) { b.Faults, b.Lagging = c.faults, c.lagging })
			f.pay(c.want, "INV-1")
			f.propose("denied duplicate", "inv 1")
			f.want(c.orders, c.posts)
		})
	}
}

func TestTimeOutIsLookedUp(t *testing.T) {
	t.Parallel()
	f := start(t, "type: treasury", "type: treasury\n    timeout: 3s")
	f.bank.Fail(fake.Stall)
	f.pay("submitted", "INV-1")
	f.want(1, 1)
}

// A restored database can send an action again, long after its key has expired.
func TestActionThatWasSentBeforeFindsItsOrder(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.release(f.pay("submitted", "INV-1").ID)
	id := f.propose("held", "INV-1")
	f.bank.Change(0, func(o *fake.Order) { o.ExternalID, o.Status = o.ExternalID[:33]+id, "completed" })
	f.sign("succeeded", id)
	f.want(1, 1)
}

func TestRestartResendsOnlyWhileTheKeyLives(t *testing.T) {
	t.Parallel()
	age := func(f *fixture) { f.Advance(22 * time.Hour) }
	expire := func(f *fixture) { f.Advance(25 * time.Hour) }
	rotate := func(f *fixture) { f.useKey("live-another-key-entirely") }
	for name, c := range map[string]struct {
		at            gatetest.Fault
		meanwhile     func(*fixture)
		lagging       bool
		want          string
		orders, posts int
	}{
		"before the record":       {gatetest.AfterStaging, expire, false, "submitted", 1, 1},
		"before sending":          {gatetest.AfterDispatch, nil, false, "submitted", 1, 1},
		"before sending, old key": {gatetest.AfterDispatch, age, false, "unknown upstream too old", 0, 0},
		"sent":                    {gatetest.AfterRelease, nil, false, "submitted", 1, 0},
		"sent long ago":           {gatetest.AfterRelease, expire, false, "submitted", 1, 0},
		"sent, new API key":       {gatetest.AfterRelease, rotate, false, "submitted", 1, 0},
		"unlisted":                {gatetest.AfterRelease, nil, true, "submitted", 1, 1},
		"unlisted, key expired":   {gatetest.AfterRelease, expire, true, "unknown upstream too old", 1, 0},
		"unlisted, new API key":   {gatetest.AfterRelease, rotate, true, "unknown upstream has changed", 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			f.bank.Set(func(b *fake.Behaviour) { b.Lagging = c.lagging })
			id := f.propose("held", "INV-1")
			// A gate that is stopping may yet take the action up, so only what comes after the restart is counted.
			if c.at != gatetest.AfterRelease {
				f.bank.Fail(slices.Repeat([]fake.Fault{fake.LoseRequest}, 99)...)
			}
			f.CrashWhileSigning(c.at, "alice", id)
			f.bank.Fail()
			f.bank.Requests()
			if c.meanwhile != nil {
				c.meanwhile(f)
			}
			f.Restart()
			f.Await(c.want, "alice", id)
			f.want(c.orders, c.posts)
		})
	}
}

func TestInvoiceIsPaidAgainOnlyOnceItsOrderIsDead(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.release(f.pay("submitted", "INV-1").ID) // people are wrong: the order lives
	f.release(f.pay("failed upstream earlier order", "inv 1").ID)
	f.Govern("erin", "gate.list_add.payees", `{"iban":"`+gatetest.Northwind+`","name":"Northwind Supplies","supplier":"Renamed"}`)
	stopped := f.pay("failed upstream earlier order", "INV-1")
	f.propose("denied duplicate", "INV-1")
	f.release(stopped.ID)
	f.want(1, 1)

	f.Govern("erin", "gate.list_add.payees", `{"iban":"`+gatetest.Northwind+`","name":"Northwind Supplies"}`)
	f.bank.Change(0, func(o *fake.Order) { o.Status = "returned" })
	f.bank.Fail(fake.LoseRequest) // so that it looks for an order, and could find the old one
	again := f.pay("submitted", "INV-1")
	f.want(2, 2)
	if orders := f.bank.Orders(); !strings.Contains(string(again.Result), orders[1].ID) || orders[0].ExternalID[:32] != orders[1].ExternalID[:32] {
		t.Errorf("the result is %s, and the orders are %+v", again.Result, orders)
	}
}

func TestAnotherOrderIsNotBelieved(t *testing.T) {
	t.Parallel()
	f := start(t)
	for i, edit := range []func(*fake.Order){
		func(o *fake.Order) { o.Amount++ },
		func(o *fake.Order) { o.Currency = "USD" },
		func(o *fake.Order) { o.Direction = "debit" },
		func(o *fake.Order) { o.From = fake.Organization },
		func(o *fake.Order) { o.ExternalID = "other" },
		func(o *fake.Order) { o.To.Numbers[0].IBAN = gatetest.Stranger },
	} {
		for _, private := range []bool{false, true} {
			f.bank.Set(func(b *fake.Behaviour) { b.Edit, b.Private = edit, private })
			f.pay("unknown upstream differs from what was signed", fmt.Sprint("INV", private, i))
		}
	}
	f.bank.Set(func(b *fake.Behaviour) { b.Edit, b.Sandbox = nil, true })
	if paid := f.pay("submitted", "INV-1"); !strings.Contains(fmt.Sprint(paid.Warnings), "sandbox") {
		t.Errorf("the warnings are %q", paid.Warnings)
	}
}

func TestPaymentThatNeverLeftFreesItsInvoice(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string][]string{
		"does not have the IBAN": {"iban: " + fake.AccountIBAN, "iban: " + gatetest.Stranger},
		"no such account":        {"id: " + fake.AccountID, "id: " + fake.Organization},
		"invalid_key":            {"organization: " + fake.Organization, "organization: " + fake.AccountID},
	} {
		f := start(t, edit...)
		f.pay("failed upstream "+want, "INV-1")
		f.propose("held", "INV-1")
		f.want(0, 0)
	}
}

func TestEchoedKeyGoesNoFurther(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.bank.Fail(fake.Reject)
	f.pay("failed upstream not valid for [redacted] or Basic [redacted]", "INV-1")
	dir, _ := f.Export("alice")
	entries, err := os.ReadFile(filepath.Join(dir, audit.EntriesFile))
	gatetest.Check(t, err)
	if log := string(entries); strings.Contains(log, "hunter2") || !strings.Contains(log, "idempotency_key") {
		t.Error("the log has the API key, or lacks the envelope")
	}
}

func TestMistakenConfigurationDoesNotLoad(t *testing.T) {
	good := gatetest.Edit(t, gatetest.Payables, append(edits("https://treasury.example", "key"), "{{url}}", "https://gate.example")...)
	for _, c := range []struct{ from, to, want string }{
		{"https://treasury", "http://treasury", "use https"},
		{`{ file: "key" }`, "hunter2", "never a value"},
		{fake.Organization, "acme", "organization's id"},
		{fake.AccountID, "../x", "internal account's id"},
		{", iban: " + fake.AccountIBAN, "", "account's IBAN"},
		{"total: 900000.00 EUR, per: 24h", "each: 1.00 EUR", "needs a total limit"},
	} {
		_, err := config.Parse([]byte(new(gatetest.Keys).Fill(gatetest.Edit(t, good, c.from, c.to))), t.TempDir(), app.Kinds)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v; want %q", c.to, err, c.want)
		}
	}
}
