package gate_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/state"
)

// edited compiles the gate's file with pairs of old and new text exchanged.
func edited(t testing.TB, g *gatetest.Gate, edits ...string) *config.Config {
	t.Helper()
	source, err := os.ReadFile(g.Path("gate.yaml"))
	gatetest.Check(t, err)
	next, err := config.Parse([]byte(gatetest.Edit(t, string(source), edits...)), g.Dir, app.Kinds)
	gatetest.Check(t, err)
	return next
}

// wantReplay compares a replay's count, changes and gaps, one a line, with what is wanted.
func wantReplay(t *testing.T, g *gatetest.Gate, edits []string, want ...string) *client.Replay {
	t.Helper()
	r, err := g.As("alice").Replay(t.Context(), client.ReplayRequest{Config: string(edited(t, g, edits...).Stored)})
	gatetest.Check(t, err)
	got := []string{fmt.Sprint(r.Calls, " replayed")}
	for _, change := range r.Changes {
		got = append(got, change.String())
	}
	if got := strings.Join(append(got, r.Caveats()...), "\n"); got != strings.Join(want, "\n") {
		t.Errorf("with %q, got\n%s\nwant\n%s", edits, got, strings.Join(want, "\n"))
	}
	return r
}

func toNorthwind(amount, invoice string) string {
	return gatetest.Payment(gatetest.Northwind, amount, invoice)
}

func TestReplayListsChangedVerdictsWideningsFirst(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent, reader := g.Agent("payables"), g.Agent("reader")
	agent.Expect("succeeded", "list_invoices", `{}`)
	agent.Expect("succeeded", "list_invoices", `{}`)
	agent.Expect("held", "pay", toNorthwind("12000.00", "A"))
	large := agent.Expect("denied limit_exceeded", "pay", toNorthwind("21000.00", "B"))
	agent.Expect("denied limit_exceeded", "pay", toNorthwind("21000.00", "B")) // a duplicate, once the first goes through
	agent.Expect("denied", "pay", `{`)
	reader.Expect("denied not_permitted", "find_payee", `{"name":"north"}`)
	reader.Expect("denied not_permitted", "pay", `{"iban":"`+gatetest.Contoso+`","amount":"1","currency":"EUR","invoice":"C","source":"c.xml"}`)
	before, err := g.As("alice").Log(t.Context())
	gatetest.Check(t, err)

	wantReplay(t, g, nil, "8 replayed")
	r := wantReplay(t, g, []string{"each: 20000", "each: 30000", "[list_invoices], s", "[find_payee], s", "[list_invoices, read", "[read"}, "8 replayed",
		"1 call to find_payee, now denied (not_permitted), would be allowed, with no signature",
		"1 call to pay, now denied (limit_exceeded), would be held for 2 signatures",
		"2 calls to list_invoices, now allowed, would be denied (not_permitted)")
	if example := r.Changes[1].Examples[0]; example.ID != large.ID || !strings.Contains(example.Title, "Northwind") || !strings.Contains(example.Reason, "20,000.00 EUR each") {
		t.Errorf("the example is %+v", example)
	}
	wantReplay(t, g, []string{`"10000.00`, `"15000.00`, "[list_invoices], s", "[pay], s"}, "8 replayed",
		"1 call to pay, now denied (not_permitted), would be held for 1 signature; for 1 the invoice was never read, and might deny the payment",
		"1 call to pay, now held for 2 signatures, would be held for 1 signature")
	for _, edits := range [][]string{{"  payables:", "  other:"}, {"[nightly, weekly, finance]", "[weekly]"}} {
		wantReplay(t, g, edits, "8 replayed",
			"2 calls to list_invoices, now allowed, would be denied (not_permitted)",
			"1 call to pay, now held for 2 signatures, would be denied (not_permitted)")
	}
	if after, err := g.As("alice").Log(t.Context()); err != nil || after.Size != before.Size {
		t.Errorf("the log grew from %d entries to %+v: %v", before.Size, after, err)
	}
}

