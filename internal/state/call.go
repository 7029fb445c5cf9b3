package state

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
)

// A Call is one attempt to use a tool, as it came in.
type Call struct {
	Caller         entry.Caller
	Tool           string
	Body           []byte
	IdempotencyKey string
	// DecideOnly asks for a yes or a no, and never for a hold or a run.
	DecideOnly bool
	Context    map[string]string
	// Source is the file that a payment names, if an inbox has it.
	Source *SourceFile
	// Origins are where its values stand in what the task has read, and Planted what a write could leave upstream.
	Origins []provenance.Origin
	Planted []string
	// Alarms are what the gate has found outside the log that a signer must know.
	Alarms []string
	// Foresight is what the upstream says of the request, where it can be asked beforehand.
	Foresight *op.Foresight
	// NoRoomToHold denies the call if it would be held.
	NoRoomToHold *action.Reason
	// Fault is set by a door that could not even read the call.
	Fault   *action.Reason
	Entropy action.Entropy
	Salt    action.Salt

	checked *checked
}

type checked struct {
	tool  *config.Tool
	args  jsontext.Value
	note  string
	fault *action.Reason
	// request and stored are set if the arguments alone decide the request.
	request *op.Request
	stored  jsontext.Value
}

// Args returns the tool and the arguments of a call that has passed Check, or else nil.
func (c *Call) Args() (*config.Tool, jsontext.Value) {
	if c.checked.args == nil {
		return nil, nil
	}
	return c.checked.tool, c.checked.args
}

// Check holds the call against its tool's contract, and prepares it if it can. Propose does so itself if
// need be; doing it beforehand keeps the work out of the one writer.
func (c *Call) Check(in *config.Config) {
	tool := in.Tools[c.Tool]
	if c.checked != nil && c.checked.tool == tool {
		return
	}
	result := &checked{tool: tool, fault: c.Fault}
	if tool != nil && c.Fault == nil {
		result.args, result.fault = tool.Contract.Check(c.Body)
	}
	if result.args != nil && tool.Holdable {
		result.args, result.note = contract.SplitNote(result.args)
	}
	if result.args != nil && tool.Operation.NoInputs {
		result.request, result.stored, _ = prepare(tool, result.args, nil) // Propose gives the reason in its turn
	}
	c.checked = result
}
