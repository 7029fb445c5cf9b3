package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// An EventQuery asks for a page of events.
type EventQuery struct {
	// After is where an earlier page ended. Without it the page begins at From, which counts from the end if it is negative.
	After *event.Cursor
	From  int64
	Limit int
	// Wait is how long to wait for an event if there is none yet.
	Wait time.Duration
}

// An EventPage is a stretch of the log.
type EventPage struct {
	Events []event.Event
	Next   event.Cursor
	More   bool
	// Lost counts the entries before the cursor that a restore has lost.
	Lost int64
}

// Events returns a page of events to a person or to one of the audit's readers.
func (g *Gate) Events(ctx context.Context, who state.Principal, q EventQuery) (page EventPage, err error) {
	if err := g.mayReadEvents(who); err != nil {
		return page, err
	}
	from, size := q.From, g.View().Size
	switch {
	case q.After != nil:
		if from, err = g.resume(ctx, *q.After); err != nil {
			return page, err
		}
		page.Lost = q.After.Size - from
	case from < 0:
		from = max(size+from, 0)
	case from > size:
		return page, action.Because(action.InvalidArgument, "from: the log has %d entries", size)
	}
	view := g.awaitEntry(ctx, from, q.Wait)
	// The wait may have outlasted the caller's right to read.
	if who, err = g.Admit(ctx, who.Caller); err != nil {
		return page, err
	}
	if err := g.mayReadEvents(who); err != nil {
		return page, err
	}
	ctx = context.WithoutCancel(ctx) // a wait that is cut short is no failure of the ledger
	if page.Events, err = g.events(ctx, view, from, q.Limit); err != nil {
		return page, g.unavailable(err)
	}
	next := audit.Checkpoint{Size: from + int64(len(page.Events))}
	next.Root, err = g.ledger.RootAt(ctx, next.Size)
	page.Next, page.More = event.Cursor{Checkpoint: next, Log: nameOf(view.OwnKeys())}, next.Size < view.Size
	return page, g.unavailable(err)
}

func (g *Gate) mayReadEvents(who state.Principal) error {
	if who.Person || !who.IsAgent() && who.Invitation.IsZero() && slices.Contains(g.View().Config.Readers, who.Name) {
		return nil
	}
	return action.Because(action.NotPermitted, "only people, and those in audit.readers, can read events")
}

func nameOf(keys op.GateKeys) action.Hash { return action.Sum([]byte(keys.Origin())) }

// resume returns the index that follows a cursor, or that of the restore which lost its entries.
func (g *Gate) resume(ctx context.Context, after event.Cursor) (int64, error) {
	if held, err := g.ledger.Holds(ctx, after.Checkpoint); held || err != nil {
		return after.Size, g.unavailable(err)
	}
	restorations, err := g.ledger.Restorations(ctx, g.View().Restored)
	if err != nil {
		return 0, g.unavailable(err)
	}
	keys := op.GateKeys{Log: g.View().Founded.LogKey}
	for _, e := range restorations {
		if nameOf(keys) == after.Log && e.Index < after.Size {
			return e.Index, nil
		}
		keys = e.Facts.Restored.Keys
	}
	return 0, action.Because(action.WrongState, "the log does not begin with the %d entries that this cursor has read: it was rolled back, rewritten or restored twice, "+
		"or the cursor is another gate's. Keep the cursor and tell your auditor; to go on, start without it from an index", after.Size)
}

// awaitEntry returns a view that has the entry, or else the latest one.
func (g *Gate) awaitEntry(ctx context.Context, index int64, wait time.Duration) *ledger.View {
	ctx, cancel := context.WithTimeout(ctx, min(wait, time.Minute))
	defer cancel()
	for {
		committed := g.ledger.NextCommit()
		if view := g.View(); view.Size > index || ctx.Err() != nil || g.stopping.Err() != nil {
			return view
		}
		select {
		case <-committed:
		case <-ctx.Done():
		case <-g.stopping.Done():
		}
	}
}

// events returns at most limit events from an index, and at least one if the view has any.
func (g *Gate) events(ctx context.Context, view *ledger.View, from int64, limit int) ([]event.Event, error) {
	entries, err := g.ledger.Facts(ctx, from, min(from+int64(limit), view.Size))
	if err != nil {
		return nil, err
	}
	known := make(map[int64]*entry.Entry, len(entries))
	earlier := func(index int64) entry.Facts {
		if known[index] == nil {
			found, failure := g.ledger.Facts(ctx, index, index+1)
			known[index], err = found[0], cmp.Or(err, failure)
		}
		return known[index].Facts
	}
	events := make([]event.Event, len(entries))
	for i, e := range entries {
		known[e.Index] = e
		events[i] = event.Of(e, earlier)
		events[i].Gate, events[i].Log = view.Config.Document.Name, view.OwnKeys().Origin()
	}
	return events, err
}
