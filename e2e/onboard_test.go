//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestFromAClientsFileToASignedCall(t *testing.T) {
	t.Parallel()
	s, port := newSite(t), fmt.Sprint(freePort(t))
	s.database, s.listen = "", "127.0.0.1:"+port
	s.write("project/docs/note.txt", "Zürich\n")
	s.write("project/.mcp.json", fmt.Sprintf(`{
  "mcpServers": {
    "files": { "command": %q, "args": ["./docs"], "env": { "API_TOKEN": "${input:token}" } }
  }
}`, inE2E(t, "node_modules/.bin/mcp-server-filesystem")))
	setup := []string{"setup", "project/.mcp.json", "--dir", ".", "--port", port}

	// The port is taken, so the first run stops short of the passkey.
	taken, err := net.Listen("tcp", s.listen)
	gatetest.Check(t, err)
	term := s.terminal(setup...)
	for _, step := range [][2]string{{"Who signs", "alice"}, {"Enter for a passkey", ""}, {"Gate files", "y"}, {"The value of token:", "for-the-upstream-alone"}} {
		term.expect(step[0])
		term.press(step[1] + "\n")
	}
	for range 14 {
		term.press(map[string]string{"r": "r\n", "Enter": "\n"}[term.expect(`Suggested: (\w+), .*\[Enter/r/v/o\]`)])
	}
	term.expect("your answers are kept")
	gatetest.Check(t, taken.Close())
	if err := term.cmd.Wait(); err == nil {
		t.Fatal("an unfinished setup succeeded")
	}

	term, alice := s.terminal(setup...), newPhone(t, synced)
	alice.enrol(term.expect(`alice: (http\S+)\n`))
	for _, question := range []string{"see the fingerprint", "in place of files"} {
		term.expect(question)
		term.press("y\n")
	}
	term.expect("countersign serve --data .* --listen " + s.listen)
	term.wantSuccess()
	if s.read("secrets/files.api_token") != "for-the-upstream-alone" {
		t.Error("the secret was not kept")
	}
	s.serve()

	call := func(mode, tool, arguments string) string {
		t.Helper()
		return s.run(s.command("node", inE2E(t, "mcp-stdio-client.mjs"), "project/.mcp.json", mode, tool, arguments))
	}
	for mode, version := range map[string]string{"legacy": "2025-11-25", "auto": "2026-07-28"} {
		wantText(t, call(mode, "read_text_file", `{"path":"note.txt"}`), "Zürich", version, `"tools":15`)
	}
	held := call("auto", "write_file", `{"path":"new.txt","content":"signed"}`)
	if _, err := os.Stat(s.path("project/docs/new.txt")); err == nil {
		t.Fatalf("a write ran unsigned: %s", held)
	}
	url := regexp.MustCompile(`http://localhost:\d+/[\w/-]+`).FindString(held)
	alice.signIn("http://localhost:"+port, "alice")
	alice.open(url)
	alice.sign("succeeded")
	wantText(t, call("legacy", "action_status", fmt.Sprintf(`{"id":%q}`, filepath.Base(url))), "Successfully wrote")
	wantText(t, s.read("project/docs/new.txt"), "signed")
}

