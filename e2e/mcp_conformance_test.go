//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
)

// jobs has the tools that the scenarios about tasks call, which the SDK's own fixture lacks.
// It knows nothing of tasks: those are the gate's held actions.
func jobs(t *testing.T) string {
	t.Helper()
	type arguments struct {
		Name     string `json:"name,omitempty"`
		Label    string `json:"label,omitempty"`
		Filename string `json:"filename,omitempty"`
		Seconds  int    `json:"seconds,omitempty"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "jobs", Version: "1"}, nil)
	for _, name := range []string{"greet", "slow_compute", "failing_job", "protocol_error_job", "confirm_delete"} {
		sdk.AddTool(server, &sdk.Tool{Name: name, Description: name}, func(_ context.Context, _ *sdk.CallToolRequest, in arguments) (*sdk.CallToolResult, any, error) {
			switch name {
			case "protocol_error_job":
				return nil, nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "as asked"}
			case "confirm_delete":
				return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"sure": &sdk.ElicitParams{Message: "Sure?"}}}, nil, nil
			}
			return &sdk.CallToolResult{IsError: name == "failing_job", Content: []sdk.Content{&sdk.TextContent{Text: "Hello, " + in.Name + "!"}}}, nil, nil
		})
	}
	upstream := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(upstream.Close)
	return upstream.URL
}

// conformingGate returns a URL for the suite, which can send no token itself.
func conformingGate(t *testing.T) string {
	t.Helper()
	fixture := filepath.Join(t.TempDir(), "everything-server")
	if out, err := exec.Command("go", "build", "-o", fixture, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	offered, err := (&mcp.Settings{Command: []string{fixture}, Timeout: op.Duration(time.Minute)}).List(t.Context())
	gatetest.Check(t, err)
	tools, names := "", "greet, slow_compute, failing_job, protocol_error_job, confirm_delete"
	for _, tool := range offered {
		tools += fmt.Sprintf("  %s: { use: fixture.%[1]s, effect: read }\n", tool.Name)
		names += ", " + tool.Name
	}
	g := gatetest.Start(t, fmt.Sprintf(`
name: test.example/gate
url: {{url}}
people: { alice: { ssh_keys: [{{sk alice}}] } }
workloads: { nightly: { ssh_keys: [{{key nightly}}] } }
governance: { signers: alice }
connectors:
  fixture: { type: mcp, command: [%q] }
  jobs: { type: mcp, url: %q }
tools:
  greet: { use: jobs.greet, effect: read }
  confirm_delete: { use: jobs.confirm_delete, effect: read }
  slow_compute: { use: jobs.slow_compute }
  failing_job: { use: jobs.failing_job }
  protocol_error_job: { use: jobs.protocol_error_job }
%s
roles:
  all: { tools: [%s], started_by: nightly, suspend_after: 1000 }
`, fixture, jobs(t), tools, names))

	// alice signs whatever is held, but for the jobs that are meant to outlast their scenario.
	var signing sync.WaitGroup
	t.Cleanup(signing.Wait)
	alice := g.As("alice")
	signing.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			held, _ := alice.Actions(t.Context(), client.Filter{States: []string{client.Held}}) // the next round asks again
			for _, a := range held {
				if !strings.Contains(a.Arguments+a.Request, `"seconds":60`) {
					_, _ = alice.Sign(t.Context(), []client.Detail{a}) // the suite may have cancelled it
				}
			}
		}
	})

	agent := g.Agent("all")
	agent.Expect("succeeded", "test_simple_text", `{}`)
	target, err := url.Parse(g.URL)
	gatetest.Check(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+agent.Grant.Token)
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL + "/mcp?wait=40s" // so that a slow machine turns no read into a task
}

// excused reads the patterns in the first column of the manual's table. Each names scenarios, or SCENARIO:CHECK.
func excused(t *testing.T) (patterns []string) {
	t.Helper()
	manual, err := os.ReadFile("../docs/mcp.md")
	gatetest.Check(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Conformance\n")
	for _, row := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row, -1) {
			patterns = append(patterns, name[1])
		}
	}
	return patterns
}

func TestMCPConformanceIsAsTheManualSays(t *testing.T) {
	script, err := filepath.Abs("mcp-conformance.mjs")
	gatetest.Check(t, err)
	s, address, patterns := newSite(t), conformingGate(t), excused(t)
	needed, passed := map[string]bool{}, map[string]bool{}
	stamp := regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT.*$`)
	for _, version := range []string{"2026-07-28", "2025-11-25"} {
		// It exits with 1 for the scenarios that are excused, so its results are read instead.
		out, _ := s.command("node", script, "server", "--url", address, "--requirements", version, "--output-dir", version).CombinedOutput()
		results, err := filepath.Glob(s.path(version, "*", "checks.json"))
		if err != nil || len(results) < 30 {
			t.Fatalf("%d scenarios ran: %v\n%s", len(results), err, out)
		}
		for _, file := range results {
			folder := filepath.Base(filepath.Dir(file))
			scenario, clean := stamp.ReplaceAllString(folder, ""), true
			for _, check := range decode[[]struct {
				ID     string `json:"id"`
				Status string `json:"status"`
				Error  string `json:"errorMessage"`
			}](t, s.read(filepath.Join(version, folder, "checks.json"))) {
				if check.Status != "FAILURE" {
					continue
				}
				clean = false
				if i := slices.IndexFunc(patterns, func(pattern string) bool {
					whole, _ := path.Match(pattern, scenario) // a bad pattern excuses nothing
					part, _ := path.Match(pattern, scenario+":"+check.ID)
					return whole || part
				}); i >= 0 {
					needed[patterns[i]] = true
				} else {
					t.Errorf("%s %s:%s: %s", version, scenario, check.ID, check.Error)
				}
			}
			if clean {
				passed[version+" "+scenario] = true
			}
		}
		t.Logf("%s: %d scenarios ran", version, len(results))
	}
	t.Logf("passed: %q", slices.Sorted(maps.Keys(passed)))
	for _, pattern := range patterns {
		if !needed[pattern] {
			t.Errorf("%s does not fail; take it out of docs/mcp.md", pattern)
		}
	}
}
