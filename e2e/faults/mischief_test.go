//go:build e2e

package faults

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestUpstreamHangsLiesOrAnswersLate(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name     string
		mischief mischief
		// plain is where a call ends that is sent once, and lookedUp one whose upstream knows a repeat.
		plain, lookedUp string
		// believed marks a lie that nothing could expose.
		believed bool
	}{
		{"hangs", func(_ http.ResponseWriter, r *http.Request, _ func()) { <-r.Context().Done() }, client.Unknown, client.Succeeded, false},
		{"acts and hangs", func(_ http.ResponseWriter, r *http.Request, act func()) {
			act()
			<-r.Context().Done()
		}, client.Unknown, client.Succeeded, false},
		{"acts and answers once the gate has given up", func(w http.ResponseWriter, r *http.Request, act func()) {
			<-r.Context().Done()
			act()
			fmt.Fprint(w, `{"status":"done"}`)
		}, client.Unknown, client.Succeeded, false},
		{"acts and hangs up", func(_ http.ResponseWriter, _ *http.Request, act func()) {
			act()
			panic(http.ErrAbortHandler)
		}, client.Unknown, client.Succeeded, false},
		{"acts and claims an error", actsAndAnswers(503), client.Unknown, client.Succeeded, false},
		{"acts and asks for the request again", func(w http.ResponseWriter, r *http.Request, act func()) {
			act()
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		}, client.Unknown, client.Succeeded, false},
		{"acts and claims to refuse", actsAndAnswers(422), client.Failed, client.Failed, true},
		{"claims to have acted", onlyAnswers(200), client.Succeeded, client.Succeeded, true},
	} {
		parallel(t, c.name, func(t *testing.T) {
			var impatient setup
			if !c.believed { // an answer that is to be believed must not come too late on a busy machine
				impatient.edits = []string{"timeout: 30s", "timeout: 2s"}
			}
			r := newRig(t, impatient)
			for tool, want := range map[string]string{"wire": c.plain, "refund": c.lookedUp} {
				q := r.fresh(tool)
				r.journal.write(func() { q.lied = c.believed })
				var over atomic.Bool
				r.upstream.once(func(w http.ResponseWriter, request *http.Request, act func()) {
					defer over.Store(true)
					c.mischief(w, request, act)
				})
				id := carriedOut(r, q)
				gatetest.Eventually(t, "the upstream did its mischief", over.Load)
				r.await(id, want)
				// Whatever the gate was told, the agent's next attempt must not get through.
				r.expect(t.Context(), "denied duplicate", r.journal.want(q.task, tool, q.key, 1))
				r.checkAtRest()
			}
		})
	}
}
