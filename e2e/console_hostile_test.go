//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestConsoleIsClosedToAnAgentsToken(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	p := f.phoneOf("alice", deviceBound)
	payment := f.pay("10.00", "INV-1")
	ask := func(method, path, authorization string) string {
		t.Helper()
		body := "null"
		if method == "POST" {
			body = fmt.Sprintf(`JSON.stringify({decision: "approve", actions: [%q]})`, payment.ID)
		}
		answer, err := evaluate[string](p, fmt.Sprintf(`fetch(%q, {method: %q, body: %s, headers: {"Content-Type": %q, Authorization: %q}})
			.then((r) => r.status + " " + new URL(r.url).pathname)`, path, method, body, "application/json", authorization))
		gatetest.Check(t, err)
		return answer
	}
	pages := []string{"/", "/actions/" + payment.ID, "/denied", "/log", "/limits", "/tasks", "/lists", "/lists/payees", "/people", "/freeze", "/runs", "/settle"}
	// The same requests work with a person's session, so it is the token that is refused below.
	for _, path := range pages {
		wantText(t, ask("GET", path, ""), "200 "+path)
	}
	wantText(t, ask("POST", "/statements", ""), "200 ")
	p.tap("#sign-out")
	p.see("h1", "Sign in")

	wantClosed := func(authorization string) {
		t.Helper()
		for _, path := range pages {
			wantText(t, ask("GET", path, authorization), "200 /sign-in")
		}
		for _, path := range []string{"/statements", "/signatures", "/people/invite", "/people/revoke", "/tasks", "/unfreeze", "/lists/payees/new"} {
			wantText(t, ask("POST", path, authorization), "401 "+path)
		}
	}
	wantClosed("Bearer " + f.token)
	_, err := chromedp.Call(p.ctx, network.SetCookie, network.SetCookieParams{Name: "countersign", Value: f.token, URL: f.origin})
	gatetest.Check(t, err)
	wantText(t, await[string](p, "the cookie", "return document.cookie"), f.token)
	wantClosed("")
	_, err = f.agent.Submit(t.Context(), client.Signature{Statement: []byte("x"), SSH: []byte("x"), Actions: []string{payment.ID}})
	gatetest.WantError(t, err, "not_permitted")
	f.want("held", payment)
}

func TestConsoleShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	const (
		invoice = `"><img id=x src=x onerror=ran=1>`
		note    = `</blockquote><script id=x>ran=1</script><style>*{display:none}</style>`
	)
	f := newFirm(t)
	alice := f.phoneOf("alice", deviceBound)
	wantInert := func(selector string, words ...string) {
		t.Helper()
		alice.see(selector, words...)
		alice.wantCount("#x", 0)
		if await[bool](alice, "the page", `return "ran" in window`) {
			t.Fatal("the agent's script ran")
		}
	}
	arguments := func(iban, invoice, note string) string {
		return fmt.Sprintf(`{"iban":%q,"amount":"5.00","currency":"EUR","invoice":%q,"reference":"R","agent_note":%q}`, iban, invoice, note)
	}
	held := f.call("held", arguments(gatetest.Northwind, invoice, note))
	denied := f.call("denied", arguments(gatetest.Stranger, invoice, note))
	wantInert("#line-"+held.ID, invoice) // by a live update, which is parsed apart from the page
	for _, url := range []string{held.URL, denied.URL} {
		alice.open(url)
		wantInert("main", invoice, note)
	}
	for _, path := range []string{"/", "/denied", "/log"} {
		alice.open(f.origin + path)
		wantInert("main", invoice)
	}
	alice.open(f.call("held", arguments(gatetest.Northwind, "INV-2", "safe\u202egnp.exe")).URL)
	wantInert("#agent-note", "U+202E")

	await[bool](alice, "two polls that find nothing new", `if (performance.getEntriesByType("resource").filter((r) => r.responseStatus === 204).length > 1) return true`)

	// Reports come in order, so a violation made on purpose shows that there was none before it.
	await[bool](alice, "the page", `document.body.setAttribute("style", "color: red"); return true`)
	var reported []string
	gatetest.Soon(func() bool {
		reported = append(reported, alice.takeErrors()...)
		return reported != nil
	})
	if len(reported) != 1 || !strings.Contains(reported[0], "inline style") {
		t.Errorf("the browser reported %q; want only the style that the test set", reported)
	}
}
