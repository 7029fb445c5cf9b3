package mcp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestStockClient(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
			&sdk.StreamableClientTransport{Endpoint: f.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(f.agent.Grant.Token)}},
			&sdk.ClientSessionOptions{ProtocolVersion: version})
		gatetest.Check(t, err)
		defer session.Close()
		if got := session.InitializeResult().ProtocolVersion; version != "" && got != version {
			t.Errorf("negotiated %s", got)
		}
		listed, err := session.ListTools(t.Context(), nil)
		gatetest.Check(t, err)
		if len(listed.Tools) != 7 {
			t.Errorf("got %d tools; want the role's six and action_status", len(listed.Tools))
		}
		use := func(tool, arguments string, isError bool, words string) (id string) {
			t.Helper()
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
			gatetest.Check(t, err)
			if text := result.Content[0].(*sdk.TextContent).Text; result.IsError != isError || !strings.Contains(text, words) {
				t.Fatalf("%s: got %q with isError %t; want %q", tool, text, result.IsError, words)
			}
			return result.StructuredContent.(map[string]any)["id"].(string)
		}
		use("echo", `{"id":9007199254740993}`, false, `"result":{"id":9007199254740993}`)
		use("pay", gatetest.Payment(gatetest.Stranger, "10.00", "A-1"), true, "not on the list")
		id := use("pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"), false, "Nothing has run")
		f.Sign("submitted", "alice", id)
		use("action_status", `{"id":"`+id+`"}`, false, "handed over")

		_, err = f.alice.RevokeTask(t.Context(), f.agent.Grant.ID)
		gatetest.Check(t, err)
		if _, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo"}); err == nil || f.echoes.Load() != 1 {
			t.Errorf("a revoked task's call: %v, after %d requests", err, f.echoes.Load())
		}
	})
}
