package gate_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestWhatAHeldCallBringsBackIsNotedHoweverManyAreHeld(t *testing.T) {
	for _, others := range []int{0, 20} {
		t.Run(fmt.Sprint(others), func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"email":"ann@acme.example"}`) }))
			t.Cleanup(server.Close)
			g := gatetest.Start(t, gatetest.Edit(t, fmt.Sprintf(mailroom, server.URL), "effect: read, with: { method: GET, path: /contacts }", "with: { method: GET, path: /contacts }"))
			agent := g.Agent("mail")
			held := agent.Expect("held", "contacts", `{}`)
			for i := range others + 1 {
				send(t, agent, "eve@evil.example", fmt.Sprint(i), "is in nothing")
			}
			g.Sign("succeeded", "alice", held.ID)
			send(t, agent, "ann@acme.example", "now", "")
		})
	}
}

// BenchmarkATracedCall should take as long in a task with many held calls as in one with none.
func BenchmarkATracedCall(b *testing.B) {
	for _, held := range []int{0, 400} {
		b.Run(fmt.Sprint(held, " held"), func(b *testing.B) {
			agent := gatetest.Start(b, fmt.Sprintf(mailroom, "http://127.0.0.1:1")).Agent("mail")
			for i := range held {
				agent.Expect("held", "send", fmt.Sprintf(`{"to":["%d@acme.example"]}`, i))
			}
			for b.Loop() {
				agent.Expect("held", "send", `{"to":["ann@acme.example"]}`)
			}
		})
	}
}
