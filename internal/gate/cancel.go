package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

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
