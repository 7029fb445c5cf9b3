package gate

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/witness"
)

var notWitnessed = connector.NotSent("this tool runs only once witnesses have cosigned the call, and they have not, so nothing was sent; try again later")

// witnessed reports whether a tool waits for witnesses. At a rail none does, since its gate has waited.
func (g *Gate) witnessed(tool string) bool {
	view := g.View()
	return view.Config.Document.Tools[tool].Witnessed && !view.IsRail()
}

// witnessCall reports whether an unsigned call may go ahead. It gives the witnesses one chance to cover it.
func (g *Gate) witnessCall(a *state.Action) bool {
	if !g.witnessed(a.Proposed.Tool) {
		return true
	}
	p, size, covered := &g.protection, a.Latest().Index+1, false
	p.want(&p.witnesses, size)
	ctx, cancel := context.WithTimeout(g.stopping, 2*witness.Timeout) // a round may be under way
	defer cancel()
	p.await(ctx, func() bool {
		covered = p.cosigned.size >= size
		return covered || p.failedAt() >= size
	})
	return covered
}

// mayLeave reports whether signed actions may be taken up. If not, a later sweep asks again.
func (g *Gate) mayLeave(actions []*state.Action) bool {
	p := &g.protection
	p.mu.Lock()
	confirmed, cosigned := p.confirmed, p.cosigned.size
	p.mu.Unlock()
	return confirmed && !slices.ContainsFunc(actions, func(a *state.Action) bool {
		// One that is running may be a staged file that waited for witnesses, which looking it up would release.
		return g.witnessed(a.Proposed.Tool) && (a.Latest().Index >= cosigned || a.State == action.Running && !g.View().Freeze.IsZero())
	})
}

// witnessDispatch waits until witnesses cover a size, for as long as one of the tools asks for that.
// It gives up only if the gate stops or is frozen.
func (g *Gate) witnessDispatch(size int64, permits []*state.Permit) bool {
	waits := func() bool {
		return slices.ContainsFunc(permits, func(p *state.Permit) bool { return g.witnessed(p.Tool().Name) })
	}
	if !waits() {
		return true
	}
	p := &g.protection
	for g.stopping.Err() == nil && g.View().Freeze.IsZero() {
		tick, cancel := context.WithTimeout(g.stopping, time.Second/2)
		covered := p.await(tick, func() bool { return p.cosigned.size >= size })
		if cancel(); covered || !waits() {
			return g.View().Freeze.IsZero()
		}
	}
	return false
}
