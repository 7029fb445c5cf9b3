package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// CallWithin is Call for a caller that waits only until ctx ends. It is then given the action as running,
// and the call goes on. Meanwhile progress, unless it is nil, is told how far the upstream has got.
func (g *Gate) CallWithin(ctx context.Context, call state.Call, progress func(done, total float64)) (*state.Action, error) {
	call.Entropy = entropy()
	rand.Read(call.Salt[:])
	free, err := g.takeSlot(ctx, &call)
	if err != nil {
		return nil, err
	}
	defer func() { free() }()
	mine := []action.ID{action.NewID(0, call.Entropy)}
	g.inHand.take(mine)
	defer g.inHand.release(mine)

	asked := time.Now()
	a, permit, err := g.propose(ctx, call)
	if err != nil {
		return nil, err
	}
	if a.Proposed.Governs && a.State == action.Succeeded {
		g.protectSoon(a.Latest().Index + 1)
	}
	if a.State == action.Allowed && !g.witnessCall(a) {
		return nil, action.Because(action.Unavailable, "this tool is allowed only once witnesses have cosigned the call, and they have not; ask again later")
	}
	if permit == nil {
		g.recall(a)
		return a, nil
	}

	sending := context.WithoutCancel(ctx)
	if ctx.Done() == nil && progress == nil {
		return g.run(sending, a, permit, asked), nil
	}
	var news chan connector.Progress
	if progress != nil {
		news = make(chan connector.Progress, 16)
		sending = connector.WithProgress(sending, news)
	}
	answer := make(chan *state.Action, 1)
	g.inHand.share(mine)
	freeLater := free
	free = func() {}
	g.runErrand(func() {
		defer freeLater()
		defer g.inHand.release(mine)
		answer <- g.run(sending, a, permit, asked)
	})
	for {
		select {
		case p := <-news:
			progress(p.Done, p.Total)
		case latest := <-answer:
			for range len(news) {
				p := <-news
				progress(p.Done, p.Total)
			}
			return latest, nil
		case <-ctx.Done():
			return a, nil
		}
	}
}

// propose looks outside the writer for what the configuration asks about, and then has the call decided.
// If that has changed meanwhile it looks again, since a new rule would find nothing to hold against the call.
func (g *Gate) propose(ctx context.Context, asked state.Call) (a *state.Action, permit *state.Permit, err error) {
	writer := g.ledger.Do
	if asked.Caller.IsAgent() {
		writer = g.ledger.Offer
	}
	for a == nil && err == nil {
		call, under := asked, g.View().Config
		if err := g.look(ctx, &call, under); err != nil {
			return nil, nil, err
		}
		a, err = doBy(g, writer, func(s *state.State) (a *state.Action, _ error) {
			if permit = nil; s.Config == under {
				a, permit = s.Propose(&call)
			}
			return a, nil
		})
	}
	return a, permit, err
}

func (g *Gate) look(ctx context.Context, call *state.Call, under *config.Config) (err error) {
	call.Fault = cmp.Or(call.Fault, g.quarantine(ctx, call))
	g.foresee(call)
	checkInTurn(call, under)
	call.Source = g.sourceOf(call)
	if call.Alarms, err = g.warnOfFiles(call); err != nil {
		return err
	}
	if call.NoRoomToHold, err = g.noRoomToHold(ctx, call, under); err != nil {
		return err
	}
	return g.trace(call)
}

// runErrand works in the background, on a goroutine that has just done so if there is one, since its stack has grown to fit.
func (g *Gate) runErrand(work func()) {
	select {
	case g.errands <- work:
		return
	default:
	}
	g.background.Go(func() {
		for idle := time.NewTimer(time.Second); ; {
			work()
			idle.Reset(time.Second)
			select {
			case work = <-g.errands:
			case <-idle.C:
				return
			case <-g.stopping.Done():
				return
			}
		}
	})
}

// run sends a running action that needed no signature, and returns it as the log then has it.
func (g *Gate) run(ctx context.Context, a *state.Action, permit *state.Permit, asked time.Time) *state.Action {
	var outcome op.Outcome
	if !g.witnessCall(a) {
		outcome = notWitnessed
	} else if envelope, err := g.stage(permit); err != nil {
		outcome = g.notStaged(err)
	} else {
		outcome, _ = g.release(ctx, []action.ID{a.ID}, asked, envelope)
	}
	if finished := g.finish([]action.ID{a.ID}, outcome, nil); finished != nil {
		return finished[0]
	}
	return a
}
