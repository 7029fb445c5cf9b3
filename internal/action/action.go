// Package action is the gate's vocabulary: what an action is called, what it
// can do, the states that it passes through and the reasons for a no.
package action

import (
	"fmt"
	"slices"
)

// An Effect says what running a tool does to the world, and so who may finish it.
type Effect string

// The effects, from laxest to strictest.
const (
	Read         Effect = "read"
	Reversible   Effect = "reversible"
	Irreversible Effect = "irreversible"
	Widening     Effect = "widening"
	Audit        Effect = "audit"
)

var effects = []Effect{Read, Reversible, Irreversible, Widening, Audit}

// LaxerThan reports whether e asks for less care than other.
func (e Effect) LaxerThan(other Effect) bool {
	return slices.Index(effects, e) < slices.Index(effects, other)
}

// NeedsSignature reports whether only a person can finish an action with this effect.
func (e Effect) NeedsSignature() bool { return e != Read && e != Reversible }

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Effect) UnmarshalText(text []byte) error {
	if *e = Effect(text); !slices.Contains(effects, *e) {
		return fmt.Errorf("%.40q is not an effect; use read, reversible, irreversible, widening or audit", text)
	}
	return nil
}

// A State is where an action stands.
type State string

// The states.
const (
	Denied    State = "denied"
	Held      State = "held"
	Refused   State = "refused"
	Expired   State = "expired"
	Cancelled State = "cancelled"
	Approved  State = "approved"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	// Unknown means that the request may have had its effect. It is never guessed away.
	Unknown State = "unknown"
	// Submitted means that a rail took the request and has not settled it.
	Submitted State = "submitted"
	Returned  State = "returned"
	// Allowed is a yes at a door that only decides.
	Allowed State = "allowed"
)

// States lists every state.
var States = []State{Denied, Held, Refused, Expired, Cancelled, Approved, Running, Succeeded, Failed, Unknown, Submitted, Returned, Allowed}

// successors is the whole state machine. The empty state is an action not yet proposed.
var successors = map[State][]State{
	"":        {Denied, Held, Running, Allowed},
	Held:      {Denied, Refused, Expired, Cancelled, Approved, Unknown}, // the last, here and below, when a backup is restored
	Approved:  {Denied, Expired, Cancelled, Running, Failed, Unknown},
	Running:   {Succeeded, Failed, Unknown, Submitted},
	Unknown:   {Succeeded, Failed, Returned, Submitted},
	Submitted: {Succeeded, Failed, Returned, Unknown, Submitted}, // the last when the bank says that it has the request
	Succeeded: {Returned, Succeeded},                             // the last when a statement shows the debit of what a report had settled
	// People confirm a failure or a return, which frees its business keys. And a bank can take up a file that it, or they, had given up on.
	Failed:   {Failed, Submitted, Succeeded},
	Returned: {Returned},
}

// CanBecome reports whether an action in state s may move to next.
func (s State) CanBecome(next State) bool { return slices.Contains(successors[s], next) }

// Waiting reports whether the action has not started and still could.
func (s State) Waiting() bool { return s == Held || s == Approved }

// Unsettled reports whether the action has left the gate and its outcome is still open.
func (s State) Unsettled() bool { return s == Unknown || s == Submitted }

// Unfinished reports whether the action has no outcome yet.
func (s State) Unfinished() bool { return s.Waiting() || s == Running || s.Unsettled() }
