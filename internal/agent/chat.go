package agent

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// These are the parts of the chat-completions API that the loop uses.

type chatRequest struct {
	Model    string     `json:"model"`
	Messages []message  `json:"messages"`
	Tools    []toolSpec `json:"tools"`
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitzero"`
	Refusal    string     `json:"refusal,omitzero"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitzero"`
}

type toolSpec struct {
	Type     string       `json:"type"`
	Function functionSpec `json:"function"`
}

type functionSpec struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

type toolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function functionCall `json:"function"`
}

type functionCall struct {
	Name      string        `json:"name"`
	Arguments argumentsText `json:"arguments"`
}

// argumentsText is what the model wrote. It is never parsed here, so the gate judges the very bytes.
type argumentsText string

// UnmarshalJSON also takes the bare object that some servers send in place of a string.
func (a *argumentsText) UnmarshalJSON(raw []byte) error {
	if jsontext.Value(raw).Kind() == '"' {
		return json.Unmarshal(raw, (*string)(a))
	}
	*a = argumentsText(raw)
	return nil
}

type chatReply struct {
	Choices []choice `json:"choices"`
}

type choice struct {
	Message      message `json:"message"`
	FinishReason string  `json:"finish_reason"`
}

type chatFailure struct {
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}
