package governance_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/notice"
)

func await[T any](t *testing.T, c <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-c:
	case <-time.After(time.Minute):
		t.Fatal("the receiver was never called")
	}
	return got
}

func TestEveryEventReachesAWebhookThatWasDown(t *testing.T) {
	const secret, injected = "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0", "CLICKHERE"
	secretFile := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secretFile, []byte(secret), 0o600))
	var up atomic.Bool
	missed, delivered := make(chan struct{}, 100), make(chan []byte, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/rejected":
			http.Error(w, injected, http.StatusBadRequest)
		case r.URL.Path == "/lost":
			panic(http.ErrAbortHandler)
		case up.Load():
			delivered <- body
		default:
			missed <- struct{}{}
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	f := start(t, "add_payee, pay]", "add_payee, pay, send]", "ttl: 1h", "ttl: 1h, suspend_after: 2", "tools:\n", fmt.Sprintf(`  desk: { type: http, url: %[1]q, bearer: { file: %[2]q } }
notify:
  hook: { type: webhook, endpoint: "%[1]s/hook", secret: { file: %[2]q } }
tools:
  send:
    use: desk.request
    with: { method: POST, path: "/{to}" }
    input: { type: object, required: [to], properties: { to: { type: string }, text: { type: string } } }
`, server.URL, secretFile))

	agent := f.Agent("payables")
	f.Sign("submitted", "bob", agent.Expect("held", "pay", noted(injected, injected)).ID)
	f.Sign("failed", "erin", agent.Expect("held", "send", `{"to":"rejected","text":"`+injected+`"}`).ID)
	f.Sign("unknown", "erin", agent.Expect("held", "send", `{"to":"lost","text":"`+injected+`"}`).ID)
	ignored := agent.Expect("held", "add_payee", payee(stranger, injected)).ID
	agent.Expect("denied", injected, `{}`)
	agent.Expect("denied", "pay", gatetest.Payment(stranger, "1.00", injected))
	f.Advance(6*24*time.Hour + time.Hour)
	reminded := func(e client.Event) bool { return e.What == "reminded" }
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp) && !slices.ContainsFunc(f.detail(ignored).History, reminded); {
		time.Sleep(50 * time.Millisecond)
	}
	f.Advance(24 * time.Hour)
	f.Await("expired", "erin", ignored)
	f.call("succeeded", "dave", "gate.freeze", `{}`)
	check(t, f.refuse("recovery", f.proposeRecovery("bob")))
	f.Sign("held", "recovery", f.proposeRecovery("alice"))

	await(t, missed)
	f.Stop()
	up.Store(true)
	f.Restart()
	var message struct {
		Data struct {
			Notices []notice.Notice `json:"notices"`
		} `json:"data"`
	}
	told := map[notice.Event]int{}
	for told[notice.Recovery] == 0 {
		body := await(t, delivered)
		if strings.Contains(string(body), injected) || strings.Contains(string(body), secret) {
			t.Errorf("the agent's words or a secret are in %s", body)
		}
		check(t, json.Unmarshal(body, &message))
		for _, n := range message.Data.Notices {
			told[n.Event]++
		}
	}
	ofBanks := []notice.Event{notice.Rail, notice.Returned, notice.Statement, notice.Unconfirmed} // told with the stories of payments and rails
	for _, event := range slices.DeleteFunc(notice.Events(), func(e notice.Event) bool { return slices.Contains(ofBanks, e) }) {
		if n := told[event]; n == 0 || n > 1 && !slices.Contains([]notice.Event{notice.Held, notice.Denied, notice.Succeeded}, event) {
			t.Errorf("%s was told %d times", event, n)
		}
	}
	f.Verify("erin")
}
