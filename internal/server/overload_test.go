package server_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// slowRate is enough for what a test needs done, and comes back too slowly to matter.
const slowRate = 30

// mebibyte costs far more than slowRate, so that a caller who has sent it stays over the rate for minutes.
var mebibyte = `{"text":"` + strings.Repeat("a", 1<<20-20) + `"}`

func TestANoisyTaskIsTurnedAwayAtEveryDoorAndStopsNobodyElse(t *testing.T) {
	s := start(t, slowRate)
	noisy, federated, quiet := s.token(), s.LogicApp(), s.Agent("soc")
	for _, token := range []string{noisy, federated} {
		s.Send(token, "POST /v1/tools/note", mebibyte).Want(t, 200)
	}
	size, upstream := s.Core().View().Size, s.Upstream.Load()
	for range 10 {
		for _, token := range []string{noisy, federated} {
			for line, body := range agentDoors {
				wantLater(t, line, s.Send(token, line, body), 429)
			}
			wantLater(t, "a listing", s.Send(token, "GET /v1/tools", ""), 429)
		}
	}
	wantLater(t, "a large body", s.Send(noisy, "POST /v1/tools/note", mebibyte), 429)
	wantLater(t, "a token exchange", s.Send("", "POST /oauth/token", "grant_type=urn:ietf:params:oauth:grant-type:token-exchange"+
		"&subject_token_type=urn:ietf:params:oauth:token-type:jwt&subject_token="+federated), 429)
	if s.Core().View().Size != size || s.Upstream.Load() != upstream {
		t.Error("a request that was turned away was recorded, or had an effect")
	}
	s.wantMetrics(`turned_away_total{cause="rate"} 102`, `turned_away_total{cause="gate"} 0`, `http_requests_total{code="429",route="/mcp"} 20`)
	if lines := strings.Count(s.logged.String(), "over its rate"); lines < 10 || lines > 20 {
		t.Errorf("the process log has %d lines about it", lines)
	}

	for line, body := range agentDoors {
		s.Send(quiet.Grant.Token, line, body).Want(t, 200)
	}
	s.sign(quiet.Expect("held", "isolate", `{}`))
}

func TestATaskPaysForResults(t *testing.T) {
	s := start(t, slowRate)
	answered := s.token()
	s.Send(answered, "POST /v1/tools/note", `{"text":"much"}`).Want(t, 200)
	wantLater(t, "after a large answer", s.Send(answered, "GET /v1/tools", ""), 429)

	_, release := s.hold()
	unanswered := s.token()
	s.Send(unanswered, "POST /mcp?wait=0s", mcpCall("note", `{"text":"much"}`, "")).Want(t, 200, "running")
	s.wantMetrics("places_taken 0")
	release()
	s.wantMetrics(`actions_total{state="succeeded"} 2`)
	wantLater(t, "after a large result that it did not wait for", s.Send(unanswered, "GET /v1/tools", ""), 429)
}

