// Package mcp offers a task's tools over the Model Context Protocol. It keeps no
// session: every request carries the token, and every action lives in the log.
package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

const instructions = "These tools pass through a gate that records every call as an action. " +
	"One that is held has not run: a person must sign it first, so do not report it as done, and use action_status to learn what became of it. " +
	"One that is denied says why."

type server struct {
	gate *gate.Gate
	// streaming is for a call that asks to hear of its progress.
	plain, streaming http.Handler
	info             jsontext.Value
	// accepted has the forms of the calls that the SDK has let through.
	accepted *lru.Cache[action.Hash, struct{}]
}

// Routes returns /mcp, and the metadata that says how to authenticate there.
func Routes(g *gate.Gate, version string) map[string]http.Handler {
	info := &sdk.Implementation{Name: "countersign", Version: version}
	s := &server{gate: g, info: door.Encode(info)}
	s.accepted, _ = lru.New[action.Hash, struct{}](1 << 14) // fails only for a size below one
	capabilities := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	capabilities.AddExtension(tasksExtension, nil)
	protocol := sdk.NewServer(info, &sdk.ServerOptions{Instructions: instructions, Capabilities: capabilities})
	protocol.AddReceivingMiddleware(s.answerTools)
	s.addTasks(protocol)
	handler := func(plain bool) http.Handler {
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return protocol }, &sdk.StreamableHTTPOptions{
			Stateless: true, JSONResponse: plain,
			DisableLocalhostProtection: true, // Host and Origin are checked for every route, in one place
		})
	}
	s.plain, s.streaming = handler(true), handler(false)
	metadata := http.HandlerFunc(s.metadata)
	return map[string]http.Handler{path: s, "GET " + metadataPath: metadata, "GET " + metadataPath + path: metadata}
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
			return s.callTool(ctx, v, request.Params.Name, v.progressTo(ctx, request.Session))
		}
		// The SDK would answer these with empty lists, though the gate does not offer them.
		if strings.HasPrefix(method, "prompts/") || strings.HasPrefix(method, "resources/") {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the gate offers only tools"}
		}
		return next(ctx, method, request)
	}
}

func (s *server) list(who state.Principal) *sdk.ListToolsResult {
	result := &sdk.ListToolsResult{Cacheable: sdk.Cacheable{CacheScope: "private"}}
	for _, t := range s.gate.Tools(who) {
		tool := &sdk.Tool{
			Name: t.Name, Description: t.Description, InputSchema: json.RawMessage(t.Contract.Schema()),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.Effect == action.Read, DestructiveHint: new(t.Effect.NeedsSignature())},
		}
		if pinned := t.Operation.Pinned; pinned != nil {
			tool.Title = pinned.Title
		}
		if schema := outputSchema(t); schema != nil {
			tool.OutputSchema = json.RawMessage(schema)
		}
		result.Tools = append(result.Tools, tool)
	}
	result.Tools = append(result.Tools, statusTool)
	return result
}

// outputSchema is nil for a tool that can be held, since the answer that says so would not fit.
func outputSchema(t *config.Tool) jsontext.Value {
	if t == nil || t.Operation.Pinned == nil || t.Holdable {
		return nil
	}
	return t.Operation.Pinned.Output
}

// toolOf returns nil for a tool that is not the caller's, so that no answer says anything about it.
func (s *server) toolOf(v *visit, name string) *config.Tool {
	if view := s.gate.View(); view.Permits(v.who, view.Config.Tools[name]) {
		return view.Config.Tools[name]
	}
	return nil
}

func (v *visit) progressTo(ctx context.Context, session *sdk.ServerSession) func(done, total float64) {
	if v.progressToken == nil {
		return nil
	}
	return func(done, total float64) {
		news := &sdk.ProgressNotificationParams{ProgressToken: json.RawMessage(v.progressToken), Progress: done, Total: total}
		_ = session.NotifyProgress(ctx, news) // the call goes on for a client that has gone
	}
}

func (s *server) callTool(ctx context.Context, v *visit, name string, progress func(done, total float64)) (sdk.Result, error) {
	if name == config.StatusTool {
		a, err := s.status(ctx, v)
		if err != nil {
			return v.refusal(err)
		}
		return s.result(v, a, false), nil
	}
	tool := s.toolOf(v, name)
	waiting, cancel := context.WithTimeout(ctx, v.patience(tool))
	defer cancel()
	a, err := door.CallWithin(waiting, s.gate, state.Call{Caller: v.who.Caller, Tool: name, Body: v.arguments, IdempotencyKey: v.key}, progress)
	if err == nil && isWorking(a) && a.State != action.Held && waiting.Err() == nil { // it repeats a call that is under way
		a, err = door.Await(waiting, s.gate, v.who, a.ID, v.patience(tool))
	}
	switch {
	case err != nil:
		return v.refusal(err)
	case v.followsTasks && isWorking(a):
		return s.task(v, a, "task"), nil
	}
	return s.result(v, a, outputSchema(tool) != nil), nil
}
