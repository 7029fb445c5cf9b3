package gate

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// A pace says how often keepers are offered a checkpoint.
type pace struct {
	// growing is for a log in which nothing pressing has happened, and quiet for one that has not grown.
	growing, quiet time.Duration
	// Pressing checkpoints go at once, but after a burst of them only one in each sustained.
	sustained time.Duration
}

const burst = 200

// Each checkpoint is a file that an anchor keeps for years. A witness keeps only the last.
var (
	anchorPace  = pace{growing: 5 * time.Minute, quiet: 6 * time.Hour, sustained: time.Minute}
	witnessPace = pace{growing: time.Minute, quiet: time.Hour}
)

// A track is the run of checkpoints that goes to the anchors, or to the witnesses.
type track struct {
	pace
	round *round
	// wanted is the size that should be covered soon.
	wanted int64
	// paidUntil moves on by sustained with each round.
	paidUntil time.Time
}

// A round is one offer, made to each keeper of a track. A quorum must cosign the very same checkpoint.
type round struct {
	offer
	at         time.Time
	governance *state.Governance
	// asked and quorum count witnesses. For anchors they are zero.
	asked, quorum int
	// replies has each keeper that has been tried, and a witness's cosignature if it gave one.
	replies map[*keeper][]byte
}

func (g *Gate) newRound(view *ledger.View) (*round, error) {
	signed, err := g.signCheckpoint(view)
	return &round{offer: newOffer(view, signed), at: g.Now(), governance: view.Governance, replies: map[*keeper][]byte{}}, err
}

func (r *round) cosignatures() (lines [][]byte) {
	for _, line := range r.replies {
		if line != nil {
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, slices.Compare)
	return lines
}

// failed reports whether so many witnesses have failed that the rest make no quorum.
func (r *round) failed() bool {
	return r.quorum > 0 && len(r.replies)-len(r.cosignatures()) > r.asked-r.quorum
}

func (t *track) due(view *ledger.View, now time.Time) bool {
	r := t.round
	switch {
	case r == nil:
		return true
	case view.Size == r.size:
		return now.Sub(r.at).Abs() >= t.quiet
	case view.Governance != r.governance: // the keepers or the key may have changed
		return true
	case len(r.cosignatures()) < r.quorum && !r.failed():
		return false
	}
	return now.Sub(r.at).Abs() >= t.growing || t.wanted > r.size && (t.sustained == 0 || t.paidUntil.Sub(now) < burst*t.sustained)
}

func (g *Gate) offerIfDue(t *track, view *ledger.View) error {
	p := &g.protection
	p.mu.Lock()
	due := t.due(view, g.Now())
	p.mu.Unlock()
	if !due {
		return nil
	}
	r, err := g.newRound(view)
	if err != nil {
		return err
	}
	if spec := view.Config.Document.Audit; t == &p.witnesses && !view.IsRail() {
		r.asked, r.quorum = len(spec.Witnesses), spec.WitnessQuorum
	}
	p.update(func() {
		if t.paidUntil.Before(r.at) || t.round != nil && r.at.Before(t.round.at) { // or the clock has stepped back
			t.paidUntil = r.at
		}
		t.round, t.paidUntil = r, t.paidUntil.Add(t.sustained)
		if p.cosigned.log != r.log {
			p.cosigned = offer{} // it is under a key that is no longer the log's
		}
	})
	return nil
}

// protectSoon has the log covered up to a size, without waiting for the next regular checkpoint.
func (g *Gate) protectSoon(size int64) {
	g.protection.want(&g.protection.anchors, size)
	g.protection.want(&g.protection.witnesses, size)
}

func (p *protection) want(t *track, size int64) {
	p.update(func() { t.wanted = max(t.wanted, size) })
}

// keepDelivering takes each round of its track to a keeper, and tries the latest again until it is taken.
func (g *Gate) keepDelivering(ctx context.Context, k *keeper) {
	p := &g.protection
	t := &p.anchors
	if k.isWitness() {
		t = &p.witnesses
	}
	failures := failureLog{g, k.String() + " is not taking checkpoints; it is tried again", ""}
	const soonest, latest, never = time.Second / 4, 30 * time.Second, 24 * time.Hour
	for retry := never; ; {
		var r *round
		waiting, cancel := context.WithTimeout(ctx, retry)
		p.await(waiting, func() bool {
			// A keeper that has just been appointed is no part of a round that was counted without it.
			if r = t.round; r == nil || r.size < k.since {
				return false
			}
			_, tried := r.replies[k]
			return !tried
		})
		cancel()
		if ctx.Err() != nil {
			return
		}
		if r == nil || r.size < k.since {
			continue
		}
		var held Held
		var cosignature []byte
		err := g.checkOnlyGate(ctx, k) // an anchor's answer lets signed actions go
		if err == nil {
			held, cosignature, err = g.deliver(ctx, k, r.offer)
		}
		if held.Lacking {
			err = g.halt(held.refusal(g.View().Size))
		} else if ctx.Err() != nil && err != nil {
			return
		}
		p.update(func() {
			if r.replies[k], k.problem = cosignature, err; held.Size > 0 {
				k.held = held
			}
			p.confirmed = p.confirmed || !k.own && err == nil
			if lines := r.cosignatures(); cosignature != nil && len(lines) >= r.quorum && r.size >= p.cosigned.size && t.round != nil && r.log == t.round.log {
				p.cosigned = offer{r.log, r.size, slices.Concat(r.signed, slices.Concat(lines...)), r.keys}
			}
		})
		switch failures.note(err); {
		case err == nil:
			retry = never
		case retry == never:
			retry = soonest
		default:
			retry = min(2*retry, latest)
		}
	}
}

// deliver leaves an offer with a keeper. An anchor is read first, and not written unless it could be, since
// a larger checkpoint of a forked log would cover the one that shows the fork.
func (g *Gate) deliver(ctx context.Context, k *keeper, o offer) (Held, []byte, error) {
	held, cosignature, err := k.ask(ctx, g.ledger, o)
	if err != nil || held.Lacking || k.isWitness() {
		return held, cosignature, err
	}
	ctx, cancel := context.WithTimeout(ctx, anchor.Timeout)
	defer cancel()
	if held.Size == 0 {
		err = g.handOver(ctx, k, o)
	}
	if err == nil {
		err = k.store.Put(ctx, o.log, o.size, o.signed, g.Now())
	}
	if err != nil {
		return held, nil, err
	}
	return Held{Keeper: k.String(), Size: o.size, Checkpoint: o.signed}, nil, nil
}

// handOver has each former key tell an anchor where its log goes on, before that anchor's first checkpoint under
// the new key. A database from before the rotation knows no later key, and would otherwise take itself for current.
func (g *Gate) handOver(ctx context.Context, k *keeper, o offer) error {
	for _, former := range g.options.Keys.Former(o.keys) {
		signer, _, err := g.options.Keys.Private(former)
		if err == nil {
			err = k.store.PutSequel(ctx, anchor.Log{Identity: o.log.Identity, Key: former.Log}, signer, anchor.Sequel{Size: o.size, Key: o.log.Key})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
