package port

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/server/admission"
)

// pipes is a port in memory, so that the real time limits can run on a fake clock.
type pipes struct {
	net.Listener
	accepted chan net.Conn
}

func (p pipes) Accept() (net.Conn, error) {
	if c, open := <-p.accepted; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p.accepted)
	return nil
}

type rig struct {
	*Listener
	t      *testing.T
	stop   context.CancelFunc
	served chan error
	// failed gets the error that ends an export.
	failed chan error
}

const exportBytes = 2 << 20

func start(t *testing.T, drain time.Duration) *rig {
	quiet := slog.New(slog.DiscardHandler)
	ctx, stop := context.WithCancel(context.Background())
	r := &rig{&Listener{Listener: pipes{accepted: make(chan net.Conn)}, log: quiet, most: 4}, t, stop, make(chan error, 1), make(chan error, 1)}
	handler := Guard(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		if in.URL.RawQuery == "known" {
			_ = admission.Of(in.Context()).Admit(entry.Caller{Name: "alice"}, true, nil)
		}
		switch in.URL.Path {
		case "/export":
			_, err := w.Write(make([]byte, exportBytes))
			r.failed <- err
		case "/body":
			_, err := io.ReadAll(in.Body)
			r.failed <- err
		case "/poll":
			_, _ = admission.Poll(in.Context(), 10*time.Minute, func(ctx context.Context, wait time.Duration) (bool, error) { return pause(ctx, wait), nil })
		case "/call":
			if !pause(in.Context(), 30*time.Second) {
				w.WriteHeader(http.StatusInternalServerError)
			}
		case "/hang":
			<-in.Context().Done()
		case "/upstream": // a call goes on without its caller
			time.Sleep(5 * time.Minute)
		case "/ready":
			if admission.Leaving(in.Context()) {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}
	}), func(*http.Request) *action.Reason { return nil }, quiet)
	go func() {
		r.served <- ServeAndDrain(ctx, r.Listener, handler, drain)
		close(r.served)
	}()
	t.Cleanup(func() {
		stop()
		<-r.served
		time.Sleep(time.Second) // net/http lingers over a connection that it has cut
	})
	return r
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *rig) dial(text string) net.Conn {
	client, server := net.Pipe()
	r.t.Cleanup(func() { client.Close() })
	r.Listener.Listener.(pipes).accepted <- server
	if text != "" {
		_, _ = io.WriteString(client, text) // the reading shows a failure
	}
	synctest.Wait()
	return client
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }

// answer returns the status, or 0 if the connection ends without one.
func answer(c net.Conn) (status int, closes bool) {
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		return 0, true
	}
	response.Body.Close()
	return response.StatusCode, response.Close
}

// wantAnswer allows for the pauses between net/http's looks at a connection.
func wantAnswer(t *testing.T, what string, c net.Conn, status int, since time.Time, after time.Duration) {
	t.Helper()
	if got, _ := answer(c); got != status || time.Since(since) < after || time.Since(since) > after+time.Second {
		t.Errorf("%s: got %d after %s; want %d after %s", what, got, time.Since(since), status, after)
	}
}

func TestSlowClientsAreCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		sends string
		after time.Duration
	}{
		"silent":        {"", 10 * time.Second},
		"half a header": {"GET / HTTP/1.1\r\nAccept: */*\r\n", 10 * time.Second},
		"half a body":   {"POST /body HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{", 2 * time.Minute}, // a minute more to take the refusal
		"never reading": {get("/export"), time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, 0)
			r.dial(c.sends)
			time.Sleep(c.after - time.Second)
			before, _ := r.Connections()
			time.Sleep(2 * time.Second)
			if after, _ := r.Connections(); before != 1 || after != 0 {
				t.Errorf("%s: %d connections just before %s, and %d just after", name, before, c.after, after)
			}
			if strings.Contains(c.sends, "Host: ") && <-r.failed == nil {
				t.Errorf("%s: the handler was not told", name)
			}
		})
	}
}

func TestLongPollsAndSlowExportsAreNotCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, 0), time.Now()
		wantAnswer(t, "a long poll", r.dial(get("/poll")), 200, began, 10*time.Minute)

		response, err := http.ReadResponse(bufio.NewReader(r.dial(get("/export"))), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		var read, n int64
		for ; err == nil; read += n {
			time.Sleep(10 * time.Second)
			n, err = io.CopyN(io.Discard, response.Body, 32<<10)
		}
		if err := <-r.failed; read != exportBytes || err != nil {
			t.Errorf("read %d bytes of the export, which ended with %v", read, err)
		}
	})
}

func TestAnswersThatFindNoPlacesAreCutOffSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, 0), time.Now()
		const fit = 512 / (1 + exportBytes>>16)
		r.most = fit + 1
		for range fit + 1 {
			r.dial(get("/export?known"))
		}
		for i := range fit + 1 {
			after := time.Minute
			if i == 0 {
				after /= 2
			}
			if err := <-r.failed; err == nil || time.Since(began) != after {
				t.Errorf("answer %d ended with %v after %s; want %s", i, err, time.Since(began), after)
			}
		}
	})
}

func TestUnusedConnectionsMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, 0), time.Now()
		busy, lately := r.dial(get("/call?known")), r.dial(get("/?known"))
		wantAnswer(t, "a known caller", lately, 200, began, 0)
		stranger, silent := r.dial(get("/call")), r.dial("")
		r.dial("")
		r.dial("")
		wantAnswer(t, "a stranger's connection", stranger, 0, began, 0)
		wantAnswer(t, "a silent connection", silent, 0, began, 0)
		_, _ = io.WriteString(lately, get("/"))
		wantAnswer(t, "a connection that was used lately", lately, 200, began, 0)

		for range 100 {
			r.dial("")
		}
		wantAnswer(t, "a signer, in a flood of connections", r.dial(get("/?known")), 200, began, 0)
		if open, shed := r.Connections(); open != 4 || shed != 103 {
			t.Errorf("%d are open and %d were closed", open, shed)
		}
		for range 3 {
			r.dial(get("/poll?known"))
		}
		wantAnswer(t, "one too many, with all the others busy", r.dial(""), 0, began, 0)
		wantAnswer(t, "the call that was under way", busy, 200, began, 30*time.Second)
	})
}

func TestStopping(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, 10*time.Second), time.Now()
		wantAnswer(t, "ready", r.dial(get("/ready")), 200, began, 0)
		poll := r.dial(get("/poll"))
		r.stop()
		time.Sleep(9 * time.Second)
		if status, closes := answer(r.dial(get("/ready"))); status != 503 || !closes {
			t.Errorf("while it drains: got %d, and told to connect anew: %t", status, closes)
		}
		call := r.dial(get("/call"))
		wantAnswer(t, "a long poll", poll, 200, began, 10*time.Second)
		wantAnswer(t, "a call", call, 200, began, 39*time.Second)
		if err := <-r.served; err != nil {
			t.Error(err)
		}
	})
}

func TestStoppingEndsAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, 0), time.Now()
		hung := r.dial(get("/hang"))
		r.stop()
		wantAnswer(t, "a request that never ends", hung, 0, began, time.Minute)
		if err := <-r.served; err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("got %v", err)
		}
	})
}

// The gate closes its log next, and the call's outcome would be lost.
func TestStoppingWaitsForACallThatWasCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := start(t, 0), time.Now()
		call := r.dial(get("/upstream"))
		r.stop()
		wantAnswer(t, "its caller", call, 0, began, time.Minute)
		if <-r.served; time.Since(began) != 5*time.Minute {
			t.Errorf("serving ended after %s", time.Since(began))
			time.Sleep(5 * time.Minute)
		}
	})
}
