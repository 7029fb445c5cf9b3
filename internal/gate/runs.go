package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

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
	for _, id := range sent.Actions {
		a, err := g.ledger.Action(ctx, id)
		if a == nil {
			return nil, g.unavailable(fmt.Errorf("action %s of run %s cannot be read: %w", id, run.ID, err))
		}
		run.Payments = append(run.Payments, a)
	}
	if reconciler := g.reconcilers()[run.Connector]; reconciler != nil {
		run.File, _ = reconciler.File(dispatch.Payload.Envelope) // a connector of that name may be of another type now
	}
	var err error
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

// CancelRun proposes that none of a run was paid, which frees its invoices once people sign.
func (g *Gate) CancelRun(ctx context.Context, who state.Principal, id string) (*state.Action, error) {
	run, err := g.Run(ctx, who, id)
	if err != nil {
		return nil, err
	}
	if run.Heard() {
		return nil, action.Because(action.WrongState, "the bank has had this run, or some of it is settled; ask the bank to stop the rest, then run `countersign settle`")
	}
	args := builtin.SettleArgs{Outcome: action.Failed}
	for _, a := range run.Payments {
		args.Actions = append(args.Actions, a.ID.String())
	}
	return g.Change(who.Caller, builtin.Settle, args)
}

// givenUp returns the runs that the bank is silent about and of which these payments would be called failed.
// whole says, for each, whether that is all of it.
func (g *Gate) givenUp(ctx context.Context, ids []action.ID) (runs []*Run, whole []bool, err error) {
	seen := map[action.ID]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		a, err := g.signedAs(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		if a == nil || a.Dispatch() == nil || a.Dispatch().Facts.Dispatched.Run == "" {
			continue
		}
		run, err := g.runOf(ctx, a.Dispatch())
		if err != nil {
			return nil, nil, err
		}
		all := true
		for _, payment := range run.Payments {
			seen[payment.SignedAs()], all = true, all && (payment.State == action.Failed || slices.Contains(ids, payment.SignedAs()))
		}
		if run.File != nil && !slices.ContainsFunc(run.Payments, (*state.Action).Acknowledged) {
			runs, whole = append(runs, run), append(whole, all)
		}
	}
	return runs, whole, nil
}

// warnOfFiles tells whoever will sign that payments failed whether their file can still reach the bank.
func (g *Gate) warnOfFiles(call *state.Call) (alarms []string, err error) {
	var args builtin.SettleArgs
	if tool, raw := call.Args(); tool != nil && tool.Own && tool.OperationName == builtin.Settle && !call.Caller.IsAgent() {
		err = json.Unmarshal(raw, &args)
	}
	if args.Outcome != action.Failed {
		return nil, err
	}
	ids := make([]action.ID, len(args.Actions))
	for i, text := range args.Actions {
		ids[i], _ = action.ParseID(text) // Propose refuses what is not an id
	}
	if alarms, err = g.warnOfRails(ids); err != nil {
		return nil, err
	}
	runs, whole, err := g.givenUp(context.Background(), ids)
	for i, run := range runs {
		switch {
		case run.Download != nil:
			alarms = append(alarms, fmt.Sprintf("the bank may have it: %s downloaded the file %s on %s; sign only if they did not upload it, or the bank confirms that it will not be paid",
				run.Download.Facts.Downloaded.By.Name, run.File.Name, run.Download.Time.Format(time.DateOnly)))
		case !run.File.InOutbox:
			alarms = append(alarms, "the bank may have it: the file "+run.File.Name+" has left the outbox; sign only if the bank confirms that it will not be paid")
		case !whole[i]:
			alarms = append(alarms, "it could still be paid: the file "+run.File.Name+" stays in the outbox for its other payments; if it was never uploaded, cancel the whole run instead")
		case !g.mayRecall(call.Caller, run):
			alarms = append(alarms, "it could still be paid: the file "+run.File.Name+" stays in the outbox until this is signed; check that it is there when you sign")
		default:
			alarms = append(alarms, "check that nobody has uploaded the file "+run.File.Name+"; it was still in the outbox, and is taken out now")
		}
	}
	return alarms, err
}

// warnOfRails stands in for what only a rail knows: whether its file was downloaded, or has left its outbox.
func (g *Gate) warnOfRails(ids []action.ID) ([]string, error) {
	for _, id := range ids {
		a, err := g.ledger.Action(context.Background(), id)
		if err != nil {
			return nil, g.unavailable(err)
		}
		if a == nil || !a.State.Unsettled() || a.Acknowledged() || g.View().IsRail() {
			continue
		}
		if rail := g.View().Config.Document.Connectors[g.leftBy(a)].Rail; rail != "" {
			return []string{"the bank may have it: the gate cannot see what has left the rail " + rail + "; sign only if you know that the bank never got it, or the bank confirms that it will not be paid"}, nil
		}
	}
	return nil, nil
}

func (g *Gate) mayRecall(by entry.Caller, run *Run) bool {
	return g.View().Governs(by) || g.signsFor(state.Principal{Caller: by, Person: true}, run.Connector)
}

// recall takes the files that a settlement gives up on out of the outbox: as soon as a signer proposes it,
// so that no uploader takes one while people decide. If they refuse, a signer can still download it.
func (g *Gate) recall(actions ...*state.Action) {
	for _, a := range actions {
		change := a.Change()
		if change == nil || change.Settle == nil || change.Settle.Outcome != action.Failed || a.State != action.Held && a.State != action.Succeeded {
			continue
		}
		var ids []action.ID
		for _, settled := range change.Settle.Actions {
			ids = append(ids, settled.ID)
		}
		runs, whole, err := g.givenUp(context.Background(), ids)
		for i, run := range runs {
			if reconciler := g.reconcilers()[run.Connector]; whole[i] && reconciler != nil && err == nil && (a.State == action.Succeeded || g.mayRecall(a.Proposed.By, run)) {
				err = reconciler.Recall(run.dispatch.Payload.Envelope)
			}
		}
		if err != nil {
			g.options.Log.Error("a cancelled run's file may still be in the outbox; remove it by hand", "action", a.ID, "error", err)
		}
	}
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
