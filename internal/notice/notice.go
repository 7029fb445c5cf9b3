// Package notice says what the gate tells people, and on which channels. It sends nothing.
package notice

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/strict"
)

// A Notice is one thing that happened.
type Notice struct {
	// Index is that of the log entry, and no two notices share one.
	Index int64     `json:"index"`
	Time  time.Time `json:"time"`
	Event Event     `json:"event"`
	// Action is the action's id, if the notice is about one.
	Action string `json:"action,omitzero"`
	Tool   string `json:"tool,omitzero"`
	// Text is one line in the gate's own words, but may quote a name that an agent chose.
	Text string `json:"text"`
	// URL is a page of the console.
	URL string `json:"url,omitzero"`
}

// An Event is a kind of notice.
type Event string

// The events.
const (
	Held        Event = "held"        // an action waits for a signature
	Expiring    Event = "expiring"    // little time is left to sign it
	Expired     Event = "expired"     // nobody signed it in time
	Denied      Event = "denied"      // the gate said no
	Submitted   Event = "submitted"   // a bank file is in the outbox
	Succeeded   Event = "succeeded"   // a signed action or a change to the gate took effect
	Failed      Event = "failed"      // anything but a read failed
	Unknown     Event = "unknown"     // an action may or may not have happened
	Returned    Event = "returned"    // a payment came back
	Unconfirmed Event = "unconfirmed" // the bank has said nothing of a run
	Statement   Event = "statement"   // something in a file from the bank needs a person
	Frozen      Event = "frozen"      // someone froze the gate
	Suspended   Event = "suspended"   // a task kept trying what is forbidden
	Rail        Event = "rail"        // a rail has taken a signed change, or seen one announced at a vault
	Recovery    Event = "recovery"    // the recovery key has started its 72 hours
)

// Events returns every event, the most urgent first.
func Events() []Event {
	return []Event{Recovery, Rail, Frozen, Unknown, Suspended, Returned, Statement, Unconfirmed, Expiring, Held, Failed, Expired, Submitted, Succeeded, Denied}
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Event) UnmarshalText(text []byte) error {
	if slices.Contains(Events(), Event(text)) {
		*e = Event(text)
		return nil
	}
	var names []string
	for _, event := range Events() {
		names = append(names, string(event))
	}
	return fmt.Errorf("%.40q is not an event; %s", text, strict.Choices(names))
}
