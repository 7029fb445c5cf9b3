package state

import (
	"fmt"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// An Action is the fold of the entries that concern it, and holds nothing that they do not.
type Action struct {
	ID    action.ID
	State action.State
	// Proposed is the facts of the first entry.
	Proposed *entry.Proposed
	Entries  []*entry.Entry
	// KeepsKeys is whether the action still blocks its business keys.
	KeepsKeys bool
}

// A Claim says which action last took a key: a business key, an idempotency
// key, the identity of a waiting call, or a statement's nonce.
type Claim struct {
	Action action.ID    `json:"action,omitzero"`
	State  action.State `json:"state,omitzero"`
	// Free is set once another action may take the key.
	Free bool `json:"free,omitzero"`
	// Call is the call that used an idempotency key.
	Call action.Hash `json:"call,omitzero"`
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
		next.KeepsKeys = next.State != action.Denied
		if (next.State == action.Held) != (f.Proposed.Hold != nil) {
			return nil, fmt.Errorf("action %s is %s, which does not fit its hold", next.ID, next.State)
		}
	case f.Signed != nil && before == action.Held:
		return &next, nil
	case f.Dispatched != nil && a != nil:
		next.State = action.Running
	case f.Moved != nil && a != nil && f.Moved.State != action.Running:
		next.State = f.Moved.State
		// Once a request may have left the gate, only certainty frees its keys.
		if f.Moved.NoEffect || before.Waiting() && !next.State.Waiting() {
			next.KeepsKeys = false
		}
	default:
		return nil, fmt.Errorf("entry %d does not belong to the story of an open action", e.Index)
	}
	if !before.CanBecome(next.State) {
		return nil, fmt.Errorf("action %s cannot go from %q to %q", next.ID, before, next.State)
	}
	return &next, nil
}

// Proposal returns the first entry.
func (a *Action) Proposal() *entry.Entry { return a.Entries[0] }

// Latest returns the entry that gave the action its state.
func (a *Action) Latest() *entry.Entry {
	i := len(a.Entries) - 1
	for a.Entries[i].Facts.Signed != nil {
		i--
	}
	return a.Entries[i]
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

// SignedBy returns the people who have approved the action. It is for showing; a decision checks each signature again.
func (a *Action) SignedBy() (people []string) {
	for _, e := range a.Entries {
		if signed := e.Facts.Signed; signed != nil && !slices.Contains(people, signed.Person) {
			if statement, err := signature.ParseStatement(signed.Statement); err == nil && statement.Decision == signature.Approve {
				people = append(people, signed.Person)
			}
		}
	}
	return people
}

// Request returns the stored request. For a held action it first checks that
// these are the bytes that the action's line commits to.
func (a *Action) Request() (*op.Request, error) {
	stored := a.Proposal().Payload
	if hold := a.Proposed.Hold; hold != nil && hold.Line.Request != action.SaltedSum(stored.RequestSalt, stored.Request) {
		return nil, action.Because(action.Changed, "the stored request is not the one that was proposed; someone has edited the database, so export the log and verify it")
	}
	return op.ParseRequest(stored.Request)
}

// Title says in one line what was asked for.
func (a *Action) Title() string {
	if request, err := a.Request(); err == nil {
		return request.Title()
	}
	asked := a.Proposal().Payload
	return "Call with " + op.Abbreviate(string(asked.Args)+asked.Unparsed, 100)
}

// ToolName returns the name that the caller used, whether or not such a tool exists.
func (a *Action) ToolName() string { return a.Proposed.Tool + a.Proposal().Payload.Tool }