func TestReplayBeginsWithWhatCameBeforeItsPeriod(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t, "signers: finance", "signers: finance\n    sign_within: 30d")
	agent := g.Agent("payables")
	g.Sign("submitted", "alice", agent.Expect("held", "pay", toNorthwind("9000.00", "PAID")).ID)
	waiting := agent.Expect("held", "pay", toNorthwind("8000.00", "WAITING")).ID
	g.Advance(8 * 24 * time.Hour)
	agent = g.Agent("payables")
	agent.Expect("denied duplicate", "pay", toNorthwind("1.00", "PAID"))
	agent.Expect("denied duplicate", "pay", toNorthwind("1.00", "WAITING"))
	agent.Expect("held", "pay", toNorthwind("4000.00", "FULL"))
	_, err := agent.Withdraw(t.Context(), waiting)
	gatetest.Check(t, err)
	agent.Expect("held", "pay", toNorthwind("7000.00", "WAITING"))

	// 17,000 are taken when the week begins, and 9,000 once the second is withdrawn.
	r := wantReplay(t, g, []string{"total: 40000", "total: 20000"}, "4 replayed", "1 call to pay, now held for 1 signature, would be denied (limit_exceeded)")
	if title := r.Changes[0].Examples[0].Title; !strings.Contains(title, "4,000.00") {
		t.Errorf("the call that no longer fits is %s", title)
	}
	r = wantReplay(t, g, []string{"  payables:", "  other:"}, "4 replayed", "2 calls to pay, now held for 1 signature, would be denied (not_permitted)")
	if title := r.Changes[0].Examples[1].Title; !strings.Contains(title, "7,000.00") {
		t.Errorf("the invoice was not freed when it was withdrawn: %s", title)
	}
}

func TestReplayHasListsAsTheyWereAndLimitsAsTheyWouldFill(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Advance(2 * time.Hour)
	agent, stranger := g.Agent("payables"), gatetest.Payment(gatetest.Stranger, "1.00", "S")
	agent.Expect("denied not_on_list", "pay", stranger)
	g.Govern("erin", "gate.list_add.payees", `{"iban":"`+gatetest.Stranger+`","name":"Stranger"}`)
	agent.Expect("held", "pay", stranger)
	agent.Expect("held", "pay", toNorthwind("1.00", "N"))
	g.Govern("erin", "gate.list_remove.payees", `{"iban":"`+gatetest.Stranger+`"}`)
	for range 5 {
		agent.Expect("succeeded", "list_invoices", `{}`)
	}
	g.Govern("alice", "gate.freeze", `{}`)
	agent.Expect("denied frozen", "list_invoices", `{}`)

	wantReplay(t, g, []string{"cooling_off: 0s", "cooling_off: 1h", "inbox.list }", "inbox.list, limits: [{ count: 3, per: 1h }] }"}, "9 replayed",
		"2 calls to list_invoices, now allowed, would be denied (limit_exceeded)",
		"1 call to pay, now held for 1 signature, would be denied (cooling_off)")
}

func TestReplayEndsAndSuspendsTasksAndOutlivesTheirKeys(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.AgentOf("bob", client.TaskRequest{Role: "payables"})
	agent.Expect("succeeded", "list_invoices", `{}`)
	agent.Expect("denied not_permitted", "no_such_tool", `{}`)
	g.Advance(5 * time.Minute)
	agent.Expect("succeeded", "list_invoices", `{}`)
	g.Govern("alice", "gate.revoke_key", fmt.Sprintf(`{"key":%q}`, ssh.FingerprintSHA256(g.Keys.Signer("bob").PublicKey())))

	wantReplay(t, g, []string{"ttl: 1h", "ttl: 4m"}, "3 replayed", "1 call to list_invoices, now allowed, would be denied (unauthenticated)")
	wantReplay(t, g, []string{"ttl: 1h", "ttl: 1h, suspend_after: 1"}, "3 replayed", "1 call to list_invoices, now allowed, would be denied (suspended)")
}

const correspondence = `
name: test.example/gate
people: { alice: { ssh_keys: [{{sk alice}}] } }
workloads: { nightly: { ssh_keys: [{{key nightly}}] } }
governance: { signers: alice }
connectors: { crm: { type: http, url: %q } }
tools:
  contacts: { use: crm.request, effect: read, with: { method: GET, path: /contacts }, input: { type: object } }
  send: { use: crm.request, effect: reversible, with: { method: POST, path: /send }, input: { type: object, properties: { to: { type: string } } } }
roles: { mail: { tools: [contacts, send], started_by: nightly } }
`

