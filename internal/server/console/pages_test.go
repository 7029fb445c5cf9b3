package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/visible"
)

const bare = `
name: bare.example/gate
url: {{url}}
people: { alice: { ssh_keys: [{{sk alice}}] } }
governance: { signers: alice }
`

var everyPage = []string{"/", "/denied", "/tasks", "/lists", "/lists/payees", "/lists/payees/new", "/limits", "/log", "/people", "/freeze", "/runs", "/settle"}

// withMail adds a tool that takes any text, is held, and is never signed, so nothing is ever sent.
var withMail = []string{
	"connectors:", "connectors:\n  mail: { type: http, url: \"http://127.0.0.1:9\" }",
	"\ntools:", "\ntools:\n  send: { use: mail.request, with: { method: POST, path: /send }, input: { type: object, additionalProperties: true } }",
	"add_payee, pay]", "add_payee, pay, send]",
}

func TestEmptyPages(t *testing.T) {
	alice := signedIn(t, gatetest.Start(t, bare), "alice")
	for path, words := range map[string]string{
		"/": "Nothing to sign", "/denied": "Nothing has been denied", "/tasks": "No task has been started", "/lists": "has no lists",
		"/limits": "has no limits", "/log?q=none": "No action found", "/people": "alice (you)", "/freeze": "Freeze the gate?",
	} {
		alice.page(path).says(words)
	}
	const absent = "00000000000000000000000000"
	for _, path := range []string{"/actions/x", "/actions/" + absent, "/tasks/" + absent, "/lists/x", "/lists/x/new", "/people/revoke?key=x", "/log?after=x"} {
		alice.get(path).status(http.StatusNotFound).says("Not found")
	}
}

func TestLimitsComeInPages(t *testing.T) {
	tools := "\ntools:"
	for i := range 51 {
		tools += fmt.Sprintf("\n  list_%02d: { use: inbox.list, limits: [{ count: 5, per: 1h }] }", i)
	}
	alice := signedIn(t, gatetest.StartPayables(t, "\ntools:", tools), "alice")
	alice.page("/limits").says("50,000.00 EUR in 24 hours", "list_48").lacks("list_49").has(`href="/limits?after=tool&#43;list_48"`)
	alice.page("/limits?after=tool+list_48").says("list_49", "list_50", "First page").lacks("list_48</", "Next page")
}

func TestTheSigningPageShowsEveryLine(t *testing.T) {
	g := gatetest.StartPayables(t, withMail...)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	agent.Expect("succeeded", "find_payee", `{"name":"north"}`)
	payment := agent.Expect("held", "pay", `{"iban":"`+gatetest.Northwind+`","amount":"2350.00","currency":"EUR","invoice":"INV-3317","reference":"Order 7","agent_note":"It matches the order."}`)
	alice.page("/actions/"+payment.ID).says(
		"2,350.00 EUR to Northwind Supplies", "never paid this supplier", "first payment to this account", "find_payee name north",
		"The agent’s words It matches the order.", "47,650.00 EUR left", "At most 20,000.00 EUR in one payment", "Needs 1 signature",
	)
	alice.page("/").says("Reference: Order 7", "The agent left a note").lacks("It matches the order")

	details, err := g.As("alice").Details(t.Context(), []string{
		payment.ID,
		agent.Expect("held", "send", `{"to":["a@example.com","b@example.com"],"amount":"5"}`).ID,
		agent.Expect("held", "add_payee", `{"iban":"`+gatetest.Stranger+`","name":"Contoso","replaces":"`+gatetest.Contoso+`"}`).ID,
		g.Propose(g.Invite("alice", "dave"), gatetest.NewPasskey(g.Origin)),
	})
	gatetest.Check(t, err)
	for _, d := range details {
		page := alice.page("/actions/" + d.ID)
		for _, line := range d.Lines {
			page.says(line.Value)
		}
		if len(d.Lines) < 3 {
			t.Errorf("%s has only the lines %v", d.Tool, d.Lines)
		}
	}
}

func TestWhatIsTooLongForALineMustBeOpened(t *testing.T) {
	g := gatetest.StartPayables(t, withMail...)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	short := agent.Expect("held", "send", `{"text":"Thank you"}`)
	long := agent.Expect("held", "send", `{"text":"`+strings.Repeat("word ", 400)+`end"}`)
	if got := alice.page("/").says("Thank you").has("action-" + long.ID).all(tickBoxes); !slices.Equal(got, []string{short.ID}) {
		t.Errorf("tick boxes for %q", got)
	}
	alice.page("/actions/"+long.ID).says("word end", "2,003 characters")
}

