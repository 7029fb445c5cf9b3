package http_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// refunds is an upstream that does a refund once for each key, and tells its status.
type refunds struct {
	*upstream
	mu sync.Mutex
	// script has what happens to the next refunds: lose, drop, or a status to answer with.
	script []string
	keys   []string
	done   map[string]bool
	// listed is the reply to a look-up of a refund that was done.
	listed string
}

const (
	header   = "idempotency: { header: Idempotency-Key }"
	remember = "idempotency: { header: Idempotency-Key, remembered_for: 1h }"
	lookUp   = `lookup: { path: /refunds, query: { key: "{idempotency_key}" }, field: data.status, succeeded: done, failed: [bounced, 7], pending: queued }`
	done     = `{"data":[{"status":"done"}]}`
)

// startRefunds has the tools signed and unsigned, which differ in their effect alone.
func startRefunds(t *testing.T, with, listed string, script ...string) (*fixture, *refunds, string) {
	t.Helper()
	api := &refunds{script: script, done: map[string]bool{}, listed: listed}
	api.upstream = serve(t, func(w http.ResponseWriter, r *http.Request) {
		api.mu.Lock()
		defer api.mu.Unlock()
		if r.Method == http.MethodGet {
			if api.done[r.URL.Query().Get("key")] {
				fmt.Fprint(w, api.listed)
			} else {
				http.NotFound(w, r)
			}
			return
		}
		key, step := r.Header.Get("Idempotency-Key"), "201"
		if len(api.script) > 0 {
			step, api.script = api.script[0], api.script[1:]
		}
		api.keys = append(api.keys, key)
		api.done[key] = api.done[key] || step == "lose" || step[0] == '2'
		var status int
		if _, err := fmt.Sscan(step, &status); err != nil {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	})
	secret := filepath.Join(t.TempDir(), "secret")
	gatetest.Check(t, os.WriteFile(secret, []byte("first-secret"), 0o600))
	tool := fmt.Sprintf("use: api.request, with: { method: POST, path: /refunds, %s }, input: { type: object, required: [order], properties: { order: {} } }", with)
	f := startTools(t, fmt.Sprintf("url: %q, bearer: { file: %q }", api.URL, secret),
		"signed: { unique: [order], "+tool+" }", "unsigned: { unique: [order], effect: reversible, "+tool+" }", "free: { effect: reversible, "+tool+" }")
	return f, api, secret
}

// sent returns the key of each refund that was asked for.
func (api *refunds) sent() []string {
	api.mu.Lock()
	defer api.mu.Unlock()
	return api.keys[:len(api.keys):len(api.keys)]
}

func (api *refunds) wantOneKey(t *testing.T, times int) {
	t.Helper()
	if keys := api.sent(); len(keys) != times || times > 0 && (len(keys[0]) != 36 || strings.Count(fmt.Sprint(keys), keys[0]) != times) {
		t.Errorf("the upstream got the keys %q; want one, %d times", keys, times)
	}
}

func (api *refunds) list(reply string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.listed = reply
}

func TestLostReplyIsSettledOnlyAsConfigured(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		with, listed, script, want string
		requests                   int
	}{
		"a header alone":         {header, "", "lose", "unknown upstream no answer", 1},
		"remembered":             {remember, "", "lose", "succeeded", 2},
		"in flight":              {remember, "", "503 409", "succeeded", 3},
		"the repeat is refused":  {remember, "", "lose 422 422", "unknown upstream no answer", 3},
		"the first is refused":   {remember, "", "409", "failed upstream 409", 1},
		"looked up":              {remember + ", " + lookUp, done, "lose", "succeeded", 1},
		"not found, sent again":  {remember + ", " + lookUp, done, "drop", "succeeded", 2},
		"not found":              {header + ", " + lookUp, done, "drop", "unknown", 1},
		"found to have failed":   {header + ", " + lookUp, `{"data":{"status":7}}`, "lose", `failed upstream status is "7"`, 1},
		"found waiting":          {header + ", " + lookUp, `{"data":{"status":"queued"}}`, "lose", "submitted", 1},
		"an empty list":          {header + ", " + lookUp, `{"data":[]}`, "lose", "unknown", 1},
		"an ignored filter":      {header + ", " + lookUp, `{"data":[{"status":"done"},{"status":"done"}]}`, "lose", "unknown", 1},
		"a status not listed":    {header + ", " + lookUp, `{"data":{"status":"other"}}`, "lose", "unknown", 1},
		"a status that is twice": {header + ", " + lookUp, `{"data":{"status":"done","status":"bounced"}}`, "lose", "unknown", 1},
		"a login page":           {header + ", " + lookUp, `done`, "lose", "unknown", 1},
	} {
		for _, tool := range []string{"signed", "unsigned"} {
			t.Run(name+"/"+tool, func(t *testing.T) {
				t.Parallel()
				f, api, _ := startRefunds(t, c.with, c.listed, strings.Fields(c.script)...)
				f.run(c.want, tool, `{"order":1}`)
				f.run("denied duplicate", tool, `{"order":1.0}`) // the agent plans a new call
				api.wantOneKey(t, c.requests)
			})
		}
	}
}