func TestReplayFindsOriginsAndCountsWhatIsDamaged(t *testing.T) {
	t.Parallel()
	crm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, map[string]string{"/contacts": `{"email":"ann@a.example","more":{"email":"bob@b.example"},"bio":"eve@e.example"}`, "/send": `{}`}[r.URL.Path])
	}))
	t.Cleanup(crm.Close)
	g := gatetest.Start(t, fmt.Sprintf(correspondence, crm.URL))
	agent := g.Agent("mail")
	index := func(a *client.Action) int64 {
		id, err := action.ParseID(a.ID)
		gatetest.Check(t, err)
		return id.Index()
	}
	early := index(agent.Expect("succeeded", "send", `{"to":"bob@b.example"}`))
	read := index(agent.Expect("succeeded", "contacts", `{}`))
	agent.Expect("succeeded", "send", `{"to":"ann@a.example"}`)
	agent.Expect("succeeded", "send", `{"to":"eve@e.example"}`)
	rules := []string{
		"path: /contacts }", "path: /contacts }, trust: [email, more.email]",
		"path: /send }", `path: /send }, rules: [{ when: 'origin(args.to) == "content"', then: deny }, { when: '!trusted(args.to)', then: sign }]`,
	}
	wantReplay(t, g, rules, "4 replayed", "1 call to send, now allowed, would be denied (rule)", "1 call to send, now allowed, would be held for 1 signature")

	damage := func(query string, index int64) {
		_, err := g.DB().Exec(query, index)
		gatetest.Check(t, err)
	}
	damage(`UPDATE entries SET payload = NULL WHERE idx = $1`, read+1)
	wantReplay(t, g, rules, "2 replayed", "1 call to send, now allowed, would be held for 1 signature",
		"2 not replayed: a call whose rules ask where its values came from, when what its task read is altered or missing.")
	damage(`UPDATE entries SET payload = facts WHERE idx = $1`, early)
	damage(`UPDATE entries SET facts = salt WHERE idx = $1`, read+2)
	damage(`DELETE FROM entries WHERE idx = $1`, read+4)
	wantReplay(t, g, nil, "1 replayed", "1 not replayed: a call whose payload is altered or missing.",
		"2 not replayed: an entry that is damaged or missing, and may have been a call.")
}

func TestOnlyPeopleReplayAndOnlyHeldChanges(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	denied := agent.Expect("denied", "pay", toNorthwind("21000.00", "A"))
	stored := string(edited(t, g, "each: 20000", "each: 30000").Stored)
	change, err := g.As("alice").Call(t.Context(), "gate.apply", fmt.Appendf(nil, `{"config":%q}`, stored))
	gatetest.Check(t, err)
	for _, c := range []struct {
		who  *client.Client
		ask  client.ReplayRequest
		want string
	}{
		{agent.Client, client.ReplayRequest{Config: stored}, "not_permitted"},
		{g.As("nightly"), client.ReplayRequest{Config: stored}, "not_permitted"},
		{agent.Client, client.ReplayRequest{Action: denied.ID}, "not_permitted"},
		{g.As("dave"), client.ReplayRequest{Action: denied.ID}, "wrong_state"},
		{g.As("dave"), client.ReplayRequest{Config: "{"}, "invalid_argument config"},
		{g.As("dave"), client.ReplayRequest{Config: stored, Period: "soon"}, "invalid_argument period"},
		{g.As("dave"), client.ReplayRequest{}, "invalid_argument"},
	} {
		_, err := c.who.Replay(t.Context(), c.ask)
		gatetest.WantError(t, err, c.want)
	}
	calls := func() int {
		r, err := g.As("dave").Replay(t.Context(), client.ReplayRequest{Action: change.ID})
		gatetest.Check(t, err)
		return r.Changes[0].Calls
	}
	first := calls()
	agent.Expect("denied", "pay", gatetest.Payment(gatetest.Contoso, "21000.00", "B"))
	g.Advance(time.Hour)
	if later := calls(); first != 1 || later != 2 {
		t.Errorf("the change widens %d calls, and an hour later %d", first, later)
	}
}

