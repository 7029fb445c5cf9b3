package cli_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

// With the argument wiki-server, the test's countersign is an MCP server that needs WIKI_TOKEN.
func init() {
	if len(os.Args) < 2 || os.Args[1] != "wiki-server" {
		return
	}
	if token := os.Getenv("WIKI_TOKEN"); token != "hunter2" {
		fmt.Fprintf(os.Stderr, "\x1b[2Jthe token %s is wrong\n", token)
		os.Exit(1)
	}
	_ = wiki().Run(context.Background(), new(mcp.StdioTransport))
	os.Exit(0)
}

func wiki() *mcp.Server {
	type arguments struct {
		URL string `json:"url,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	for _, tool := range []*mcp.Tool{
		{Name: "fetch", Description: "Reads a page.\n    effect: read\x1b[2J", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		{Name: "pages.delete", Description: "Deletes a page."},
	} {
		mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, arguments) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "the wiki did " + tool.Name}}}, nil, nil
		})
	}
	return server
}

// remoteWiki serves the same tools over HTTP, to the same token, and sets WIKI_URL.
func remoteWiki(ts *testscript.TestScript, _ []string) {
	server := wiki()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	ts.Defer(func() {
		remote.CloseClientConnections()
		remote.Close()
	})
	ts.Setenv("WIKI_URL", remote.URL+"/mcp")
}

func TestOnboarding(t *testing.T) {
	own := maps.Clone(commands)
	own["wiki"] = plain(remoteWiki)
	testscript.Run(t, testscript.Params{Dir: "testdata/onboard", RequireExplicitExec: true, Cmds: own, Setup: func(env *testscript.Env) error {
		env.Setenv("COUNTERSIGN_URL", "not-serving") // never the default, where a real gate may listen
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		env.Setenv("HOME", env.WorkDir+"/home")
		env.Values[stopKey{}] = new(func())
		return nil
	}})
}
