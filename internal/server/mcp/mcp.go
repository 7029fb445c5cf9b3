// Package mcp offers a task's tools over the Model Context Protocol. It keeps no
// session: every request carries the token, and every action lives in the log.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

const instructions = "These tools pass through a gate that records every call. Each answers with an action. " +
	"One that is held has not run: a person must sign it first, so do not report it as done, and use action_status to learn what became of it. " +
	"One that is denied says why."

type server struct {
	gate *gate.Gate
	sdk  http.Handler
}

// New returns the handler for /mcp.
func New(g *gate.Gate, version string) http.Handler {
	s := &server{gate: g}
	protocol := sdk.NewServer(&sdk.Implementation{Name: "countersign", Version: version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	protocol.AddReceivingMiddleware(s.answerTools)
	s.sdk = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return protocol }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		DisableLocalhostProtection: true, // Host and Origin are checked for every route, in one place
	})
	return s
}

// answerTools takes the place of the SDK's table of tools: each task has its
// own, and a call to a tool that is not there must be recorded too.
func (s *server) answerTools(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		v := ctx.Value(visitKey{}).(*visit)
		switch request := request.(type) {
		case *sdk.ListToolsRequest:
			return s.list(v.who), nil
		case *sdk.CallToolRequest:
			v.answered.Store(true)
			if request.Params.Name == config.StatusTool {
				return s.result(s.status(ctx, v.who, v.arguments))
			}
			return s.result(s.gate.Call(state.Call{Caller: v.who.Caller, Tool: request.Params.Name, Body: v.arguments}))
		}
		return next(ctx, method, request)
	}
}

func (s *server) list(who state.Principal) *sdk.ListToolsResult {
	result := &sdk.ListToolsResult{Cacheable: sdk.Cacheable{CacheScope: "private"}}
	for _, t := range s.gate.Tools(who) {
		result.Tools = append(result.Tools, &sdk.Tool{
			Name: t.Name, Description: t.Description, InputSchema: json.RawMessage(t.Contract.Schema()),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.Effect == action.Read, DestructiveHint: new(t.Effect.NeedsSignature())},
		})
	}
	result.Tools = append(result.Tools, statusTool)
	return result
}

// result puts a denial into a tool result, which the model reads, rather than into a protocol error, which it does not.
func (s *server) result(a *state.Action, err error) (sdk.Result, error) {
	if err != nil {
		reason := action.ReasonFor(err, action.Unavailable)
		if reason.Code == action.Unavailable {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: reason.Message}
		}
		return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: reason.Message}}}, nil
	}
	answer := door.Action(s.gate, a)
	encoded := door.Encode(answer)
	result := &sdk.CallToolResult{StructuredContent: json.RawMessage(encoded), IsError: answer.Stopped() || a.State == action.Unknown}
	if words := inPlainWords(answer); words != "" {
		result.Content = append(result.Content, &sdk.TextContent{Text: words})
	}
	result.Content = append(result.Content, &sdk.TextContent{Text: string(encoded)})
	return result, nil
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
