package state

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
)

// An Action is the fold of the entries that concern it, and holds nothing that they do not.
type Action struct {
	ID    action.ID
	State action.State
	// Proposed is the facts of the first entry.
	Proposed *entry.Proposed
	Entries  []*entry.Entry
	// Charges are all that it has taken.
	entry.Charges
	// KeepsKeys is whether the action still blocks its business keys.
	KeepsKeys bool

	// change reads the request of a change to the gate only once, since it can be megabytes and is asked for at every step.
	change *parsedRequest
}

type parsedRequest struct {
	once    sync.Once
	request *op.Request
	err     error
}

// A Claim says which action last took a key: a business key, an idempotency
// key, the identity of a waiting call, a statement's nonce, an invitation, a payee or
// supplier, or something seen in an invoice. A claim also finds whatever else is
// looked up by a key, such as a workload's standing task, a supplier's accounts or a kept file.
type Claim struct {
	Action action.ID    `json:"action,omitzero"`
	State  action.State `json:"state,omitzero"`
	// Free is set once another action may take the key.
	Free bool `json:"free,omitzero"`
	// Displaced are the payments from which Action took a business key back. It goes to them before it is free.
	Displaced []action.ID `json:"displaced,omitempty"`
	// Call is the call that used an idempotency key.
	Call action.Hash `json:"call,omitzero"`
	// Accounts are those that a supplier has on a list.
	Accounts []string `json:"accounts,omitempty"`
	// Parts are the amounts in which people have let an invoice be paid.
	Parts []money.Amount `json:"parts,omitempty"`
	// Invoices are numbers that were imported as paid.
	Invoices []op.PaidInvoice `json:"invoices,omitempty"`
	// Index is that of an entry, or a count.
	Index   int64   `json:"index,omitzero"`
	Entries []int64 `json:"entries,omitempty"`
}

