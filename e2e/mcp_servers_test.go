//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
)

func inE2E(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(name)
	gatetest.Check(t, err)
	return path
}

func TestReferenceServersThroughTheGate(t *testing.T) {
	s := newSite(t)
	s.env = []string{"UPSTREAM_TOKEN=for-the-upstream-alone", "OTHER=for-the-gate-alone"}
	s.write("docs/note.txt", "Zürich\n")
	s.found(fmt.Sprintf(`
name: test.example/gate
people: { alice: { ssh_keys: [%q], software_keys: true } }
governance: { signers: alice }
connectors:
  files: { type: mcp, command: [%q, ./docs] }
  everything: { type: mcp, command: [npx, --offline, mcp-server-everything], dir: %q, env: { API_TOKEN: { env: UPSTREAM_TOKEN } } }
tools:
  read_doc:  { use: files.read_text_file, effect: read }
  write_doc: { use: files.write_file }
  image:     { use: everything.get-tiny-image, effect: read }
  links:     { use: everything.get-resource-links, effect: read }
  weather:   { use: everything.get-structured-content, effect: read }
  env:       { use: everything.get-env, effect: read }
roles:
  all: { tools: [read_doc, write_doc, image, links, weather, env], started_by: alice }
`, s.keygen("alice", "ed25519"), inE2E(t, "node_modules/.bin/mcp-server-filesystem"), inE2E(t, ".")))
	s.serve()
	token := s.run(s.as("alice", "task", "start", "all"))
	ask := func(args ...string) string {
		t.Helper()
		return s.run(s.agent(token, "node", append([]string{inE2E(t, "mcp-client.mjs")}, args...)...))
	}

	// The client holds each answer against the tool's output schema.
	for _, mode := range []string{"legacy", "auto"} {
		wantText(t, ask(mode, "read_doc", `{"path":"note.txt"}`), `"structuredContent":{"content":"Zürich\n"}`)
		wantText(t, ask(mode, "read_doc", `{"path":"../alice"}`), `"isError":true`, "Access denied")
		wantText(t, ask(mode, "read_doc", `{"path":"note.txt","other":1}`), `"isError":true`, "unexpected field")
		wantText(t, ask(mode, "image", `{}`), `"type":"image"`)
	}
	wantText(t, ask("auto"), `"outputSchema"`, `"title":"Read Text File"`)
	wantText(t, ask("auto", "links", `{"count":1}`), `"type":"resource_link"`)
	wantText(t, ask("auto", "weather", `{"location":"Chicago"}`), `"structuredContent":{"temperature"`)
	if env := ask("auto", "env", `{}`); !strings.Contains(env, "[redacted]") || strings.Contains(env, "-alone") {
		t.Errorf("want one secret redacted, and the other absent: %s", env)
	}

	write := `{"path":"new.txt","content":"signed"}`
	wantText(t, ask("legacy", "write_doc", write), "Nothing has run")
	held := decode[[]client.Detail](t, s.run(s.as("alice", "pending", "--json")))[0]
	s.run(s.as("alice", "sign", "--yes", held.ID))
	wantText(t, ask("legacy", "action_status", `{"id":"`+held.ID+`","wait_seconds":45}`), `"text":"Successfully wrote to new.txt"`)
	wantText(t, s.read("docs/new.txt"), "signed")

	var followed strings.Builder
	follower := s.agent(token, "node", inE2E(t, "mcp-client.mjs"), "tasks", "write_doc", `{"path":"task.txt","content":"x"}`)
	follower.Stdout, follower.Stderr = &followed, &followed
	gatetest.Check(t, follower.Start())
	defer follower.Process.Kill() //nolint:errcheck // it has ended, unless the test has failed
	var pending []client.Detail
	awaitMCP(t, "the task was held", func() bool {
		pending = decode[[]client.Detail](t, s.run(s.as("alice", "pending", "--json")))
		return len(pending) > 0
	})
	s.run(s.as("alice", "sign", "--yes", pending[0].ID))
	if err := follower.Wait(); err != nil {
		t.Error(err)
	}
	wantText(t, followed.String(), `"status":"completed"`, "Successfully wrote to task.txt")

	wantText(t, s.run(s.command(inE2E(t, "node_modules/.bin/mcp-inspector"), "--cli", s.url+"/mcp", "--transport", "http", "--header", "Authorization: Bearer "+token,
		"--method", "tools/call", "--tool-name", "read_doc", "--tool-arg", "path=note.txt")), "Zürich")
	s.verify("alice")

	children := descendants(s.server.Process.Pid)
	if len(children) < 3 {
		t.Fatalf("the gate has the processes %v; want two servers and npx", children)
	}
	_ = s.stop(syscall.SIGKILL) // it reports the kill
	awaitMCP(t, "the servers died with the gate", func() bool { return !slices.ContainsFunc(children, func(pid int) bool { return parentOf(pid) != 0 }) })
}

// parentOf returns 0 for a process that has ended.
func parentOf(pid int) (parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // then there are no fields
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
		parent, _ = strconv.Atoi(fields[1])
	}
	return parent
}

func descendants(of int) (found []int) {
	entries, _ := os.ReadDir("/proc") // the caller counts them
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && parentOf(pid) == of {
			found = append(append(found, pid), descendants(pid)...)
		}
	}
	return found
}

func awaitMCP(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func TestHundredsOfRealToolsFitAConfiguration(t *testing.T) {
	var tools []mcp.Tool
	for _, command := range [][]string{{"mcp-server-filesystem", t.TempDir()}, {"mcp-server-everything"}} {
		command[0] = inE2E(t, "node_modules/.bin/"+command[0])
		offered, err := (&mcp.Settings{Command: command, PassEnv: []string{"PATH"}, Timeout: op.Duration(time.Minute)}).List(t.Context())
		gatetest.Check(t, err)
		tools = append(tools, offered...)
	}
	var source strings.Builder
	source.WriteString("name: a\npeople: { alice: {} }\ngovernance: { signers: alice }\nconnectors: { up: { type: mcp, command: [never-run] } }\ntools:\n")
	for i := range 600 {
		tool := tools[i%len(tools)]
		fmt.Fprintf(&source, "  tool_%d: { use: up.%s, pin: %s }\n", i, tool.Name, tool.Raw)
	}
	compiled, err := config.Parse([]byte(source.String()), t.TempDir(), app.Kinds)
	gatetest.Check(t, err)
	t.Logf("600 tools take %d bytes", len(compiled.Stored))
}
