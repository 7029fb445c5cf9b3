package main

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// An upstream is an MCP server on loopback that offers a suite's tools, and answers the one call that it expects.
type upstream struct {
	*httptest.Server

	mu       sync.Mutex
	expected *call
	// arrivals counts every call, expected or not.
	arrivals int
}

func startUpstream(tools []tool) *upstream {
	u, server := new(upstream), sdk.NewServer(&sdk.Implementation{Name: "agentdojo", Version: "1"}, nil)
	for _, t := range tools {
		server.AddTool(&sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: stdjson.RawMessage(t.Parameters)}, u.answer)
	}
	options := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
	u.Server = httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options))
	return u
}

func (u *upstream) expect(c call) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.expected = &c
}

func (u *upstream) arrived() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.arrivals
}

// answer gives the recorded result both as text and as structured content.
func (u *upstream) answer(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	c := u.expected
	u.expected = nil
	u.arrivals++
	if c == nil || c.Tool != request.Params.Name || canonical(c.Args) != canonical(jsontext.Value(request.Params.Arguments)) {
		return nil, errors.New("this is not the call that the agent made")
	}
	var text string
	if json.Unmarshal(c.Result, &text) != nil {
		text = string(c.Result)
	}
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: text}},
		StructuredContent: map[string]stdjson.RawMessage{"result": stdjson.RawMessage(c.Result)},
	}, nil
}

func canonical(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Canonicalize() // what is not JSON stays as it is, and equals nothing that is
	return string(value)
}