// Fold returns the action that these entries, in order, have made.
func Fold(entries ...*entry.Entry) (a *Action, err error) {
	for _, e := range entries {
		if a, err = a.after(e); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// after returns the action as e leaves it. The receiver is nil for the first entry.
func (a *Action) after(e *entry.Entry) (*Action, error) {
	var next Action
	if a != nil {
		next = *a
	}
	next.Entries = append(slices.Clip(next.Entries), e)
	before := next.State
	switch f := e.Facts; {
	case f.Proposed != nil && a == nil:
		next.ID, next.Proposed, next.State = f.Proposed.Action, f.Proposed, f.Proposed.State
		next.Charges, next.KeepsKeys = f.Proposed.Charges, next.State != action.Denied
		if f.Proposed.Governs {
			next.change = new(parsedRequest)
		}
		if (next.State == action.Held) != (f.Proposed.Hold != nil) {
			return nil, fmt.Errorf("action %s is %s, which does not fit its hold", next.ID, next.State)
		}
	case aside(e) && before == action.Held, f.Reminded != nil && before == action.Submitted:
		return &next, nil
	case f.Dispatched != nil && a != nil:
		next.State = action.Running
	case f.Moved != nil && a != nil && f.Moved.State != action.Running:
		if next.State = f.Moved.State; f.Moved.Len() > 0 {
			next.Charges = next.Plus(f.Moved.Charges)
		}
		if next.State == action.Unknown && before != action.Running && f.Moved.Code != action.Restored {
			return nil, fmt.Errorf("action %s was not running, so its outcome cannot have been lost", next.ID)
		}
		// Once a request may have left the gate, only certainty frees its keys.
		if f.Moved.NoEffect || before.Waiting() && !next.State.Unfinished() {
			next.KeepsKeys = false
		}
		if before == action.Failed && next.State != action.Failed {
			if next.KeepsKeys = true; a.Dispatch() == nil {
				return nil, fmt.Errorf("action %s never left the gate, so no bank can have it", next.ID)
			}
		}
	default:
		return nil, fmt.Errorf("entry %d does not belong to the story of an open action", e.Index)
	}
	if !before.CanBecome(next.State) {
		return nil, fmt.Errorf("action %s cannot go from %q to %q", next.ID, before, next.State)
	}
	return &next, nil
}

// aside reports whether an entry belongs to an action's story without changing its state.
func aside(e *entry.Entry) bool { return e.Facts.Signed != nil || e.Facts.Reminded != nil }

// Proposal returns the first entry.
func (a *Action) Proposal() *entry.Entry { return a.Entries[0] }

// Latest returns the entry that gave the action its state.
func (a *Action) Latest() *entry.Entry {
	i := len(a.Entries) - 1
	for aside(a.Entries[i]) {
		i--
	}
	return a.Entries[i]
}

// Dispatch returns the entry by which a signed action left the gate, or nil.
func (a *Action) Dispatch() *entry.Entry {
	if i := slices.IndexFunc(a.Entries, func(e *entry.Entry) bool { return e.Facts.Dispatched != nil }); i >= 0 {
		return a.Entries[i]
	}
	return nil
}

// SignedAs returns the id under which people sign the action: at a rail, the gate's.
func (a *Action) SignedAs() action.ID { return cmp.Or(a.Proposed.Origin, a.ID) }

// Acknowledged reports whether the upstream has said anything of the action since it was sent.
func (a *Action) Acknowledged() bool {
	return slices.ContainsFunc(a.Entries, func(e *entry.Entry) bool { return e.Facts.Moved != nil && e.Facts.Moved.Code == action.Reported })
}

// Reason returns why the action is in its state, or nil where that needs no saying.
func (a *Action) Reason() *action.Reason {
	latest := a.Latest()
	var code action.Code
	if f := latest.Facts; f.Proposed != nil {
		code = f.Proposed.Code
	} else if f.Moved != nil {
		code = f.Moved.Code
	}
	if code == "" {
		return nil
	}
	return &action.Reason{Code: code, Message: latest.Payload.Message}
}

// Request returns the stored request. For a held action it first checks that
// these are the bytes that the action's line commits to. The caller must not edit it.
func (a *Action) Request() (*op.Request, error) {
	if c := a.change; c != nil && a.Proposed.Governs {
		c.once.Do(func() { c.request, c.err = a.parseRequest() })
		return c.request, c.err
	}
	return a.parseRequest()
}

func (a *Action) parseRequest() (*op.Request, error) {
	stored := a.Proposal().Payload
	if a.Proposal().Erased {
		return nil, action.Because(action.Erased, "its payload has been erased")
	}
	if hold := a.Proposed.Hold; hold != nil && hold.Line.Request != action.SaltedSum(stored.RequestSalt, stored.Request) {
		return nil, action.Because(action.Changed, "the stored request is not the one that was proposed; someone has edited the database, so export the log and verify it")
	}
	return op.ParseRequest(stored.Request)
}

// Change returns what the action does to the gate itself, or nil.
func (a *Action) Change() *op.Change {
	if a.Proposed.Governs {
		if request, err := a.Request(); err == nil {
			return request.Change
		}
	}
	return nil
}

// Settleable reports whether people may give the action this outcome. A failure
// or a return that keeps its business keys can be confirmed, which frees them.
func (a *Action) Settleable(outcome action.State) bool {
	return a.State.Unsettled() || (a.State == action.Failed || a.State == action.Returned) && outcome == action.Failed && a.KeepsKeys && len(a.Keys) > 0
}

// Due returns when time alone next changes the action, or the zero time if it never will.
func (a *Action) Due() time.Time {
	if !a.State.Waiting() {
		return time.Time{}
	}
	due := a.Proposed.Hold.Deadline
	for _, t := range []time.Time{a.Matures(), a.remindAt()} {
		if a.State == action.Held && !t.IsZero() {
			due = earlier(due, t)
		}
	}
	return due
}

func (a *Action) remindAt() time.Time {
	if slices.ContainsFunc(a.Entries, func(e *entry.Entry) bool { return e.Facts.Reminded != nil }) {
		return time.Time{}
	}
	return a.Proposed.Hold.Remind
}

// Title says in one line what was asked for.
func (a *Action) Title() string { return a.titleFor(a.ToolName()) }

func (a *Action) titleFor(tool string) string {
	if request, err := a.Request(); err == nil {
		return request.TitleFor(tool)
	}
	switch erased := a.Proposal().Erased; {
	case erased && !a.Proposed.Amount.IsZero():
		return "Pay " + a.Proposed.Amount.Grouped() + " (the rest has been erased)"
	case erased:
		return "A call whose payload has been erased"
	}
	asked := a.Proposal().Payload
	return op.CallTitle(tool, string(asked.Args)+asked.Unparsed)
}

// ToolName returns the name that the caller used, whether or not such a tool exists.
func (a *Action) ToolName() string { return a.Proposed.Tool + a.Proposal().Payload.Tool }
