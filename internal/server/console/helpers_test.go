package console_test

import (
	"bytes"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A browser keeps cookies and follows no redirect.
type browser struct {
	t      testing.TB
	origin string
	key    *gatetest.Passkey
	client *http.Client
}

func newBrowser(t testing.TB, origin string) *browser {
	jar, err := cookiejar.New(nil)
	gatetest.Check(t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &browser{t, origin, gatetest.NewPasskey(origin), &http.Client{Jar: jar, CheckRedirect: stay}}
}

// signedIn enrols a passkey for a person, and signs in with it.
func signedIn(t testing.TB, g *gatetest.Gate, person string) *browser {
	t.Helper()
	b := newBrowser(t, g.Origin)
	id := g.Propose(g.Invite("alice", person), b.key)
	for _, signer := range []string{"alice", "bob"} {
		if actions, err := g.TrySign(signer, id); err == nil && actions[0].State == "succeeded" {
			break
		}
	}
	b.signIn().status(http.StatusOK)
	return b
}

// An answer's methods end the test unless it is as they say.
type answer struct {
	t      testing.TB
	asked  string
	code   int
	header http.Header
	body   string
}

// send takes headers in pairs. An empty value removes one.
func (b *browser) send(method, path, body string, headers ...string) answer {
	b.t.Helper()
	r, err := http.NewRequestWithContext(b.t.Context(), method, b.origin+path, strings.NewReader(body))
	gatetest.Check(b.t, err)
	if method == http.MethodPost {
		r.Header.Set("Origin", b.origin)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			r.Header.Del(headers[i])
		}
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	response, err := b.client.Do(r)
	gatetest.Check(b.t, err)
	defer response.Body.Close()
	var content bytes.Buffer
	_, err = io.Copy(&content, response.Body)
	gatetest.Check(b.t, err)
	return answer{b.t, method + " " + path, response.StatusCode, response.Header, content.String()}
}

func (b *browser) get(path string, headers ...string) answer {
	b.t.Helper()
	return b.send(http.MethodGet, path, "", headers...)
}

func (b *browser) page(path string) answer {
	b.t.Helper()
	return b.get(path).status(http.StatusOK)
}

// submit takes a form's fields in pairs.
func (b *browser) submit(path string, fields ...string) answer {
	b.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return b.send(http.MethodPost, path, form.Encode())
}

func (b *browser) post(path string, body any) answer {
	b.t.Helper()
	return b.send(http.MethodPost, path, encode(b.t, body), "Content-Type", "application/json")
}

func encode(t testing.TB, v any) string {
	encoded, err := op.Encode(v)
	gatetest.Check(t, err)
	return string(encoded)
}

func (a answer) status(want int) answer {
	a.t.Helper()
	if a.code != want {
		a.t.Fatalf("%s answered %d; want %d\n%.2000s", a.asked, a.code, want, a.text())
	}
	return a
}

func (a answer) location() string {
	a.t.Helper()
	return a.status(http.StatusSeeOther).header.Get("Location")
}

// action returns the id of the action that a form led to.
func (a answer) action() string {
	a.t.Helper()
	id, found := strings.CutPrefix(a.location(), "/actions/")
	if !found {
		a.t.Fatalf("%s led to %s; want an action", a.asked, id)
	}
	return id
}

var tag = regexp.MustCompile(`<[^>]*>`)

// text is what a person would read.
func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(a.body, ""))), " ")
}

func (a answer) says(phrases ...string) answer {
	a.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(a.text(), phrase) {
			a.t.Fatalf("%s does not say %q:\n%.4000s", a.asked, phrase, a.text())
		}
	}
	return a
}

func (a answer) has(markup ...string) answer {
	a.t.Helper()
	for _, part := range markup {
		if !strings.Contains(a.body, part) {
			a.t.Fatalf("%s lacks %q:\n%.4000s", a.asked, part, a.text())
		}
	}
	return a
}

func (a answer) lacks(markup ...string) answer {
	a.t.Helper()
	for _, part := range markup {
		if at := strings.Index(a.body, part); at >= 0 {
			a.t.Fatalf("%s has %q, in %.200q", a.asked, part, a.body[max(0, at-80):])
		}
	}
	return a
}

// all returns the first group of each match.
func (a answer) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(a.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func (a answer) find(pattern string) string {
	a.t.Helper()
	found := a.all(pattern)
	if found == nil {
		a.t.Fatalf("%s has nothing like %s:\n%.4000s", a.asked, pattern, a.text())
	}
	return found[0]
}

const (
	tickBoxes = `name="line" value="(\w+)"`
	nextPage  = `rel="next" href="([^"]+)"`
	secret    = `id="secret"[^>]*>([^<]+)`
)

// A reply has the members of all of the console's JSON answers.
type reply struct {
	Challenge   []byte `json:"challenge"`
	Statement   []byte `json:"statement"`
	Ticket      string `json:"ticket"`
	Person      string `json:"person"`
	Step        string `json:"step"`
	Fingerprint string `json:"fingerprint"`
}

func (a answer) reply() (r reply) {
	a.t.Helper()
	gatetest.Check(a.t, json.Unmarshal([]byte(a.status(http.StatusOK).body), &r))
	return r
}

type signIn struct {
	Challenge []byte               `json:"challenge"`
	Assertion *signature.Assertion `json:"assertion"`
}

func (b *browser) answerChallenge() signIn {
	b.t.Helper()
	challenge := b.post("/sign-in/challenge", struct{}{}).reply().Challenge
	return signIn{challenge, b.key.Assert(challenge)}
}

func (b *browser) signIn() answer {
	b.t.Helper()
	return b.post("/sign-in", b.answerChallenge())
}

type signing struct {
	Statement []byte               `json:"statement"`
	Ticket    string               `json:"ticket"`
	Actions   []string             `json:"actions"`
	Because   string               `json:"because"`
	Assertion *signature.Assertion `json:"assertion"`
}

func (b *browser) touch(decision string, ids ...string) signing {
	b.t.Helper()
	draft := b.post("/statements", struct {
		Decision string   `json:"decision"`
		Actions  []string `json:"actions"`
	}{decision, ids}).reply()
	return signing{Statement: draft.Statement, Ticket: draft.Ticket, Actions: ids, Assertion: b.key.Assert(draft.Challenge)}
}

func (b *browser) sign(ids ...string) answer {
	b.t.Helper()
	return b.post("/signatures", b.touch("approve", ids...)).status(http.StatusOK)
}

type enrolling struct {
	Token        string                  `json:"token"`
	Label        string                  `json:"label,omitzero"`
	Registration *signature.Registration `json:"registration,omitzero"`
}

func (b *browser) lookUp(token string) answer {
	b.t.Helper()
	return b.post("/enrol/invitation", enrolling{Token: token})
}

func (b *browser) enrol(token, label string) answer {
	b.t.Helper()
	return b.post("/enrol", enrolling{token, label, b.key.Register(b.lookUp(token).reply().Challenge)})
}
