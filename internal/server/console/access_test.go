package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/console"
	"github.com/countersign-gate/countersign/internal/signature"
)

// public lists the only routes that need no session. Any other is tested as private, whenever it was added.
var public = []string{
	"GET /assets/{name}", "GET /sign-in", "POST /sign-in", "POST /sign-in/challenge", "POST /sign-out",
	"GET /enrol", "POST /enrol", "POST /enrol/invitation",
}

func fill(pattern, id string) (method, path string) {
	method, path, _ = strings.Cut(pattern, " ")
	return method, strings.NewReplacer("{$}", "", "{id}", id, "{name}", "payees", "{number}", "1").Replace(path)
}

func personToken(t *testing.T, g *gatetest.Gate) string {
	challenge := g.Core().Challenge()
	host := strings.TrimPrefix(g.Origin, "http://")
	signed, err := client.SignerKey(g.Keys.Signer("alice")).Sign(t.Context(), signature.SignInNamespace, signature.SignInMessage(host, challenge))
	gatetest.Check(t, err)
	_, token, err := g.Core().SignIn(host, challenge, signed, nil)
	gatetest.Check(t, err)
	return token.Value
}

func TestNothingOpensWithoutASession(t *testing.T) {
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	held := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"))
	credentials := [][]string{nil}
	for _, token := range []string{agent.Grant.Token, personToken(t, g), g.Invite("alice", "dave")} {
		credentials = append(credentials, []string{"Authorization", "Bearer " + token}, []string{"Cookie", "countersign=" + token})
	}
	size, tried := g.Core().View().Size, 0
	for pattern := range console.Routes(g.Core()) {
		if slices.Contains(public, pattern) {
			continue
		}
		tried++
		method, path := fill(pattern, held.ID)
		for _, headers := range credentials {
			got := newBrowser(t, g.Origin).send(method, path, "", headers...).lacks("Northwind")
			if method == http.MethodPost {
				got.status(http.StatusUnauthorized)
			} else if to := got.location(); to != "/sign-in?next="+url.QueryEscape(path) {
				t.Errorf("%s led to %s", pattern, to)
			}
		}
	}
	if grown := g.Core().View().Size - size; tried < 20 || grown != 0 {
		t.Errorf("%d routes were tried, and the log grew by %d", tried, grown)
	}
}

func TestEveryPostNeedsTheConfiguredOrigin(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, agent := signedIn(t, g, "alice"), g.Agent("payables")
	size := g.Core().View().Size
	for pattern := range console.Routes(g.Core()) {
		method, path := fill(pattern, agent.Grant.ID)
		if method != http.MethodPost {
			continue
		}
		for _, from := range []string{"", "null", "https://elsewhere.example", "http://localhost:1", g.URL} {
			alice.send(method, path, "", "Origin", from).status(http.StatusForbidden)
		}
		// The gate's other loopback name passes the check that all doors share, but not the console's.
		alice.send(method, path, "", "Origin", g.URL, "Host", strings.TrimPrefix(g.URL, "http://")).status(http.StatusForbidden)
	}
	if grown := g.Core().View().Size - size; grown != 0 {
		t.Errorf("the log grew by %d", grown)
	}
}

func TestHeaders(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, stranger := signedIn(t, g, "alice"), newBrowser(t, g.Origin)
	for _, got := range []answer{alice.page("/"), alice.get("/actions/none"), stranger.page("/sign-in"), stranger.page("/enrol")} {
		policy := got.header.Get("Content-Security-Policy")
		for _, directive := range []string{"default-src 'none'", "frame-ancestors 'none'", "form-action 'self'", "base-uri 'none'"} {
			if !strings.Contains(policy, directive) || strings.Contains(policy, "unsafe") {
				t.Errorf("%s: the policy %q lacks %s", got.asked, policy, directive)
			}
		}
		if got.header.Get("Referrer-Policy") != "same-origin" || got.header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s: %v", got.asked, got.header)
		}
	}
	assets := stranger.page("/sign-in").all(`(?:src|href)="(/assets/[^"]+)"`)
	for _, path := range assets {
		if kept := stranger.page(path).header.Get("Cache-Control"); !strings.Contains(kept, "immutable") {
			t.Errorf("%s: Cache-Control is %q", path, kept)
		}
	}
	if len(assets) != 3 {
		t.Errorf("the assets are %q", assets)
	}
}

