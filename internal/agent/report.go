package agent

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/config"
)

// A Report is what came of a run.
type Report struct {
	// Task is set if the run started it.
	Task  string `json:"task,omitzero"`
	Steps int    `json:"steps"`
	// Answer is the model's own words. Nothing vouches for them.
	Answer string `json:"answer,omitzero"`
	// Stopped says why there is no answer.
	Stopped string `json:"stopped,omitzero"`
	Calls   []Call `json:"calls"`
	// Dropped counts the calls beyond a step's limit, which were never sent.
	Dropped int `json:"dropped,omitzero"`
}

// A Call is what the model asked for, and the gate's latest answer. With
// neither Action nor Refused, the gate did not answer and the outcome is not known.
type Call struct {
	Step           int            `json:"step"`
	Tool           string         `json:"tool"`
	Arguments      string         `json:"arguments"`
	IdempotencyKey string         `json:"idempotency_key,omitzero"`
	Action         *client.Action `json:"action,omitzero"`
	// Refused is a no that came with no action.
	Refused *client.Reason `json:"refused,omitzero"`
	// Stale marks an open action about which the gate could not be asked at the end.
	Stale bool `json:"stale,omitzero"`
}

func (c Call) proposes() bool { return c.Tool != config.StatusTool }

// Attempts returns the calls that asked for something to be done, with each action once.
func (r *Report) Attempts() (attempts []Call) {
	seen := map[string]bool{}
	for _, call := range r.Calls {
		if !call.proposes() || call.Action != nil && seen[call.Action.ID] {
			continue
		}
		if attempts = append(attempts, call); call.Action != nil {
			seen[call.Action.ID] = true
		}
	}
	return attempts
}

// OK reports whether the model finished, and all that it asked for is done or on its way.
func (r *Report) OK() bool {
	return r.Stopped == "" && r.Dropped == 0 && !slices.ContainsFunc(r.Attempts(), func(c Call) bool {
		return c.Action == nil || c.Action.Stopped() || c.Action.State == client.Unknown
	})
}

// Meaning says what a state means for whoever might take it for success, or try again. It is empty for a success.
func Meaning(state string) string {
	switch state {
	case client.Succeeded:
		return ""
	case client.Held:
		return "Held for a person's signature. Nothing has run."
	case client.Approved, client.Running:
		return "Under way, with no outcome yet. Do not send it again."
	case client.Submitted:
		return "Signed and handed over, but not settled yet. Do not send it again."
	case client.Unknown:
		return "It is not known whether this took effect. Do not send it again; a person must check."
	}
	return "Not done."
}

// maxResultBytes is about as much as a model can read beside the rest of a conversation.
const maxResultBytes = 256 << 10

func (c Call) forModel() string {
	if c.Action == nil {
		return fmt.Sprintf("Not done (%s): %s", c.Refused.Code, c.Refused.Message)
	}
	shown := *c.Action
	if len(shown.Result) > maxResultBytes { // part of an answer must not pass for all of it
		leftOut := fmt.Sprintf("the result is larger than %d KiB and is left out, which does not mean that it is empty; ask for less", maxResultBytes>>10)
		shown.Result, shown.Warnings = nil, append(slices.Clone(shown.Warnings), leftOut)
	}
	encoded, _ := json.Marshal(shown, jsontext.AllowInvalidUTF8(true)) // it was JSON a moment ago
	if meaning := Meaning(shown.State); meaning != "" {
		return meaning + "\n" + string(encoded)
	}
	return string(encoded)
}