func TestReplaySaysWhereItStopsShort(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	for i := range 20 {
		g.Advance(time.Second)
		agent.Expect("held", "pay", toNorthwind("1.00", fmt.Sprint("A-", i)))
	}
	next, direct := edited(t, g), g.Core()
	late, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	for want, c := range map[string]struct {
		ctx                   context.Context
		entries               int64
		bytes, least, highest int
	}{
		"newest 5 entries": {t.Context(), 5, 1 << 30, 5, 5},
		"bound on memory":  {t.Context(), 1000, 30_000, 1, 19},
		"bound on time":    {late, 1000, 1 << 30, 0, 0},
	} {
		replay := gate.NewReplay(direct, next, gate.ReplayPeriod)
		replay.Bounds.Entries, replay.Bounds.Bytes = c.entries, c.bytes
		r, err := replay.Run(c.ctx)
		gatetest.Check(t, err)
		if !strings.Contains(r.Short, want) || r.Calls < c.least || r.Calls > c.highest || r.Gaps != nil {
			t.Errorf("%s: got %+v", want, r)
		}
		replay.Whole = true
		if r, err = replay.Run(c.ctx); r != nil || err == nil || !strings.Contains(err.Error(), "ask for a shorter one, such as") {
			t.Errorf("%s, for the whole period: got %+v, %v", want, r, err)
		}
	}
}

func TestAReplayNamesNoPeriodWhenNoneWouldFit(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	g.Advance(time.Minute)
	agent.Expect("held", "pay", toNorthwind("1.00", "A-1"))
	replay := gate.NewReplay(g.Core(), edited(t, g), 30*time.Second)
	// The changes to lists take room as they are read, and again once they have been made.
	for _, replay.Bounds.Bytes = range []int{100, 2000} {
		replay.Whole = false
		if r, err := replay.Run(t.Context()); err != nil || !strings.HasSuffix(r.Short, "fill the replay's memory") {
			t.Errorf("a signer gets %+v, %v", r, err)
		}
		replay.Whole = true
		if _, err := replay.Run(t.Context()); !strings.HasSuffix(fmt.Sprint(err), "fill the replay's memory; write policy tests for this change instead") {
			t.Errorf("check gets %v", err)
		}
	}
}

func TestAReplayThatRefusesNamesAPeriodThatFits(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t, "ttl: 1h", "ttl: 12h")
	agent := g.Agent("payables")
	for i := range 20 {
		g.Advance(30 * time.Second)
		agent.Expect("held", "pay", toNorthwind("1.00", fmt.Sprint("A-", i)))
	}
	run := func(period time.Duration) (*client.Replay, error) {
		replay := gate.NewReplay(g.Core(), edited(t, g), period)
		replay.Whole, replay.Bounds.Entries = true, 10
		return replay.Run(t.Context())
	}
	_, err := run(gate.ReplayPeriod)
	_, named, _ := strings.Cut(fmt.Sprint(err), "reads at most 10; ask for a shorter one, such as ")
	period, err := time.ParseDuration(named)
	gatetest.Check(t, err)
	if r, err := run(period); err != nil || r.Short != "" || r.Calls < 5 {
		t.Errorf("the last %s gives %+v, %v", period, r, err)
	}
}

