// Package admission turns away what would overload the gate, before it has any effect.
//
// Each caller has a rate, and a number of places for requests under way. A large
// request counts as several against both, so bytes are bounded along with requests.
package admission

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/netip"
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
	// Tasks and workloads share sharedPlaces. The second half of those is only for
	// callers that hold few, so that some noisy ones cannot take them all.
	sharedPlaces = 4096
	fewPlaces    = 32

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
	Crowd:       "tasks and workloads together have too many requests under way, and some are turned away",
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
