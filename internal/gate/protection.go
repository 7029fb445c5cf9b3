package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/ledger"
)

// protection is what the gate knows of its witnesses and anchors.
type protection struct {
	mu sync.Mutex
	// changed is closed and replaced whenever any of the rest changes.
	changed            chan struct{}
	keepers            []*keeper
	anchors, witnesses track
	// cosigned is the latest checkpoint that has the witnesses' quorum.
	cosigned offer
	// confirmed is set once the database has been compared with a keeper of the configuration, or if that names none.
	confirmed bool
	// bulletin is the last that was read while another replica led.
	bulletin *bulletin
}

// failedAt returns the size of the latest checkpoint, if the witnesses made no quorum for it, or zero.
func (p *protection) failedAt() int64 {
	if p.bulletin != nil {
		return p.bulletin.Failed
	}
	if r := p.witnesses.round; r != nil && r.failed() {
		return r.size
	}
	return 0
}

// update changes what is known, and wakes whoever waits on it.
func (p *protection) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// await reports whether something came to be true before ctx ended. ready runs under the lock.
func (p *protection) await(ctx context.Context, ready func() bool) bool {
	for {
		p.mu.Lock()
		done, changed := ready(), p.changed
		p.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// Protection is how far the log is held elsewhere.
type Protection struct {
	// Protected is how many entries a checkpoint outside the database covers. Where there are witnesses, only their quorum counts.
	Protected int64
	// Checkpoint is that checkpoint, with its cosignatures.
	Checkpoint []byte
	Keepers    []Keeper
}

// A Keeper is a witness or an anchor.
type Keeper struct {
	// Kind is "witness", or an anchor's type.
	Name, Kind string
	// Size is that of the latest checkpoint that it has.
	Size int64
	// Problem is empty unless the last attempt failed.
	Problem string
}

// Protection returns how far the log is held elsewhere.
func (g *Gate) Protection() (report Protection) {
	p := &g.protection
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bulletin != nil {
		return p.bulletin.Protection
	}
	for _, k := range p.keepers {
		one := Keeper{Name: k.name, Kind: k.anchor.Type, Size: k.held.Size}
		if k.problem != nil {
			one.Problem = k.problem.Error()
		}
		if k.isWitness() { // they come last
			one.Kind = "witness"
			report.Protected, report.Checkpoint = p.cosigned.size, p.cosigned.signed
		} else if !k.held.Lacking && k.held.Size > report.Protected {
			report.Protected, report.Checkpoint = k.held.Size, k.held.Checkpoint
		}
		report.Keepers = append(report.Keepers, one)
	}
	return report
}

// checkAnchors refuses a database that is behind or beside what is held elsewhere.
func (g *Gate) checkAnchors() error {
	ctx, p, view := context.Background(), &g.protection, g.View()
	p.changed, p.keepers = make(chan struct{}), keepersOf(view, g.options.Anchor)
	p.anchors.pace, p.witnesses.pace = anchorPace, witnessPace
	first, err := g.newRound(view)
	if err != nil {
		return err
	}
	refusal, unheard := AnchorsOf(view, g.options.Anchor).superseded(ctx, g.options.MovedAt)
	if refusal != nil {
		return refusal
	}
	held, _ := survey(ctx, g.ledger, p.keepers, first.offer)
	if held.Lacking {
		return held.refusal(view.Size)
	}
	p.confirmed = !slices.ContainsFunc(p.keepers, func(k *keeper) bool { return !k.own }) ||
		slices.ContainsFunc(p.keepers, func(k *keeper) bool { return !k.own && k.problem == nil })
	if p.confirmed {
		p.confirmed = unheard == nil // if not, the first keeper to take a checkpoint sets it
	} else {
		g.options.Log.Warn("no witness or anchor of the configuration has answered, so a rollback is not ruled out; signed actions wait until one does")
	}
	if g.options.Anchor == "" {
		if len(p.keepers) == 0 {
			g.options.Log.Warn("no checkpoint is kept outside the database, so a rollback would go unseen; name an anchor under audit.anchors, or pass --anchor")
		}
		return nil
	}
	if err := g.checkNotMissing(ctx, view, held); err != nil {
		return err
	}
	own := p.keepers[0]
	if own.problem = os.MkdirAll(g.options.Anchor, 0o750); own.problem == nil {
		own.problem = g.checkOnlyGate(ctx, own)
	}
	if own.problem == nil {
		own.held, _, own.problem = g.deliver(ctx, own, first.offer)
	}
	if own.problem != nil {
		return fmt.Errorf("the folder %s must keep this log's checkpoints, and cannot; let this user read and write it, "+
			"or move it to a place that does not go back in time with the database and pass that as --anchor: %w", g.options.Anchor, own.problem)
	}
	first.replies[own], p.anchors.round = nil, first
	return nil
}

// checkNotMissing refuses a log that has been served and of which nobody holds anything, as with a backup on a new machine.
// A new replica can go by the others, which would not have followed the database back.
func (g *Gate) checkNotMissing(ctx context.Context, view *ledger.View, held Held) error {
	home := filepath.Join(g.options.Anchor, anchor.Home(view.Identity))
	if _, err := os.Stat(home); held.Size > 0 || !errors.Is(err, fs.ErrNotExist) || g.ledger.Others() > 0 {
		return nil
	}
	// Init and restore each write all their entries at one instant.
	began, err := g.ledger.Entry(ctx, view.Restored)
	if err != nil || began.Time.Equal(view.Now) {
		return err
	}
	return fmt.Errorf("this log has been served before, but its checkpoints are not in %s, so a rollback cannot be ruled out. "+
		"Put that folder back, or pass its place as --anchor. If it is lost, run `countersign restore`; "+
		"or, if you know that the database is current, make the empty folder %s", g.options.Anchor, home)
}

// halt stops a gate that has learnt that its database is not the whole log.
func (g *Gate) halt(err error) error {
	g.ledger.Halt()
	g.stop()
	g.options.Log.Error("the gate has stopped acting", "error", err)
	return err
}

// keepProtecting offers checkpoints as they fall due. Each keeper works by itself, so that a slow one holds up no other.
func (g *Gate) keepProtecting() {
	p := &g.protection
	var working sync.WaitGroup
	dismiss := map[*keeper]context.CancelFunc{}
	failures := failureLog{g, "a checkpoint could not be signed", ""}
	for g.stopping.Err() == nil {
		view := g.View()
		keepers, leads := p.appoint(postsOf(view, g.options.Anchor), view.Size), g.ledger.Leads()
		if !leads {
			keepers = nil
		}
		for k, cancel := range dismiss {
			if !slices.Contains(keepers, k) {
				cancel()
				delete(dismiss, k)
			}
		}
		for _, k := range keepers {
			if dismiss[k] == nil {
				ctx, cancel := context.WithCancel(g.stopping)
				dismiss[k] = cancel
				working.Go(func() { g.keepDelivering(ctx, k) })
			}
		}
		if !leads {
			g.lead()
			p.update(func() { p.bulletin, p.anchors.round, p.witnesses.round = nil, nil, nil })
			continue
		}
		err := errors.Join(g.offerIfDue(&p.anchors, view), g.offerIfDue(&p.witnesses, view))
		if failures.note(err); err != nil {
			g.pause()
			continue
		}
		tick, cancel := context.WithTimeout(g.stopping, time.Second/4)
		p.await(tick, func() bool { return p.anchors.due(g.View(), g.Now()) || p.witnesses.due(g.View(), g.Now()) })
		cancel()
	}
	working.Wait()
	g.protectLast()
}

// appoint makes the keepers those of the configuration in force.
func (p *protection) appoint(posts []post, size int64) []*keeper {
	p.mu.Lock()
	defer p.mu.Unlock()
	keepers := make([]*keeper, len(posts))
	for i, wanted := range posts {
		if at := slices.IndexFunc(p.keepers, func(k *keeper) bool { return k.post == wanted }); at >= 0 {
			keepers[i] = p.keepers[at]
		} else {
			keepers[i] = newKeeper(wanted)
			keepers[i].since = size
		}
	}
	p.keepers = keepers
	p.confirmed = p.confirmed || !slices.ContainsFunc(posts, func(p post) bool { return !p.own })
	return keepers
}

// protectLast covers the last outcomes of a gate that is stopping.
func (g *Gate) protectLast() {
	g.inHand.wait()
	view := g.View()
	keepers := g.protection.appoint(postsOf(view, g.options.Anchor), view.Size)
	last, err := g.newRound(view)
	if err != nil || slices.ContainsFunc(keepers, func(k *keeper) bool { return k.held.Lacking }) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), anchor.Timeout)
	defer cancel()
	var delivering sync.WaitGroup
	for _, k := range keepers {
		if k.held.Size < view.Size {
			delivering.Go(func() {
				held, _, err := g.deliver(ctx, k, last.offer)
				if held.Lacking {
					err = held.refusal(view.Size)
				}
				if err != nil {
					g.options.Log.Error(k.String()+" did not take the last checkpoint", "error", err)
				}
			})
		}
	}
	delivering.Wait()
}