func TestHostileTextStaysText(t *testing.T) {
	const markup = `"><script>alert(1)</script><img src=x onerror=alert(1)>`
	const hostile = markup + "\u202egpj\u200b\U000e0041"
	g := gatetest.StartPayables(t, withMail...)
	alice := signedIn(t, g, "alice")
	agent := g.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: hostile, Bindings: map[string]string{hostile: hostile}})
	type fields = map[string]string
	g.Govern("erin", "gate.list_add.payees", encode(t, fields{"iban": gatetest.Stranger, "name": markup}))
	refused := agent.Expect("held", "send", encode(t, fields{"text": markup}))
	refusal := alice.touch("refuse", refused.ID)
	refusal.Because = hostile
	alice.post("/signatures", refusal).status(http.StatusOK)
	newBrowser(t, g.Origin).enrol(g.Invite("alice", "dave"), markup).status(http.StatusOK)

	agent.Expect("succeeded", "find_payee", encode(t, fields{"name": markup}))
	agent.Expect("held", "pay", gatetest.Payment(gatetest.Stranger, "10.00", markup))
	noted := agent.Expect("held", "pay", encode(t, fields{"iban": gatetest.Stranger, "amount": "20.00", "currency": "EUR", "invoice": "B-2", "agent_note": hostile}))
	agent.Expect("held", "send", encode(t, fields{hostile: hostile}))
	agent.Expect("held", "send", encode(t, fields{markup: markup}))
	agent.Expect("held", "add_payee", encode(t, fields{"iban": gatetest.Contoso, "name": markup}))
	agent.Expect("denied", "pay", encode(t, fields{hostile: hostile}))
	agent.Expect("denied", "pay", hostile)
	agent.Expect("denied", hostile, "{}")
	alice.page("/").has(`name="line"`, "&lt;script&gt;").lacks("<script>", "<img")
	alice.submit("/freeze", "because", hostile).location()

	escaped := url.QueryEscape(hostile)
	paths := slices.Concat(everyPage, alice.page("/log").all(`href="(/actions/\w+)"`), []string{
		"/tasks/" + agent.Grant.ID, "/lists/payees/remove?key=" + gatetest.Stranger, "/lists/payees/new?replaces=" + gatetest.Stranger,
		"/lists/payees?q=" + escaped, "/lists/" + escaped, "/actions/" + escaped, "/log?q=" + escaped + "&task=" + escaped + "&tool=" + escaped + "&state=" + escaped,
	})
	for _, path := range paths {
		page := alice.get(path).has("</html>").lacks("<script>", "<img", " style=", "ZgotmplZ")
		if at := strings.IndexFunc(page.body, func(r rune) bool { return r != '\n' && visible.Hidden(r) }); at >= 0 {
			t.Errorf("%s has a hidden character in %.60q", path, page.body[max(0, at-40):])
		}
	}
	alice.page("/actions/"+noted.ID).has("<mark>&lt;U+202E&gt;</mark>", `data-warning="serious"`).says(markup + "<U+202E>gpj<U+200B><U+E0041>")
}

// flood holds n payments, each of another amount.
func flood(t testing.TB, agent *gatetest.Agent, n int) {
	const callers = 32
	var wg sync.WaitGroup
	for first := range callers {
		wg.Go(func() {
			for i := first; i < n; i += callers {
				args := gatetest.Payment(gatetest.Northwind, fmt.Sprintf("%d.%02d", 1+i/100, i%100), fmt.Sprint("INV-", 10000+i))
				if a, err := agent.Call(t.Context(), "pay", []byte(args)); err != nil || a.State != client.Held {
					t.Errorf("payment %d: %v, %v", i, a, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// walk follows a listing to its end, and returns how many different things were on each page.
func walk(b *browser, path, pattern string) (counts []int) {
	seen := map[string]bool{}
	for next := []string{path}; next != nil; {
		page, before := b.page(next[0]), len(seen)
		for _, item := range page.all(pattern) {
			seen[item] = true
		}
		counts, next = append(counts, len(seen)-before), page.all(nextPage)
	}
	return counts
}

func TestPaging(t *testing.T) {
	g := gatetest.StartPayables(t, "lists:", "lists:\n  hosts: { key: host }")
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	flood(t, agent, 510)
	change := agent.Expect("held", "add_payee", `{"iban":"`+gatetest.Stranger+`","name":"Fabrikam"}`)
	alice.page("/").has("action-" + change.ID)
	var hosts []string
	for i := range 60 {
		g.Agent("reader")
		hosts = append(hosts, fmt.Sprintf(`{"host":"host-%d"}`, i))
	}
	g.Govern("erin", "gate.list_import.hosts", `{"entries":[`+strings.Join(hosts, ",")+`]}`)

	for _, listing := range []struct {
		path, pattern string
		want          []int
	}{
		{"/", tickBoxes, []int{500, 10}},
		{"/log?q=inv+100&state=held&tool=pay&task=" + agent.Grant.ID, `data-action="(\w+)"`, []int{50, 50}},
		{"/tasks", `data-task="(\w+)"`, []int{50, 11}},
		{"/lists/hosts", `remove\?key=([\w-]+)`, []int{50, 10}},
	} {
		if got := walk(alice, listing.path, listing.pattern); !slices.Equal(got, listing.want) {
			t.Errorf("%s has pages of %v; want %v", listing.path, got, listing.want)
		}
	}
	for id, want := range map[string]string{change.ID: "/actions/", agent.Grant.ID: "/tasks/"} {
		if to := alice.get("/log?q=" + id).location(); to != want+id {
			t.Errorf("searching for an id led to %s", to)
		}
	}
}

func BenchmarkPagesWith10000Held(b *testing.B) {
	g := gatetest.StartPayables(b, "50000.00", "5000000.00", "40000.00", "4000000.00")
	alice, agent := signedIn(b, g, "alice"), g.Agent("payables")
	flood(b, agent, 10_000)
	last := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "999.00", "LAST"))
	for _, page := range [][2]string{
		{"queue", "/"}, {"action", "/actions/" + last.ID}, {"denied", "/denied"}, {"tasks", "/tasks"}, {"task", "/tasks/" + agent.Grant.ID},
		{"list", "/lists/payees"}, {"limits", "/limits"}, {"log", "/log"}, {"search", "/log?q=nowhere"}, {"people", "/people"},
	} {
		b.Run(page[0], func(b *testing.B) {
			alice.t = b
			for b.Loop() {
				alice.page(page[1])
			}
		})
	}
}
