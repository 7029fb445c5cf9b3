package op

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Request is exactly what will be done, less secrets. Its bytes are what a
// person signs; what policy uses and what a person reads derive from them alone.
type Request struct {
	// Args are the arguments as rules see them, each in its one normal spelling.
	Args jsontext.Value `json:"args"`
	// Payment is set when money moves.
	Payment *Payment `json:"payment,omitzero"`
	// Change is set when the gate itself changes.
	Change *Change `json:"change,omitzero"`
	// Summary says in one line what any other request does, where its connector can.
	Summary string `json:"summary,omitzero"`
	// Details is the rest of what the connector will send, in the connector's own form.
	Details jsontext.Value `json:"details,omitzero"`
	// Binding is for a rail that checks signatures without parsing the request.
	Binding action.Hash `json:"binding,omitzero"`
}

// NewRequest returns a request whose arguments and details are the JSON of the given values.
func NewRequest(args, details any) (*Request, error) {
	var r Request
	var err error
	if r.Args, err = Encode(args); err != nil || details == nil {
		return &r, err
	}
	r.Details, err = Encode(details)
	return &r, err
}

// ParseRequest reads a stored request. It refuses a member that it does not
// know, since a reader that skipped one would show less than is signed.
func ParseRequest(stored []byte) (*Request, error) {
	var r Request
	err := json.Unmarshal(stored, &r, json.RejectUnknownMembers(true))
	if err == nil && r.Change != nil && r.Change.Override != nil && len(r.Change.Override.Parts) == 0 {
		err = errors.New("an override has at least one part")
	}
	return &r, err
}

// Encode returns the same JSON for the same value every time.
func Encode(v any) (jsontext.Value, error) { return json.Marshal(v, json.Deterministic(true)) }

// An Outcome is what came of a request.
type Outcome struct {
	// State is succeeded, failed, submitted or unknown; or returned, in later news of a payment.
	State action.State
	// Message says why it is not a success. The agent reads it.
	Message  string
	Result   jsontext.Value
	Warnings []string
	// Seen is what a later payment should know of an invoice that was read.
	Seen []Sighting
	// Hidden is text in it that a person would not see. It is recorded for signers, and the caller is not told.
	Hidden []Hidden
	// NoEffect marks a failure that certainly never reached the upstream.
	NoEffect bool
	// Booked is the day of later news in the bank's books, as YYYY-MM-DD, if it names one.
	Booked string
	// Each has the outcomes of those actions of an envelope that fared otherwise.
	Each map[action.ID]Outcome
}
