package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Run is the payments of one bank file.
type Run struct {
	ID, Connector string
	Written       time.Time
	Payments      []*state.Action
	// File is nil once the configuration no longer has the connector.
	File *connector.RunFile
	// Download is the entry of the latest download, or nil.
	Download *entry.Entry

	dispatch *entry.Entry
}

// Heard reports whether the bank, or people by signature, have said anything of the run.
func (r *Run) Heard() bool {
	return slices.ContainsFunc(r.Payments, func(a *state.Action) bool { return a.Acknowledged() || !a.State.Unsettled() })
}

func (g *Gate) runOf(ctx context.Context, dispatch *entry.Entry) (*Run, error) {
	sent := dispatch.Facts.Dispatched
	if sent == nil {
		return nil, g.unavailable(fmt.Errorf("entry %d is not a run", dispatch.Index))
	}
	run := &Run{ID: sent.Run, Connector: sent.Connector, Written: dispatch.Time, dispatch: dispatch}
	var err error
	if run.Payments, err = g.ledger.Named(ctx, sent.Actions); err != nil {
		return nil, g.unavailable(fmt.Errorf("run %s cannot be read: %w", run.ID, err))
	}
	if reconciler := g.reconcilers()[run.Connector]; reconciler != nil {
		run.File, _ = reconciler.File(dispatch.Payload.Envelope) // a connector of that name may be of another type now
	}
	run.Download, err = g.entryAt(ctx, g.View().DownloadKey(run.ID))
	return run, err
}

// Run returns a run to a person.
func (g *Gate) Run(ctx context.Context, who state.Principal, id string) (*Run, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	dispatch, err := g.entryAt(ctx, g.View().RunKey(id))
	if dispatch == nil && err == nil {
		err = action.Because(action.NotFound, "there is no run %.40q; see `countersign run list`", id)
	}
	if err != nil {
		return nil, err
	}
	return g.runOf(ctx, dispatch)
}

// Runs returns to a person the latest runs, or those before a given one, newest first.
func (g *Gate) Runs(ctx context.Context, who state.Principal, before string, limit int) (runs []*Run, err error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	for len(runs) < limit {
		dispatch, err := g.entryAt(ctx, g.View().RunBeforeKey(before))
		if dispatch == nil {
			return runs, err
		}
		run, err := g.runOf(ctx, dispatch)
		if err != nil {
			return nil, err
		}
		runs, before = append(runs, run), run.ID
	}
	return runs, nil
}

// HasRunBefore reports whether a run has an earlier one, without reading that.
func (g *Gate) HasRunBefore(ctx context.Context, run *Run) (bool, error) {
	claim, err := g.ledger.Claim(ctx, g.View().RunBeforeKey(run.ID))
	return claim != nil, g.unavailable(err)
}

// Undownloadable says why a run's file must not be handed to this person for the bank, or returns nil.
func (g *Gate) Undownloadable(ctx context.Context, who state.Principal, run *Run) error {
	switch {
	case run.File == nil:
		return action.Because(action.NotFound, "the gate no longer has this file, or the connector that wrote it")
	case !g.signsFor(who, run.Connector):
		return action.Because(action.NotPermitted, "only someone who signs the payments of %s can download its files", run.Connector)
	case run.Heard():
		return action.Because(action.WrongState, "the bank has had this file, or people have settled or cancelled payments in it; to upload it now could pay them twice")
	case slices.ContainsFunc(run.Payments, func(a *state.Action) bool { return a.State != action.Submitted }):
		return action.Because(action.WrongState, "it is not known whether this file has reached the bank; ask the bank, then run `countersign settle`")
	case !g.View().Freeze.IsZero():
		return g.View().StoppedByFreeze(nil)
	}
	held, err := g.ledger.Actions(ctx, ledger.Filter{Tool: builtin.Name + "." + builtin.Settle, Governs: true, States: []action.State{action.Held}})
	for _, a := range held {
		inRun := func(t op.Titled) bool { return slices.Contains(run.dispatch.Facts.Dispatched.Actions, t.ID) }
		if change := a.Change(); change != nil && slices.ContainsFunc(change.Settle.Actions, inRun) {
			return action.Because(action.WrongState, "action %s would settle or cancel this run; refuse that first", a.ID)
		}
	}
	return g.unavailable(err)
}

// Download returns a run's file for a signer to give to the bank, once that is on record.
func (g *Gate) Download(ctx context.Context, who state.Principal, id string) (*connector.RunFile, error) {
	run, err := g.Run(ctx, who, id)
	if err == nil {
		err = g.Undownloadable(ctx, who, run)
	}
	if err != nil {
		return nil, err
	}
	return do(g, func(s *state.State) (*connector.RunFile, error) {
		s.Download(who.Caller, run.ID)
		return run.File, nil
	})
}

// chase reminds people, once, of each run that the bank is silent about.
func (g *Gate) chase(ctx context.Context, open []*state.Action) error {
	const inOutbox, silent = 24 * time.Hour, 4 * 24 * time.Hour
	for _, a := range open {
		dispatch := a.Dispatch()
		if dispatch == nil || dispatch.Facts.Dispatched.Run == "" || dispatch.Facts.Dispatched.Actions[0] != a.ID || a.Chased() || a.Acknowledged() || g.Now().Sub(dispatch.Time) < inOutbox {
			continue
		}
		run, err := g.runOf(ctx, dispatch)
		if err != nil {
			return err
		}
		if run.Heard() || run.File == nil || !run.File.InOutbox && g.Now().Sub(run.Written) < silent {
			continue
		}
		message := fmt.Sprintf("The bank has said nothing of the run %s (%s, %s), written on %s; upload it, import a statement, or cancel it",
			run.ID, op.Count(run.File.Count, "payment", "payments"), run.File.Sum.Grouped(), run.Written.Format(time.DateOnly))
		if err := g.ledger.Do(func(s *state.State) { s.Chase(a.ID, message) }); err != nil {
			return err
		}
	}
	return nil
}
