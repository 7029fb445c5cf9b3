//go:build e2e

package faults

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A browser is what the console's script does, with a cookie.
type browser struct {
	*rig
	cookie *http.Cookie
}

// A ceremony has the members of every message between the script and the gate.
type ceremony struct {
	Token        string                  `json:"token,omitzero"`
	Registration *signature.Registration `json:"registration,omitzero"`
	Challenge    []byte                  `json:"challenge,omitzero"`
	Assertion    *signature.Assertion    `json:"assertion,omitzero"`
	Decision     string                  `json:"decision,omitzero"`
	Actions      []string                `json:"actions,omitzero"`
	Statement    []byte                  `json:"statement,omitzero"`
	Ticket       string                  `json:"ticket,omitzero"`
}

func (b *browser) send(ctx context.Context, method, path string, body []byte) (status int, reply []byte) {
	b.t.Helper()
	request := must(http.NewRequestWithContext(ctx, method, gateURL+path, bytes.NewReader(body)))
	request.Header = http.Header{"Origin": {gateURL}, "Content-Type": {"application/json"}}
	if b.cookie != nil {
		request.AddCookie(b.cookie)
	}
	response, err := b.balancer.RoundTrip(request)
	gatetest.Check(b.t, err)
	defer response.Body.Close()
	if set := response.Cookies(); len(set) > 0 && set[0].Value != "" { // one that was signed out is kept, as a thief would
		b.cookie = set[0]
	}
	return response.StatusCode, readAll(response.Body)
}

func (b *browser) post(ctx context.Context, path string, message ceremony) (answer ceremony) {
	b.t.Helper()
	status, reply := b.send(ctx, http.MethodPost, path, must(json.Marshal(message)))
	if status != http.StatusOK {
		b.t.Fatalf("%s: %d %s", path, status, reply)
	}
	gatetest.Check(b.t, json.Unmarshal(reply, &answer))
	return answer
}

// Each request goes to another replica than the one before it.
func TestAnyReplicaServesTheConsole(t *testing.T) {
	r, next := replicaRig(t, release)
	b, passkey := &browser{rig: r}, gatetest.NewPasskey(gateURL)
	_, token, _ := strings.Cut(got(r.people["erin"].Invite(next(), "alice"))(t).URL, "#")
	invitation := b.post(next(), "/enrol/invitation", ceremony{Token: token})
	b.post(next(), "/enrol", ceremony{Token: token, Registration: passkey.Register(invitation.Challenge)})
	enrolment := got(r.people["erin"].Actions(next(), client.Filter{States: []string{client.Held}}))(t)[0].ID
	for _, person := range []string{"erin", "alice"} { // a new key for alice needs every quorum that she counts in
		got(r.decide(next(), person, approve, enrolment))(t)
	}
	r.await(enrolment, client.Succeeded)

	challenge := b.post(next(), "/sign-in/challenge", ceremony{}).Challenge
	signIn := ceremony{Challenge: challenge, Assertion: passkey.Assert(challenge)}
	b.post(next(), "/sign-in", signIn)
	for range r.replicas {
		if status, _ := (&browser{rig: r}).send(next(), http.MethodPost, "/sign-in", must(json.Marshal(signIn))); status != http.StatusUnauthorized {
			t.Errorf("a sign-in that was played again got %d", status)
		}
	}

	ids := []string{r.expect(next(), "held", r.fresh("pay"))}
	for _, page := range []string{"/", "/actions/" + ids[0], "/log", "/limits", "/runs", "/tasks", "/lists", "/people", "/settle", "/denied", "/freeze"} {
		for range r.replicas {
			status, html := b.send(next(), http.MethodGet, page, nil)
			if status != http.StatusOK || page == "/" && !bytes.Contains(html, []byte(ids[0])) {
				t.Fatalf("%s: %d %s", page, status, html)
			}
		}
	}
	draft := b.post(next(), "/statements", ceremony{Decision: "approve", Actions: ids})
	r.journal.approving("alice", ids)
	b.post(next(), "/signatures", ceremony{Statement: draft.Statement, Ticket: draft.Ticket, Actions: ids, Assertion: passkey.Assert(draft.Challenge)})
	r.await(ids[0], client.Succeeded)

	b.send(next(), http.MethodPost, "/sign-out", nil)
	for range r.replicas {
		if status, _ := b.send(next(), http.MethodGet, "/", nil); status != http.StatusSeeOther {
			t.Errorf("a session that was signed out got %d", status)
		}
	}
	r.checkAtRest()
}
