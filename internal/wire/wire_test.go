package wire

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// An upstream counts what reaches it. It takes a request to /drop, and hangs up with no answer.
type upstream struct {
	*httptest.Server
	wire                     *Wire
	opened, closed, requests atomic.Int64
	// rude makes it hang up after each answer, without saying so.
	rude atomic.Bool
}

func start(t *testing.T) *upstream {
	t.Parallel()
	u := &upstream{wire: New(1 << 10)}
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/drop" {
			panic(http.ErrAbortHandler)
		}
		if u.rude.Load() {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			conn.Close()
		}
	}))
	u.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			u.opened.Add(1)
		case http.StateClosed:
			u.closed.Add(1)
		}
	}
	u.Start()
	t.Cleanup(u.Close)
	return u
}

// patient lets a slow machine reuse a connection as a quick one would.
func (u *upstream) patient() *upstream {
	u.wire.recent.IdleConnTimeout = time.Hour
	return u
}

type call struct{ method, body, header string }

var write = call{method: http.MethodPost, body: "{}"}

func (u *upstream) send(t *testing.T, effect action.Effect, path string, c call) (connected bool, err error) {
	request, err := http.NewRequestWithContext(t.Context(), c.method, u.URL+path, strings.NewReader(c.body))
	if err != nil {
		return false, err
	}
	if c.header != "" {
		request.Header.Set(c.header, "1")
	}
	response, connected, err := u.wire.SendOn(ReuseFor(effect), request) //nolint:bodyclose // Read closes it
	if err == nil {
		_, err = Read(t.Context(), response.Body, 100)
	}
	return connected, err
}

func (u *upstream) succeed(t *testing.T, effect action.Effect, times int) {
	t.Helper()
	for range times {
		if _, err := u.send(t, effect, "/", write); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyWhatNeedsNoSignatureSharesAConnection(t *testing.T) {
	for effect, want := range map[action.Effect]int64{action.Read: 1, action.Reversible: 1, action.Irreversible: 3, action.Widening: 3, "": 3} {
		t.Run(string(effect), func(t *testing.T) {
			u := start(t).patient()
			if u.succeed(t, effect, 3); u.opened.Load() != want {
				t.Errorf("three calls took %d connections; want %d", u.opened.Load(), want)
			}
		})
	}
}

func TestAWriteOfAnyShapeIsNeverRepeated(t *testing.T) {
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "GET", "HEAD", "OPTIONS"} {
		for _, body := range []string{"", "{}"} {
			for _, header := range []string{"", "idempotency-key", "X-Idempotency-Key"} {
				t.Run(method+body+header, func(t *testing.T) {
					u := start(t).patient()
					u.succeed(t, action.Reversible, 1)
					connected, err := u.send(t, action.Reversible, "/drop", call{method, body, header})
					if arrived := u.requests.Load() - 1; err == nil || !connected || arrived != 1 {
						t.Errorf("it arrived %d times, and gave %v with connected %t; want once, in doubt", arrived, err, connected)
					}
				})
			}
		}
	}
}

func TestAWritesConnectionIsGivenUpOnceIdle(t *testing.T) {
	u := start(t)
	u.succeed(t, action.Reversible, 1)
	for until := time.Now().Add(u.wire.pooled.IdleConnTimeout * 2 / 3); u.closed.Load() == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(until) {
			t.Fatal("it is kept as long as a read's")
		}
	}
}

func TestOneLostConnectionEndsReuse(t *testing.T) {
	u := start(t).patient()
	u.succeed(t, action.Reversible, 1)
	if _, err := u.send(t, action.Reversible, "/drop", write); err == nil {
		t.Fatal("the connection was not lost")
	}
	if u.succeed(t, action.Reversible, 3); u.opened.Load() != 4 {
		t.Errorf("%d connections were opened; want one before the loss, and one for each of three calls after it", u.opened.Load())
	}
}

func TestAnUpstreamThatHangsUpUnannouncedLeavesFewInDoubt(t *testing.T) {
	const callers, calls = 8, 50
	u := start(t)
	u.rude.Store(true)
	var answered atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			doubts := 0
			for range calls {
				if _, err := u.send(t, action.Reversible, "/", write); err == nil {
					answered.Add(1)
				} else if doubts++; doubts > 1 {
					t.Errorf("a second call of one caller failed: %v", err)
				}
			}
		})
	}
	if group.Wait(); u.requests.Load() != answered.Load() {
		t.Errorf("%d requests arrived, and %d were answered", u.requests.Load(), answered.Load())
	}
}