// TestMovingTheGateToItsOwnAccount follows docs/gating-tools.md, with two accounts that need no names.
func TestMovingTheGateToItsOwnAccount(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two other accounts")
	}
	const agent, gate = 61001, 61002
	s, port := newSite(t), fmt.Sprint(freePort(t))
	s.url, s.env = "http://localhost:"+port, []string{"HOME=" + s.path("home")}
	shell := func(script string) {
		t.Helper()
		s.run(s.command("sh", "-ec", fmt.Sprintf("umask 022; agent=%d gate=%d old=home/.config/countersign/gate; %s", agent, gate, script)))
	}
	as := func(account uint32, input string, args ...string) *exec.Cmd {
		cmd := s.command(s.path("countersign"), args...)
		cmd.Stdin, cmd.SysProcAttr = strings.NewReader(input), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: account, Gid: account}}
		return cmd
	}
	holding := func(key string, cmd *exec.Cmd) *exec.Cmd {
		cmd.Env = append(cmd.Env, "COUNTERSIGN_KEY="+key)
		return cmd
	}
	serve := func(account uint32, data string) {
		t.Helper()
		s.server = as(account, "", "serve", "--data", data, "--listen", "127.0.0.1:"+port)
		wantText(t, s.start(s.server), "is listening on")
	}
	s.write("home/.mcp.json", fmt.Sprintf(`{"mcpServers": {"wiki": {"url": %q, "headers": {"Authorization": "Bearer for-the-wiki-alone"}}}}`, serveWiki(t)))
	s.keygen("alice", "ed25519")
	shell("chmod 755 . ..; chmod 644 alice.pub; cp " + binary + " countersign; chmod 755 countersign; install -d srv; install -d -o $agent srv/countersign; chown -R $agent home")
	s.run(as(agent, "alice\nalice.pub\ny\ny\nr\ny\n", "setup", "home/.mcp.json", "--port", port))
	found, _ := s.exits(1, as(agent, "", "doctor"))
	wantText(t, found, "FAIL    a secret of wiki", "share this account")

	serve(agent, "home/.config/countersign/gate/data")
	shell("cp -a $old/gate.yaml $old/secrets srv/countersign")
	change := decode[client.Action](t, s.run(holding("alice", as(0, "", "apply", "srv/countersign/gate.yaml", "--json"))))
	s.run(holding("alice", as(0, "", "sign", "--yes", change.ID)))
	gatetest.Check(t, s.stop(syscall.SIGTERM))
	shell("mv $old/data $old/data.anchor $old/setup.json srv/countersign; rm -r $old; chown -R $gate srv/countersign")
	serve(gate, "srv/countersign/data")
	read := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_page"}}`
	wantText(t, s.run(holding("home/.config/countersign/bridge.key", as(agent, read, "connect", "agent"))), "the page")
	doctor := []string{"doctor", "srv/countersign/gate.yaml"}
	wantText(t, s.run(as(agent, "", doctor...)), "No way round")

	for _, slip := range []struct{ make, undo, found string }{
		{"chmod 711 secrets; chmod 644 secrets/*", "chmod 700 secrets", "a secret of wiki"},
		{"chown $agent secrets; chmod 0 secrets", "chown $gate secrets; chmod 700 secrets", "and so can unlock it"},
		{"chmod 711 data; chmod 644 data/ledger.db", "chmod 700 data", "the gate's log"},
		{"chmod 777 data.anchor", "chmod 750 data.anchor", "the gate's anchor"},
		{"chmod 666 gate.yaml", "chmod 644 gate.yaml", "the configuration file"},
		{"chmod 777 ..", "chmod 1777 ..", "can put something else in the place of " + s.path("srv/countersign")},
		{"install -m 644 ../../alice ../../home/key", "rm ../../home/key", "can read alice's key"},
	} {
		shell("cd srv/countersign; " + slip.make)
		found, _ := s.exits(1, as(agent, "", doctor...))
		if !regexp.MustCompile(`FAIL .*` + regexp.QuoteMeta(slip.found)).MatchString(found) {
			t.Errorf("after %s:\n%s", slip.make, found)
		}
		shell("cd srv/countersign; " + slip.undo)
		s.run(as(agent, "", doctor...))
	}

	// A key that only ssh-agent has signs all the same.
	s.start(s.command("ssh-agent", "-D", "-a", s.path("agent.sock")))
	s.env = append(s.env, "SSH_AUTH_SOCK="+s.path("agent.sock"))
	s.run(s.command("ssh-add", "alice"))
	found, _ = s.exits(1, as(0, "", doctor...))
	wantText(t, found, "ssh-agent signs with alice's key")
}

func serveWiki(t *testing.T) (url string) {
	wiki := sdk.NewServer(&sdk.Implementation{Name: "wiki"}, nil)
	sdk.AddTool(wiki, &sdk.Tool{Name: "read_page"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "the page"}}}, nil, nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return wiki }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer for-the-wiki-alone" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
