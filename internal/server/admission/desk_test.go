package admission

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

func newDesk(rate int) *Desk { return NewDesk(rate, slog.New(slog.DiscardHandler)) }

func task(n int) entry.Caller { return entry.Caller{Task: action.NewID(int64(n+1), action.Entropy{})} }

// byThousands gives each thousand tasks a starter.
type byThousands struct{}

func (byThousands) StarterOf(_ context.Context, agent entry.Caller) (string, error) {
	return fmt.Sprint((agent.Task.Index() - 1) / 1000), nil
}

// open begins a request with a body of this length. It is under way until end is called.
func open(d *Desk, length int64) *Pass {
	p := &Pass{ResponseWriter: httptest.NewRecorder(), desk: d}
	p.request = http.Request{ContentLength: length, Body: http.NoBody, RemoteAddr: "192.0.2.1:1"}
	return p
}

// admitted counts the requests that get in, one after another, before the first that does not.
func admitted(d *Desk, caller entry.Caller, length int64, use func(*Pass)) (n int, last *Pass) {
	for ; ; n++ {
		p := open(d, length)
		if p.Admit(caller, !caller.IsAgent(), byThousands{}) != nil {
			return n, p
		}
		use(p)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v; want %v", what, got, want)
	}
}

func TestRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(0)
		n, last := admitted(d, task(0), 100, (*Pass).end)
		want(t, "at once", n, 60_000)
		want(t, "Retry-After", last.Header().Get("Retry-After"), "1")
		want(t, "another task", open(d, 0).Admit(task(1), false, byThousands{}), nil)
		time.Sleep(time.Second)
		n, _ = admitted(d, task(0), 100, (*Pass).end)
		want(t, "a second later", n, 1000)
		time.Sleep(time.Hour)
		n, _ = admitted(d, task(0), 100, (*Pass).end)
		want(t, "after a rest", n, 60_000)
		want(t, "counted", d.TurnedAway(Rate), 3)
	})
}

func TestRetryAfterIsWhenThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(2)
		_, last := admitted(d, task(0), 0, (*Pass).end)
		want(t, "Retry-After", last.Header().Get("Retry-After"), "30")
		time.Sleep(29 * time.Second)
		want(t, "refused early", open(d, 0).Admit(task(0), false, byThousands{}) != nil, true)
		time.Sleep(time.Second)
		want(t, "on time", open(d, 0).Admit(task(0), false, byThousands{}), nil)
	})
}

func TestBytesCountAgainstTheRate(t *testing.T) {
	const mebibyte = 1 << 20
	large := make([]byte, mebibyte)
	for name, c := range map[string]struct {
		length int64
		use    func(*Pass)
	}{
		"a body":                      {mebibyte, func(*Pass) {}},
		"a body of no told length":    {-1, func(p *Pass) { p.Received(mebibyte) }},
		"an upload, which is spooled": {512 * mebibyte, func(*Pass) {}},
		"an answer":                   {0, func(p *Pass) { p.Recorded(mebibyte); _, _ = p.Write(large) }},
		"a result nobody waited for":  {0, func(p *Pass) { p.ended.Store(true); p.Recorded(mebibyte) }},
	} {
		synctest.Test(t, func(t *testing.T) {
			n, _ := admitted(newDesk(2570), task(0), c.length, func(p *Pass) { c.use(p); p.end() })
			want(t, name, n, 10)
		})
	}
	synctest.Test(t, func(t *testing.T) {
		n, _ := admitted(newDesk(20), entry.Caller{Name: "alice"}, 0, func(p *Pass) { _, _ = p.Write(large); p.end() })
		want(t, "a person's exports", n, 20)
	})
}

func TestPlaces(t *testing.T) {
	for _, c := range []struct {
		length, received int64
		want             int
	}{{100, 100, 512}, {1 << 20, 1 << 20, 30}, {-1, 1 << 20, 30}, {-1, 100, 496}} {
		d := newDesk(0)
		var held []*Pass
		n, _ := admitted(d, task(0), c.length, func(p *Pass) {
			p.Received(int(c.received))
			held = append(held, p)
		})
		want(t, fmt.Sprint("under way: ", c), n, c.want)
		want(t, "counted", d.TurnedAway(Concurrency), 1)
		for _, p := range held {
			p.end()
		}
		want(t, "places left taken", d.PlacesTaken(), 0)
		want(t, "afterwards", open(d, c.length).Admit(task(0), false, byThousands{}), nil)
	}
}

func TestNoisyTasksLeaveRoomForQuietOnesAndPeople(t *testing.T) {
	d, keep := newDesk(0), func(*Pass) {}
	for i := range 20 {
		admitted(d, task(i), 0, keep)
	}
	n, _ := admitted(d, task(20), 0, keep)
	want(t, "a quiet task, beside twenty noisy ones", n, fewPlaces)
	for i := 21; i < 200; i++ {
		admitted(d, task(i), 0, keep)
	}
	want(t, "the places of one starter alone", d.PlacesTaken(), sharedPlaces*7/8)
	want(t, "one more task", open(d, 0).Admit(task(200), false, byThousands{}), error(errCrowd))
	want(t, "the starter itself", open(d, 0).Admit(entry.Caller{Name: "0"}, false, nil), nil)
	n, _ = admitted(d, task(1000), 0, keep)
	want(t, "another starter's task", n, 255)
	n, _ = admitted(d, entry.Caller{Name: "alice"}, 0, keep)
	want(t, "a person", n, callerPlaces)
}

