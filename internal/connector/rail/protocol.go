package rail

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// The routes on which a rail hears its gate. Each takes a POST, and answers with a Reply.
const (
	// Standing takes an empty object.
	Standing = "/rail/v1/standing"
	// Rehearsals takes a Rehearsal.
	Rehearsals = "/rail/v1/rehearsals"
	// Deliveries takes a state.Delivery.
	Deliveries = "/rail/v1/deliveries"
	// Inquiries takes an Inquiry.
	Inquiries = "/rail/v1/inquiries"
	// Foresights and Surveys take a connector.Question.
	Foresights = "/rail/v1/foresights"
	Surveys    = "/rail/v1/surveys"
)

// MaxBytes bounds a request and a reply. The largest change, or a full run, needs under half of it.
const MaxBytes = 64 << 20

// The headers that vouch for a request. With the digest apart, a rail reads no body from a stranger.
const (
	DigestHeader = "Countersign-Digest"
	VouchHeader  = "Countersign-Vouch"
)

// Message is what a gate vouches for.
func Message(url, digest string) []byte { return []byte(url + "\n" + digest) }

// A Rehearsal asks whether payments had better wait, for up to a given time.
type Rehearsal struct {
	Payments []state.Dossier `json:"payments"`
	Within   int64           `json:"within_seconds"`
}

// An Inquiry asks what became of payments. Void are those to refuse for good if they have not arrived.
type Inquiry struct {
	Actions []action.ID `json:"actions"`
	Void    []action.ID `json:"void,omitempty"`
}

// A Reply is a rail's answer on any route.
type Reply struct {
	// Rail is the hash of the rail's first entry, since another may take its place at the same URL.
	Rail action.Hash `json:"rail"`
	// Sequence and Change are those of the last change that it has taken.
	Sequence int64     `json:"sequence,omitzero"`
	Change   action.ID `json:"change,omitzero"`
	// Reason is why a request was refused, or why a rehearsed run should wait.
	Reason *action.Reason `json:"reason,omitzero"`
	// Answers has nothing for an action that the rail has never been brought.
	Answers map[action.ID]Answer `json:"answers,omitempty"`
	// One of these answers a question, unless Reason says why not.
	Foresight *op.Foresight `json:"foresight,omitzero"`
	Survey    *op.Survey    `json:"survey,omitzero"`
}

// An Answer is how one action stands at the rail.
type Answer struct {
	State    action.State   `json:"state"`
	Reason   *action.Reason `json:"reason,omitzero"`
	Result   jsontext.Value `json:"result,omitzero"`
	Warnings []string       `json:"warnings,omitempty"`
	// NoEffect is set when it is certain that nothing was paid, and Acknowledged once the bank has spoken.
	NoEffect     bool `json:"no_effect,omitzero"`
	Acknowledged bool `json:"acknowledged,omitzero"`
}

// AnswersOf returns how a rail's actions stand, by their ids at the gate. It skips any that is nil.
func AnswersOf(actions []*state.Action) map[action.ID]Answer {
	answers := map[action.ID]Answer{}
	for _, a := range actions {
		if a != nil {
			latest := a.Latest().Payload
			answers[a.SignedAs()] = Answer{a.State, a.Reason(), latest.Result, latest.Warnings, !a.KeepsKeys, a.Acknowledged()}
		}
	}
	return answers
}