func TestCookie(t *testing.T) {
	for origin, want := range map[string]string{
		"http://localhost:8470": "countersign=; Path=/; Max-Age=0; HttpOnly; SameSite=Lax",
		"https://gate.example":  "__Host-countersign=; Path=/; Max-Age=0; HttpOnly; Secure; SameSite=Lax",
	} {
		g := gatetest.Start(t, strings.Replace(bare, "{{url}}", origin, 1))
		r, w := httptest.NewRequest(http.MethodPost, origin+"/sign-out", nil), httptest.NewRecorder()
		r.Header.Set("Origin", origin)
		console.Routes(g.Core())["POST /sign-out"].ServeHTTP(w, r)
		if got := w.Header().Get("Set-Cookie"); got != want {
			t.Errorf("at %s the cookie is %q; want %q", origin, got, want)
		}
	}
}

func TestAnotherLoopbackNameLeadsToTheConfiguredOne(t *testing.T) {
	g := gatetest.StartPayables(t)
	if to := newBrowser(t, g.URL).get("/log?q=x").location(); to != g.Origin+"/log?q=x" {
		t.Errorf("led to %s", to)
	}
	elsewhere := gatetest.Start(t, strings.Replace(bare, "{{url}}", "https://gate.example", 1))
	newBrowser(t, elsewhere.URL).get("/sign-in").status(http.StatusMisdirectedRequest).has(`href="https://gate.example/sign-in"`)
}

func TestSignInReturnsOnlyToThisSite(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice, stranger := signedIn(t, g, "alice"), newBrowser(t, g.Origin)
	for next, want := range map[string]string{
		"/log?q=a%20b": "/log?q=a%20b", "": "/", "https://elsewhere.example": "/", "//elsewhere.example": "/",
		`/\elsewhere.example`: "/", "/\t/elsewhere.example": "/", "/..//elsewhere.example": "/", "javascript:alert(1)": "/",
	} {
		path := "/sign-in?next=" + url.QueryEscape(next)
		if shown, led := stranger.page(path).find(`data-next="([^"]*)"`), alice.get(path).location(); shown != want || led != want {
			t.Errorf("%q became %q and %q; want %q", next, shown, led, want)
		}
	}
}

func TestSignInChallengesAreSpentAndExpire(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	once, late := alice.answerChallenge(), alice.answerChallenge()
	alice.post("/sign-in", once).status(http.StatusOK)
	newBrowser(t, g.Origin).post("/sign-in", once).status(http.StatusUnauthorized)
	g.Advance(10 * time.Minute)
	alice.post("/sign-in", late).status(http.StatusUnauthorized)
	newBrowser(t, g.Origin).signIn().status(http.StatusUnauthorized).has("not enrolled")
}

func TestOnlyUseKeepsASessionAlive(t *testing.T) {
	g := gatetest.StartPayables(t)
	alice := signedIn(t, g, "alice")
	seen := alice.page("/").find(`data-version="(\d+)"`)
	g.Advance(10 * time.Minute)
	alice.page("/limits")
	g.Advance(10 * time.Minute)
	alice.get("/", "Countersign-Seen", seen, "Countersign-Touched", "yes").status(http.StatusNoContent)
	g.Advance(10 * time.Minute)
	alice.get("/", "Countersign-Seen", seen).status(http.StatusNoContent)
	alice.get("/", "Countersign-Seen", "0").status(http.StatusOK)
	g.Advance(10 * time.Minute)
	alice.get("/", "Countersign-Seen", seen).status(http.StatusUnauthorized)

	alice.signIn().status(http.StatusOK)
	alice.page("/")
	alice.submit("/sign-out").location()
	alice.get("/").status(http.StatusSeeOther)
}
