//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// An upstream is the API behind the gate, and the receiver of its notices.
type upstream struct {
	url     string
	journal *journal
	// refunded holds the idempotency keys that /refund has acted on.
	refunded sync.Map
	mischief atomic.Pointer[mischief]

	mu sync.Mutex
	// notices counts the deliveries of each action's notice.
	notices map[string]int
}

// A mischief takes one request in the upstream's place. It has the effect by calling act.
type mischief func(w http.ResponseWriter, r *http.Request, act func())

func startUpstream(t *testing.T, j *journal) *upstream {
	u := &upstream{journal: j, notices: map[string]int{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /{tool}", u.write)
	routes.HandleFunc("GET /refund", u.lookUp)
	routes.HandleFunc("POST /notices", u.receive)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	u.url = server.URL
	return u
}

// once has m take the next write.
func (u *upstream) once(m mischief) { u.mischief.Store(&m) }

func onlyAnswers(status int) mischief {
	return func(w http.ResponseWriter, _ *http.Request, _ func()) { w.WriteHeader(status) }
}

func actsAndAnswers(status int) mischief {
	return func(w http.ResponseWriter, _ *http.Request, act func()) {
		act()
		w.WriteHeader(status)
	}
}

// holdsUp keeps the next write waiting, after its effect, until letGo is called. The function arrived waits for that write.
func (u *upstream) holdsUp(t *testing.T) (arrived, letGo func()) {
	var here atomic.Bool
	going, letGo := context.WithCancel(t.Context())
	u.once(func(_ http.ResponseWriter, _ *http.Request, act func()) {
		act()
		here.Store(true)
		<-going.Done()
	})
	return func() { gatetest.Eventually(t, "the request reached the upstream", here.Load) }, letGo
}

func (u *upstream) write(w http.ResponseWriter, r *http.Request) {
	var body struct{ Nonce string }
	if err := json.Unmarshal(readAll(r.Body), &body); err != nil { // its sender died half way
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	act := func() {
		if r.PathValue("tool") == "refund" {
			if _, repeat := u.refunded.LoadOrStore(r.Header.Get("Idempotency-Key"), true); repeat {
				return
			}
		}
		u.journal.happened(r.PathValue("tool"), body.Nonce, 1)
	}
	if m := u.mischief.Swap(nil); m != nil {
		(*m)(w, r, act)
		return
	}
	act()
	time.Sleep(rand.N(10 * time.Millisecond)) // room for a kill between the effect and its record
	fmt.Fprint(w, `{"status":"done"}`)
}

func (u *upstream) lookUp(w http.ResponseWriter, r *http.Request) {
	if _, done := u.refunded.Load(r.FormValue("key")); !done {
		http.NotFound(w, r)
		return
	}
	fmt.Fprint(w, `{"status":"done"}`)
}

func (u *upstream) receive(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Data struct{ Notices []struct{ Action string } }
	}
	if err := json.Unmarshal(readAll(r.Body), &message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, n := range message.Data.Notices {
		u.notices[n.Action]++
	}
}

func (u *upstream) noticesOf(id string) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.notices[id]
}

// readAll reads to the end, after which a server notices a caller that hangs up.
func readAll(r io.Reader) []byte {
	body, _ := io.ReadAll(r) // what is cut short does not parse
	return body
}