// Whenever a request ends, the starters that came first have the first try at its place.
func TestStartersEndUpLevel(t *testing.T) {
	d := newDesk(0)
	var held [3][]*Pass
	for range 2 * sharedPlaces {
		for starter := range held {
			if len(held[starter]) > 0 {
				held[starter][0].end()
				held[starter] = held[starter][1:]
			}
			for again := range starter + 1 {
				for {
					p := open(d, 0)
					if p.Admit(task(1000*again+len(held[again])%997), false, byThousands{}) != nil {
						break
					}
					held[again] = append(held[again], p)
				}
			}
		}
	}
	for starter, passes := range held {
		if n := len(passes); n < sharedPlaces/4 || n > sharedPlaces/3 {
			t.Errorf("starter %d holds %d places", starter, n)
		}
	}
}

// A reader is a client that does something before it has taken its answer.
type reader struct {
	http.ResponseWriter
	first func()
}

func (r reader) Write(answer []byte) (int, error) {
	r.first()
	return len(answer), nil
}

func TestAnAnswerTakesPlacesUntilItIsRead(t *testing.T) {
	for _, c := range []struct {
		places                 int
		itself, sibling, other error
	}{{1, nil, nil, nil}, {callerPlaces, errConcurrency, nil, nil}, {sharedPlaces, errConcurrency, errCrowd, nil}} {
		d, asked := newDesk(1_000_000_000), false
		try := func(n int) error {
			p := open(d, 0)
			defer p.end()
			return p.Admit(task(n), false, byThousands{})
		}
		p := open(d, 0)
		want(t, "admitted", p.Admit(task(0), false, byThousands{}), nil)
		p.ResponseWriter = reader{first: func() {
			asked = true
			want(t, fmt.Sprint("beside an answer of ", c.places), [3]error{try(0), try(1), try(1000)}, [3]error{c.itself, c.sibling, c.other})
		}}
		_, _ = p.Write(make([]byte, c.places*placeBytes))
		want(t, "afterwards", asked && try(0) == nil && try(1) == nil, true)
	}
}

func TestStrangers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(100)
		from := func(address string, length int64) *Pass {
			p := open(d, length)
			p.request.RemoteAddr = address
			return p
		}
		for i := range 11 {
			want(t, fmt.Sprint("refused at ", i), from(fmt.Sprintf("[2001:db8::%d]:%[1]d", i+1), 0).Stranger() != nil, i == 10)
		}
		want(t, "another network", from("[2001:db8:0:1::1]:1", 0).Stranger(), nil)
		want(t, "a known caller in the same one", from("[2001:db8::1]:1", 0).Admit(task(0), false, byThousands{}), nil)

		for i := range 4 {
			want(t, fmt.Sprint("no room for large body ", i), from("192.0.2.1:1", 1<<20).Receiving() != nil, i == 3)
		}
		want(t, "a sign-in beside them", from("192.0.2.1:1", 2000).Receiving(), nil)
		for i := range 200 {
			_ = from(fmt.Sprintf("198.51.100.%d:1", i), -1).Receiving()
		}
		want(t, "all strangers' places", d.strangers.Load(), strangerPlaces/17*17)
	})
}

func TestOnlyIdleAccountsAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(0)
		admitted(d, task(0), 0, func(*Pass) {})
		admitted(d, task(1), 0, (*Pass).end)
		for i := 2; i < 20_000; i++ {
			time.Sleep(time.Millisecond)
			p := open(d, 0)
			want(t, "a new task", p.Admit(task(i), false, byThousands{}), nil)
			p.end()
		}
		if d.callers.count > 2048 {
			t.Errorf("%d accounts are kept", d.callers.count)
		}
		want(t, "the task that holds places", open(d, 0).Admit(task(0), false, byThousands{}), error(errConcurrency))
		n, _ := admitted(d, task(1), 0, (*Pass).end)
		want(t, "the task that owes", n, 19_998)
	})
}

func admitting() func() {
	caller, w, r := task(0), httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil)
	handler := newDesk(1_000_000_000).Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := Of(r.Context()).Admit(caller, false, byThousands{}); err != nil {
			panic(err)
		}
	}))
	return func() { handler.ServeHTTP(w, r) }
}

func TestARequestCostsOneAllocation(t *testing.T) {
	want(t, "allocations", testing.AllocsPerRun(100, admitting()), 1)
}

func BenchmarkAdmit(b *testing.B) {
	for request := admitting(); b.Loop(); {
		request()
	}
}
