package mcp

import (
	stdjson "encoding/json"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

// actionInMeta is the member of _meta that holds the action, less its result.
const actionInMeta = "countersign/action"

// A toolResult stands in for the SDK's, whose types would drop what they do not know of an upstream's content.
type toolResult struct {
	sdk.ResultBase
	Type       string             `json:"resultType,omitempty"`
	Content    stdjson.RawMessage `json:"content"`
	Structured stdjson.RawMessage `json:"structuredContent,omitzero"`
	IsError    bool               `json:"isError,omitzero"`
}

// relayed is what an MCP server answered, as the log keeps it.
type relayed struct {
	Content    jsontext.Value            `json:"content"`
	Structured jsontext.Value            `json:"structuredContent"`
	IsError    bool                      `json:"isError"`
	Meta       map[string]jsontext.Value `json:"_meta"`
	Error      *struct {
		Code int64 `json:"code"`
	} `json:"error"`
}

func (s *server) relayed(a client.Action) (r relayed) {
	if tool := s.gate.View().Config.Tools[a.Tool]; tool != nil && tool.Operation.Pinned != nil {
		_ = json.Unmarshal(a.Result, &r) // then there is none to pass on
	}
	return r
}

func (v *visit) newResult(texts ...string) *toolResult {
	type text struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	var content []text
	for _, words := range texts {
		if words != "" {
			content = append(content, text{"text", words})
		}
	}
	result := &toolResult{Content: door.Encode(content)}
	if v.isModern() {
		result.Type = complete
	}
	return result
}

// refusal puts a no into a tool result, which the model reads, rather than into a protocol error, which it does not.
func (v *visit) refusal(err error) (sdk.Result, error) {
	reason := action.ReasonFor(err, action.Unavailable)
	if failure := v.notNow(reason); failure != nil {
		return nil, failure
	}
	result := v.newResult(reason.Message)
	result.IsError = true
	return result, nil
}

// result gives an MCP server's own answer where there is one, and otherwise the action.
// A client holds the result of a tool that is typed against its output schema.
func (s *server) result(v *visit, a *state.Action, typed bool) *toolResult {
	answer := door.Action(s.gate, a)
	var result *toolResult
	meta := sdk.Meta{}
	if r := s.relayed(answer); r.Content.Kind() == '[' {
		result = v.newResult()
		result.Content, result.Structured, result.IsError = []byte(r.Content), []byte(r.Structured), r.IsError || answer.Stopped()
		for name, value := range r.Meta {
			meta[name] = stdjson.RawMessage(value)
		}
	} else {
		encoded := door.Encode(answer)
		result = v.newResult(inPlainWords(answer), string(encoded))
		// Only an error is let off the schema.
		if result.IsError = answer.Stopped() || a.State == action.Unknown || typed; !typed {
			result.Structured = encoded
		}
	}
	answer.Result = nil
	meta[actionInMeta], result.Meta = stdjson.RawMessage(door.Encode(answer)), meta
	return result
}

func inPlainWords(a client.Action) string {
	ask := fmt.Sprintf("Call %s with the id %s to learn what becomes of it.", config.StatusTool, a.ID)
	switch a.State {
	case client.Succeeded:
		return ""
	case client.Held:
		return "Held for a person's signature. Nothing has run. " + ask
	case client.Approved, client.Running:
		return "Under way, with no outcome yet. Do not send it again. " + ask
	case client.Submitted:
		return "Signed and handed over, but not settled yet. Do not send it again."
	case client.Unknown:
		return "It is not known whether this took effect. Do not send it again; a person must check."
	}
	if a.Reason == nil {
		return "The action is " + a.State + "."
	}
	return fmt.Sprintf("Not done (%s): %s", a.State, a.Reason.Message)
}