func TestLongPollsAreBoundedAndStopNobodyElse(t *testing.T) {
	s := start(t, admission.DefaultRate)
	noisy, quiet := s.Agent("soc"), s.Agent("soc")
	held := noisy.Expect("held", "isolate", `{}`)
	var polls sync.WaitGroup
	for range 512 {
		polls.Go(func() {
			for made, err := held, error(nil); made.Pending(); {
				if made, err = noisy.Action(t.Context(), held.ID, time.Minute); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	s.wantMetrics("places_taken 512")
	for line, body := range agentDoors {
		wantLater(t, line, s.Send(noisy.Grant.Token, line, body), 429)
		s.Send(quiet.Grant.Token, line, body).Want(t, 200)
	}
	s.sign(held)
	polls.Wait()
	s.wantMetrics("places_taken 0", `turned_away_total{cause="concurrency"} 4`)
	noisy.Expect("succeeded", "health", `{}`)
}

func TestAFullQueueIsToldAtEveryDoor(t *testing.T) {
	s := start(t, admission.DefaultRate)
	if s.Options.Database != "" {
		t.Skip("on PostgreSQL a stalled writer holds up reads too, and MCP reads before it calls")
	}
	token, stalled := s.token(), make(chan struct{})
	filler, err := s.Core().Authenticate(s.token())
	gatetest.Check(t, err)
	s.Send(token, "GET /v1/tools", "").Want(t, 200) // so that its task need not be read during the stall
	var fillers sync.WaitGroup
	defer fillers.Wait()
	defer close(stalled)
	var committing, full atomic.Bool
	s.AroundCommit(func(commit func() error) error {
		committing.Store(true)
		<-stalled
		return commit()
	})
	fill := func() {
		if _, err := s.Core().Call(state.Call{Caller: filler, Tool: "other"}); err != nil {
			full.Store(true)
		}
	}
	fillers.Go(fill)
	s.eventually("the writer is stalled", committing.Load)
	s.eventually("the queue is full", func() bool {
		for range 500 {
			fillers.Go(fill)
		}
		return full.Load()
	})
	for line, body := range agentDoors {
		wantLater(t, line, s.Send(token, line, body), 503)
	}
	wantLater(t, "a call with progress", s.Send(token, "POST /mcp", mcpCall("health", `{}`, `"progressToken":1`)).Want(t, 503, `"code":"busy"`), 503)
	s.wantMetrics(`turned_away_total{cause="gate"} 5`)
}

func TestStrangersAreTurnedAwayAndKeepNoSignerOut(t *testing.T) {
	s := start(t, 19) // one a minute for strangers
	passkey := s.Enrol("alice", gatetest.NewPasskey(s.Origin), "alice")
	asJSON := []string{"Origin", s.Origin}
	s.Send("junk", "GET /v1/tools", "").Want(t, 401)
	for line, body := range agentDoors {
		wantLater(t, line, s.Send("junk", line, body), 429)
	}
	wantLater(t, "a false sign-in", s.Send("", "POST /v1/sessions", `{"challenge":"a","signature":"YQ=="}`), 429)
	wantLater(t, "a false passkey", s.Send("", "POST /sign-in", `{"challenge":"YQ=="}`, asJSON...), 429)
	wantLater(t, "the console", s.Send("", "POST /freeze", `{}`, asJSON...), 429)
	wantLater(t, "the description", s.Send("", "GET /openapi.json", ""), 429)
	s.wantMetrics(`turned_away_total{cause="strangers"} 8`)

	for _, line := range []string{"GET /healthz", "GET /readyz", "GET /sign-in"} {
		s.Send("", line, "").Want(t, 200)
	}
	challenge := s.Core().Challenge()
	s.Send("", "POST /sign-in", encode(t, map[string]any{"challenge": []byte(challenge), "assertion": passkey.Assert([]byte(challenge))}), asJSON...).Want(t, 200)
	s.sign(s.Agent("soc").Expect("held", "isolate", `{}`))
}

// Some clients and proxies send every body in chunks.
func TestStrangersKeepOutNoSignInOfUntoldLength(t *testing.T) {
	s := start(t, admission.DefaultRate)
	inChunks := func(body string) int {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/oauth/token", io.MultiReader(strings.NewReader(body)))
		gatetest.Check(t, err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
		gatetest.Check(t, err)
		response.Body.Close()
		return response.StatusCode
	}
	exchange := "grant_type=urn:ietf:params:oauth:grant-type:token-exchange&subject_token_type=urn:ietf:params:oauth:token-type:jwt&subject_token=" + s.LogicApp()
	large := "padding=" + strings.Repeat("a", 20<<10) + "&" + exchange
	if status := inChunks(large); status != 200 {
		t.Errorf("a large body, with room for it: got %d", status)
	}
	for range 3 {
		stranger, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
		gatetest.Check(t, err)
		defer stranger.Close()
		fmt.Fprint(stranger, "POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048576\r\nExpect: 100-continue\r\n\r\n")
		_, err = stranger.Read(make([]byte, 1)) // it is told to go on once it has its places
		gatetest.Check(t, err)
	}
	if small, large := inChunks(exchange), inChunks(large); small != 200 || large != 429 {
		t.Errorf("got %d for a small body, and %d for a large one", small, large)
	}
}

func TestSignInsCountAgainstTheirKey(t *testing.T) {
	s := start(t, 1)
	host, challenge := strings.TrimPrefix(s.URL, "http://"), s.Core().Challenge()
	answer := func(key, challenge string) client.SignIn {
		signed, err := client.SignerKey(s.Keys.Signer(key)).Sign(t.Context(), signature.SignInNamespace, signature.SignInMessage(host, challenge))
		gatetest.Check(t, err)
		return client.SignIn{Challenge: challenge, Signature: signed}
	}
	first := encode(t, answer("nightly", challenge))
	s.Send("", "POST /v1/sessions", first).Want(t, 201)
	s.Send("", "POST /v1/sessions", first).Want(t, 401, "has been used") // a stranger's, and not the key's

	second := answer("nightly", s.Core().Challenge())
	wantLater(t, "a second sign-in", s.Send("", "POST /v1/sessions", encode(t, second)), 429)
	_, _, err := s.Core().SignIn(host, second.Challenge, second.Signature, nil)
	gatetest.Check(t, err) // its challenge was not spent
	s.Send("", "POST /v1/sessions", encode(t, answer("alice", s.Core().Challenge()))).Want(t, 201)
}

func TestPasskeySignInsCountAgainstTheirKey(t *testing.T) {
	s := start(t, slowRate)
	passkey, asJSON := s.Enrol("alice", gatetest.NewPasskey(s.Origin), "alice"), []string{"Origin", s.Origin}
	token, err := s.SessionToken(passkey)
	gatetest.Check(t, err)
	s.Send("", "POST /statements", mebibyte, "Cookie", "countersign="+token, "Origin", s.Origin).Want(t, 400)
	challenge := []byte(s.Core().Challenge())
	wantLater(t, "a sign-in", s.Send("", "POST /sign-in", encode(t, map[string]any{"challenge": challenge, "assertion": passkey.Assert(challenge)}), asJSON...), 429)
}

func TestTheConsoleSaysWhenToComeBack(t *testing.T) {
	s := start(t, slowRate)
	session := []string{"Cookie", s.cookie(), "Origin", s.Origin}
	s.Send("", "GET /tasks", "", session...).Want(t, 200)
	s.Send("", "POST /statements", mebibyte, session...).Want(t, 400)
	wantLater(t, "a script's request", s.Send("", "POST /statements", `{}`, session...), 429)
	wantLater(t, "a page", s.page("/tasks", session[1]).Want(t, 429, "<html", "send it again"), 429)

	s.Send("", "POST /sign-out", "", session...).Want(t, 303)
	s.page("/tasks", session[1]).Want(t, 303)
}

func TestAPageEndsAtItsSizeAndTheClientGoesOn(t *testing.T) {
	s := start(t, admission.DefaultRate)
	agent, alice := s.Agent("soc"), s.As("alice")
	var ids []string
	for i := range 40 {
		text := fmt.Sprintf(`{"text":"%d"}`, i)
		if i%8 == 0 {
			text = mebibyte
		}
		ids = append(ids, agent.Expect("succeeded", "note", text).ID)
	}
	session, err := alice.Session(t.Context())
	gatetest.Check(t, err)
	for _, query := range []string{"limit=1000", "id=" + strings.Join(ids, "&id=")} {
		if page := s.Send(session.Token, "GET /v1/actions?"+query, "").Want(t, 200, `"more":true`); len(page.Body) > 12<<20 {
			t.Errorf("a page has %d bytes", len(page.Body))
		}
	}
	found, err := alice.Actions(t.Context(), client.Filter{Tool: "note"})
	gatetest.Check(t, err)
	named, err := alice.Details(t.Context(), ids)
	gatetest.Check(t, err)
	if len(found) != len(ids) || len(named) != len(ids) {
		t.Fatalf("found %d, and %d by name; want %d", len(found), len(named), len(ids))
	}
	for i, id := range ids {
		if found[len(ids)-1-i].ID != id || named[i].ID != id {
			t.Errorf("action %d is out of place", i)
		}
	}
}

func TestStoppingEndsLongPollsAndFinishesCalls(t *testing.T) {
	s := start(t, admission.DefaultRate)
	agent := s.Agent("soc")
	token, held := agent.Grant.Token, agent.Expect("held", "isolate", `{}`).ID
	person, err := s.As("alice").Session(t.Context())
	gatetest.Check(t, err)
	arrived, release := s.hold()
	var polls, calls sync.WaitGroup
	calls.Go(func() { s.Send(token, "POST /v1/tools/note", `{}`).Want(t, 200, "succeeded") })
	calls.Go(func() { s.Send(token, "POST /mcp?wait=10m", mcpCall("note", `{}`, "")).Want(t, 200, "succeeded") })
	s.eventually("both calls reach the upstream", func() bool { return arrived.Load() == 2 })
	polls.Go(func() {
		if made, err := agent.Action(t.Context(), held, time.Minute); err != nil || made.State != client.Held {
			t.Errorf("got %+v, %v", made, err)
		}
	})
	polls.Go(func() {
		s.Send(token, "POST /mcp", mcpCall("action_status", `{"id":"`+held+`","wait_seconds":45}`, "")).Want(t, 200, "held")
	})
	polls.Go(func() {
		s.Send(person.Token, fmt.Sprint("GET /v1/events?wait=1m&from=", s.Core().View().Size), "").Want(t, 200, `"events":[]`)
	})
	s.wantMetrics("places_taken 4")
	s.eventually("the poll for events is under way", func() bool { return waitingIn("awaitEntry") })

	calls.Go(s.stop)
	polls.Wait() // they would outlast the upstream's timeout, and then the calls would fail
	release()
	calls.Wait()
}

// waitingIn reports whether any goroutine is inside a function of this name.
func waitingIn(function string) bool {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // it writes to memory
	return strings.Contains(stacks.String(), function)
}