func TestReplayTakesOverOnlyWhatHasNotChangedSinceACall(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer upstream.Close()
	const lax, strict = "args.n > 8", "args.n > 2"
	g := gatetest.StartPayables(t, "connectors:", "connectors:\n  web: { type: http, url: '"+upstream.URL+"' }", "[list_invoices], s", "[note], s", "\ntools:", `
tools:
  note:
    use: web.request
    effect: reversible
    with: { method: POST, path: /notes }
    input: { type: object, properties: { n: { type: integer, maximum: 9 }, iban: { type: string } } }
    on_list: { iban: payees }
    rules: [{ when: `+lax+`, then: deny }]`)
	agent := g.Agent("reader")
	note := func(want string, n int) {
		agent.Expect(want, "note", fmt.Sprintf(`{"n":%d,"iban":%q}`, n, gatetest.Contoso))
	}
	for n := range 5 {
		note("succeeded", n+1)
	}
	denied := func(calls, code string) string {
		return calls + " to note, now allowed, would be denied (" + code + ")"
	}
	wantReplay(t, g, nil, "5 replayed")
	wantReplay(t, g, []string{lax, strict}, "5 replayed", denied("3 calls", "rule"))
	wantReplay(t, g, []string{"maximum: 9", "maximum: 4"}, "5 replayed", denied("1 call", "invalid_argument"))
	wantReplay(t, g, []string{"cooling_off: 0s", "cooling_off: 1h"}, "5 replayed", denied("5 calls", "cooling_off"))
	wantReplay(t, g, []string{"\nlists:", "\nlists:\n  others: { key: iban }"}, "5 replayed")
	wantReplay(t, g, []string{"payees }\n    rules", "payees, n: payees }\n    rules"}, "5 replayed", denied("5 calls", "not_on_list"))
	wantReplay(t, g, []string{"then: deny }]", "then: deny }]\n    limits: [{ count: 3, per: 1h }]"}, "5 replayed", denied("2 calls", "limit_exceeded"))

	// The calls that ran under the old rule did not pass the one that is now in force.
	g.Govern("alice", "gate.apply", fmt.Sprintf(`{"config":%q}`, string(edited(t, g, lax, strict).Stored)))
	note("succeeded", 1)
	note("denied rule", 7)
	wantReplay(t, g, nil, "7 replayed", "4 calls to note, now denied (rule), would be allowed, with no signature")
	wantReplay(t, g, []string{lax, strict}, "7 replayed")
}

func TestReplayLetsEarlierCallsLeaveAWindowOneByOne(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t, "inbox.list }", "inbox.list, limits: [{ count: 100, per: 8d }] }")
	calls := func(n int) {
		for range n {
			g.Agent("reader").Expect("succeeded", "list_invoices", `{}`)
			g.Advance(time.Hour)
		}
	}
	calls(60) // more than one stretch of readings
	g.Advance(8*24*time.Hour - 59*time.Hour - 30*time.Minute)
	calls(58)
	// The first of the week finds 59 before it, and each after it one fewer.
	wantReplay(t, g, []string{"count: 100", "count: 60"}, "58 replayed")
	wantReplay(t, g, []string{"count: 100", "count: 59"}, "58 replayed", "1 call to list_invoices, now allowed, would be denied (limit_exceeded)")
}

// BenchmarkReplay replays 100,000 calls: a tenth are payments that are held, a tenth are denied, and the rest are reads under a limit.
func BenchmarkReplay(b *testing.B) {
	const calls, agents = 100_000, 250
	g := gatetest.StartPayables(b, "list: payees } }", "list: payees }, limits: [{ count: 1000000, per: 30d }] }")
	next := edited(b, g, "count: 1000000", "count: 50000", "each: 20000", "each: 30000")
	var tasks []action.ID
	for range agents {
		id, err := action.ParseID(g.Agent("payables").Grant.ID)
		gatetest.Check(b, err)
		tasks = append(tasks, id)
	}
	direct := g.Core()
	var filling sync.WaitGroup
	for i, task := range tasks {
		filling.Go(func() {
			for n := range calls / agents {
				call := state.Call{Caller: entry.Caller{Task: task}, Tool: "find_payee", Body: []byte(`{"iban":"` + gatetest.Contoso + `"}`)}
				if n%5 == 0 {
					call.Tool, call.Body = "pay", []byte(toNorthwind([]string{"0.01", "21000.00"}[n%2], fmt.Sprint(i, "-", n)))
				}
				if _, err := direct.Call(call); err != nil {
					b.Error(err)
				}
			}
		})
	}
	filling.Wait()
	for b.Loop() {
		r, err := gate.NewReplay(direct, next, gate.ReplayPeriod).Run(b.Context())
		if err != nil || r.Calls != calls || len(r.Changes) < 2 {
			b.Fatalf("%+v: %v", r, err)
		}
	}
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	b.ReportMetric(float64(heap.HeapAlloc>>20), "heap-MiB")
}
