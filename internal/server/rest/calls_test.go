package rest_test

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestStatusFollowsState(t *testing.T) {
	t.Parallel()
	f := start(t)
	token := f.Agent("payables").Grant.Token
	for _, c := range []struct {
		status           int
		want, tool, body string
	}{
		{200, "succeeded", "post", `{"text":"hello"}`},
		{202, "held signature_required nothing has run", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")},
		{403, "denied not_on_list iban", "pay", gatetest.Payment(gatetest.Stranger, "10.00", "A-2")},
		{403, "denied limit_exceeded", "pay", gatetest.Payment(gatetest.Northwind, "20000.01", "A-3")},
		{403, "denied not_permitted", "gate.freeze", `{}`},
		{424, "failed upstream 404", "missing", `{}`},
	} {
		t.Run(c.want, func(t *testing.T) {
			made := f.send(t, token, "POST /v1/tools/"+c.tool, c.body).want(t, c.status, c.want)
			path := "/v1/actions/" + made.ID
			again := f.send(t, token, "GET "+path, "").want(t, c.status, c.want)
			if string(again.body) != string(made.body) || made.URL != f.Origin+"/actions/"+made.ID {
				t.Errorf("the call answered %sand the lookup %s", made.body, again.body)
			}
			if location := made.header.Get("Location"); (location == path) != (c.status == http.StatusAccepted) {
				t.Errorf("Location is %q", location)
			}
		})
	}
}

func TestStatusAfterAHold(t *testing.T) {
	t.Parallel()
	f := start(t)
	agent, alice := f.Agent("payables"), f.As("alice")
	signed, refused, withdrawn, expired := hold(agent, "A-1"), hold(agent, "A-2"), hold(agent, "A-3"), hold(agent, "A-4")
	token := agent.Grant.Token

	f.Sign("submitted", "alice", signed)
	f.send(t, token, "GET /v1/actions/"+signed, "").want(t, 202, "submitted")
	f.send(t, token, "DELETE /v1/actions/"+signed, "").want(t, 409, "wrong_state")

	details, err := alice.Details(t.Context(), []string{refused})
	gatetest.Check(t, err)
	_, err = alice.Refuse(t.Context(), details, "not ours")
	gatetest.Check(t, err)
	f.send(t, token, "GET /v1/actions/"+refused, "").want(t, 403, "refused refused not ours")

	f.send(t, token, "DELETE /v1/actions/"+withdrawn, "").want(t, 200, "cancelled withdrawn")
	f.send(t, token, "GET /v1/actions/"+withdrawn, "").want(t, 403, "cancelled withdrawn")

	f.Advance(8 * 24 * time.Hour)
	f.send(t, f.token(t, "nightly"), "GET /v1/actions/"+expired+"?wait=1m", "").want(t, 403, "expired expired")
	if files := f.Outbox(); len(files) != 1 {
		t.Errorf("the outbox has %d files; want the signed one", len(files))
	}
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	f := start(t)
	token, key := f.Agent("payables").Grant.Token, header("Idempotency-Key", "one")
	first := f.send(t, token, "POST /v1/tools/post", `{"text":"a","size":1}`, key).want(t, 200, "succeeded")

	f.Restart()
	for _, token := range []string{token, f.Agent("payables").Grant.Token} {
		if again := f.send(t, token, "POST /v1/tools/post", `{"size": 1, "text": "a"}`, key); string(again.body) != string(first.body) {
			t.Errorf("the repeat answered %s; want %s", again.body, first.body)
		}
	}
	f.send(t, token, "POST /v1/tools/post", `{"text":"b"}`, key).want(t, 403, "denied idempotency_conflict")
	f.send(t, token, "POST /v1/tools/post", `{}`, header("Idempotency-Key", strings.Repeat("k", 256))).want(t, 403, "denied malformed_request 255")
	if n := f.posts.Load(); n != 1 {
		t.Errorf("the upstream had %d requests; want 1", n)
	}

	stranger := f.AgentOf("weekly", client.TaskRequest{Role: "payables"}).Grant.Token
	if other := f.send(t, stranger, "POST /v1/tools/post", `{"text":"a","size":1}`, key).want(t, 200, "succeeded"); other.ID == first.ID {
		t.Error("another starter's task was answered with this one's action")
	}
}

func TestWaitEnds(t *testing.T) {
	t.Parallel()
	f := start(t)
	// waitFor has event happen once the request is with the gate.
	waitFor := func(agent *gatetest.Agent, id string, event func() error) *answer {
		var running sync.WaitGroup
		defer running.Wait()
		trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
			running.Go(func() {
				if err := event(); err != nil {
					t.Error(err)
				}
			})
		}}
		// Shorter than the wait, so that a gate that is not woken fails the test.
		ctx, cancel := context.WithTimeout(httptrace.WithClientTrace(t.Context(), trace), 45*time.Second)
		defer cancel()
		return f.send(t, agent.Grant.Token, "GET /v1/actions/"+id+"?wait=1m", "", func(r *http.Request) { *r = *r.WithContext(ctx) })
	}
	agent := f.Agent("payables")
	signed, revoked := hold(agent, "A-1"), hold(agent, "A-2")

	f.send(t, agent.Grant.Token, "GET /v1/actions/"+signed+"?wait=10ms", "").want(t, 202, "held")
	waitFor(agent, signed, func() error {
		_, err := f.TrySign("alice", signed)
		return err
	}).want(t, 202, "submitted")
	waitFor(agent, revoked, func() error {
		_, err := f.As("nightly").RevokeTask(t.Context(), agent.Grant.ID)
		return err
	}).want(t, 401, "unauthenticated revoked")
}

func TestHangingUpNeitherLosesNorRepeats(t *testing.T) {
	t.Parallel()
	f := start(t)
	token, key := f.Agent("payables").Grant.Token, header("Idempotency-Key", "one")
	ctx, hangUp := context.WithCancel(t.Context())
	resumed, resume := context.WithCancel(t.Context())
	f.during.Store(new(func() {
		hangUp()
		<-resumed.Done()
	}))
	if response, err := transport.RoundTrip(f.request(t, token, "POST /v1/tools/post", `{}`, key).WithContext(ctx)); err == nil {
		response.Body.Close()
		t.Error("the call was answered before the upstream had finished")
	}
	id := f.send(t, token, "POST /v1/tools/post", `{}`, key).want(t, 202, "running").ID
	resume()
	done := f.send(t, token, "GET /v1/actions/"+id+"?wait=1m", "").want(t, 200, "succeeded")
	if string(done.Result) != `{"note":1}` || f.posts.Load() != 1 {
		t.Errorf("the result is %s after %d requests", done.Result, f.posts.Load())
	}
}

func TestNoRecordNoAnswer(t *testing.T) {
	t.Parallel()
	f := start(t)
	token := f.Agent("payables").Grant.Token
	f.failCommits()
	for _, line := range []string{"POST /v1/tools/post", "POST /v1/tools/no_such_tool"} {
		if got := f.send(t, token, line, `{}`).want(t, 503, "unavailable"); strings.Contains(string(got.body), "disk is full") {
			t.Errorf("the answer gives the inner cause away: %s", got.body)
		}
	}
	if n := f.posts.Load(); n != 0 {
		t.Errorf("the upstream had %d requests", n)
	}
	f.AroundCommit(nil)
	f.send(t, token, "POST /v1/tools/post", `{}`).want(t, 200, "succeeded")
}