func TestKeyFollowsTheBusinessKeyOrElseTheAction(t *testing.T) {
	t.Parallel()
	f, api, _ := startRefunds(t, header, "", "lose")
	f.Govern("alice", "gate.settle", fmt.Sprintf(`{"actions":[%q],"outcome":"failed"}`, f.run("unknown", "signed", `{"order":"A1"}`).ID))
	f.run("succeeded", "signed", `{"order":" a1"}`)
	api.wantOneKey(t, 2)
	f.run("succeeded", "signed", `{"order":"A2"}`)
	f.run("succeeded", "free", `{"order":"A1"}`)
	f.run("succeeded", "free", `{"order":"A1"}`)
	if keys := api.sent(); keys[2] == keys[0] || keys[3] == keys[0] || keys[3] == keys[4] {
		t.Errorf("the keys are %q", keys)
	}
}

func TestRestartResendsOnlyWhileTheUpstreamRemembers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		with    string
		at      gatetest.Fault
		later   time.Duration
		secret  string
		want    string
		resends int
	}{
		"not sent yet":     {remember, gatetest.AfterDispatch, 0, "first-secret", "succeeded", 1},
		"sent":             {remember, gatetest.AfterRelease, 0, "first-secret", "succeeded", 1},
		"nearly forgotten": {remember, gatetest.AfterRelease, 55 * time.Minute, "first-secret", "unknown upstream too old", 0},
		"another secret":   {remember, gatetest.AfterRelease, 0, "second-secret", "unknown upstream have changed", 0},
		"a header alone":   {header, gatetest.AfterRelease, 0, "first-secret", "unknown upstream interrupted", 0},
		"looked up":        {remember + ", " + lookUp, gatetest.AfterRelease, 48 * time.Hour, "second-secret", "succeeded", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, api, secret := startRefunds(t, c.with, done)
			id := f.agent.Expect("held", "signed", `{"order":1}`).ID
			f.CrashWhileSigning(c.at, "alice", id)
			before := len(api.sent()) // a gate that is stopping may yet take the action up
			f.Advance(c.later)
			gatetest.Check(t, os.WriteFile(secret, []byte(c.secret), 0o600))
			f.Restart()
			f.Await(c.want, "alice", id)
			api.wantOneKey(t, before+c.resends)
		})
	}
}

func TestPollingSettlesLater(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"signed", "unsigned", "free"} {
		for first, state := range map[string]string{"lose": "unknown", "202": "submitted"} {
			t.Run(tool+"/"+first, func(t *testing.T) {
				t.Parallel()
				f, api, _ := startRefunds(t, header+", result: { redact: card }, "+lookUp, "{}", first)
				id := f.run(state, tool, `{"order":1}`).ID
				f.Stop()
				api.list(`{"data":{"status":"done","card":4111}}`)
				f.Restart()
				if got := f.settled(id); got.State != "succeeded" || string(got.Result) != `{"data":{"status":"done","card":"[redacted]"}}` {
					t.Errorf("it is %s, with the result %s", got.State, got.Result)
				}
				api.wantOneKey(t, 1)
			})
		}
	}
}

func TestCredentialsDoNotFollowAnOldAddress(t *testing.T) {
	t.Parallel()
	f, old, _ := startRefunds(t, header+", "+lookUp, "{}", "lose", "lose")
	f.run("unknown", "signed", `{"order":1}`)
	f.run("unknown", "free", `{"order":1}`)
	moved := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusAccepted)
		} else {
			fmt.Fprint(w, done)
		}
	})
	text, err := os.ReadFile(f.Path("gate.yaml"))
	gatetest.Check(t, err)
	next, err := config.Parse([]byte(gatetest.Edit(t, string(text), old.URL, moved.URL)), f.Dir, app.Kinds)
	gatetest.Check(t, err)
	f.Govern("alice", "gate.apply", fmt.Sprintf(`{"config":%q}`, next.Stored))
	f.Restart() // which ends any round that began under the old settings
	old.take()
	// The round that settles this one has been through the older two.
	if got := f.settled(f.call("free", `{"order":2}`).ID); got.State != "succeeded" {
		t.Errorf("it is %s", got.State)
	}
	old.want(t)
}

func TestArgumentsOnlyFillInALookUp(t *testing.T) {
	t.Parallel()
	f, api, _ := startRefunds(t, `lookup: { path: "/orders/{order}", query: { q: "ref = {order}" }, field: paid, succeeded: true }`, "", "drop")
	f.run("denied invalid_argument order", "free", `{"order":".."}`)
	f.run("unknown", "free", `{"order":"a/{idempotency_key}&b"}`)
	const escaped = "a%2F%7Bidempotency_key%7D%26b"
	if got := api.take(); len(got) < 2 || got[1] != "GET /orders/"+escaped+"?q=ref%20%3D%20"+escaped {
		t.Errorf("the upstream got %q", got)
	}
}
