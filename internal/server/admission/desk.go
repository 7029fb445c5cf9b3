// Package admission turns away what would overload the gate, before it has any effect.
//
// Each caller has a rate, and a number of places for requests under way. A large
// request counts as several against both, so bytes are bounded along with requests.
// All the tasks of one starter have one share of the places, however many they are.
package admission

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/logs"
)

// DefaultRate is how many requests a caller may make in a minute, at once or spread out.
const DefaultRate = 60_000

const (
	// A request counts once more against the rate for each rateBytes, and takes one more place for each placeBytes.
	rateBytes  = 4 << 10
	placeBytes = 64 << 10

	callerPlaces = 512
	// Tasks and workloads share sharedPlaces. The end of a starter's share is only for
	// its tasks that hold few, so that its noisy ones cannot take it all.
	sharedPlaces = 4096
	fewPlaces    = 32

	// An answer that finds no places cannot be turned away, since its request has had its effect. It has overdraftTime to be taken.
	overdraftTime = 30 * time.Second

	// A source of strangers has this part of a caller's rate.
	strangersPart = 10
	// A stranger's body needs places only if it is larger than any sign-in. The rest are bounded by connections.
	signInBytes    = 16 << 10
	sourcePlaces   = 64
	strangerPlaces = 1024
)

// A Cause is why a request was turned away.
type Cause int

// The causes.
const (
	Rate Cause = iota
	Concurrency
	Crowd
	Strangers
	// Gate is the gate's own word that a queue or a bound of its is full.
	Gate
	Causes
)

func (c Cause) String() string {
	return [Causes]string{"rate", "concurrency", "crowd", "strangers", "gate"}[c]
}

var logged = [Causes]string{
	Rate:        "a caller is over its rate, and is turned away; revoke its task, or raise --rate",
	Concurrency: "a caller has too many requests under way, and is turned away",
	Crowd:       "the tasks of one starter, or a workload, have their share of the requests under way, and are turned away",
	Strangers:   "an address sends too many requests with no identity, and is turned away",
	Gate:        "a queue or a bound of the gate is full, and requests are turned away",
}

// A Desk admits requests. No lock is taken for a caller that it has seen lately.
type Desk struct {
	log   *slog.Logger
	began time.Time
	rate  int64

	callers           accounts[entry.Caller]
	sources           accounts[netip.Addr]
	starters          sync.Map // the *atomic.Int64 of each name, of which the configurations have only so many
	shared, strangers atomic.Int64
	turnedAway        [Causes]atomic.Uint64
}

// NewDesk returns a desk that allows each caller rate requests a minute, or DefaultRate for zero.
func NewDesk(rate int, logger *slog.Logger) *Desk {
	return &Desk{log: logs.Sparing(logger), began: time.Now(), rate: int64(cmp.Or(rate, DefaultRate))}
}

// Wrap gives each request a Pass, and frees its places when it ends.
func (d *Desk) Wrap(next http.Handler) http.Handler { return wrapped{d, next} }

type wrapped struct {
	desk *Desk
	next http.Handler
}

func (h wrapped) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := &Pass{Context: r.Context(), ResponseWriter: w, desk: h.desk, line: lineOf(r.Context())}
	p.request = *r.WithContext(p) // inside the pass, so that there is one allocation
	if r.ContentLength < 0 {
		p.request.Body = &untold{r.Body, r.Body}
	}
	defer p.end()
	h.next.ServeHTTP(p, &p.request)
}

// TurnedAway counts the requests that were turned away for a cause.
func (d *Desk) TurnedAway(cause Cause) uint64 { return d.turnedAway[cause].Load() }

// PlacesTaken counts the places that tasks and workloads hold.
func (d *Desk) PlacesTaken() int64 { return d.shared.Load() }

// Starters know who started each task.
type Starters interface {
	StarterOf(ctx context.Context, agent entry.Caller) (string, error)
}

// starterOf asks only for a task that the desk has not seen lately.
func (d *Desk) starterOf(ctx context.Context, a *account, agent entry.Caller, starters Starters) (*atomic.Int64, error) {
	if places := a.starter.Load(); places != nil {
		return places, nil
	}
	name, err := starters.StarterOf(ctx, agent)
	if err != nil {
		return nil, err
	}
	places, _ := d.starters.LoadOrStore(name, new(atomic.Int64))
	a.starter.Store(places.(*atomic.Int64))
	return places.(*atomic.Int64), nil
}

func (d *Desk) now() time.Duration { return time.Since(d.began) }

// sourceOf takes an IPv6 network for one source, since whoever has one of its addresses has them all.
func sourceOf(r *http.Request) netip.Addr {
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // those that have none are one source
	address := from.Addr().Unmap()
	if address.Is6() {
		network, _ := address.Prefix(64)
		return network.Addr()
	}
	return address
}
