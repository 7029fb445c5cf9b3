package admission

import (
	"sync/atomic"

	"github.com/countersign-gate/countersign/internal/share"
)

// A tally is how many places are held: by a caller, by all who have one share with it, and in its pool.
type tally struct{ own, party, all int64 }

// crowded reports whether a party has more than its share.
func (t tally) crowded() bool {
	free := sharedPlaces - max(t.all, t.party) // its answers are not in the pool
	return !share.Fair(t.party, free) || t.own > fewPlaces && t.party > free
}

func placesFor(bytes int64) int64 { return 1 + bytes/placeBytes }

func (p *Pass) take(a *account, pool *atomic.Int64) tally {
	p.account, p.pool = a, pool
	return p.hold(placesFor(p.bodyBytes()))
}

func (p *Pass) hold(more int64) tally {
	p.places += more
	return p.count(more, more)
}

func (p *Pass) count(more, ofPool int64) (t tally) {
	t.own = p.account.places.Add(more)
	if t.party = t.own; p.starter != nil {
		t.party = p.starter.Add(more)
	}
	if p.pool != nil {
		t.all = p.pool.Add(ofPool)
	}
	return t
}

func (p *Pass) release() {
	if p.places > 0 {
		p.hold(-p.places)
	}
}

// holdAnswer takes places until the client has read an answer. They count against its
// caller and starter only: answers can overdraw, and that must keep nobody else out.
func (p *Pass) holdAnswer(bytes int) (taken func()) {
	more := int64(bytes / placeBytes)
	if t := p.count(more, 0); t.own > callerPlaces || t.crowded() {
		p.line.hurry(overdraftTime)
	}
	return func() { p.count(-more, 0) }
}
