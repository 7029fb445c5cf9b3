//go:build e2e

// Package e2e tests the built binary, together with the outside programs that
// people use it with. scripts/e2e.sh installs those and runs it.
package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// binary is the countersign that TestMain built.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "countersign-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "countersign")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/countersign").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	m.Run()
}

// A site is a folder in which an operator runs a gate.
type site struct {
	t   *testing.T
	dir string
	// database is a PostgreSQL URL, or empty for SQLite.
	database string
	// listen is any free port, unless a test needs the one that its configuration names.
	listen string
	// env is added to the environment of every program.
	env []string

	url    string
	server *exec.Cmd
	// logged is the server's standard error. Read it only after stop.
	logged bytes.Buffer
}

func newSite(t *testing.T) *site {
	t.Helper()
	return &site{t: t, dir: t.TempDir(), database: gatetest.Database(t), listen: "127.0.0.1:0"}
}

func (s *site) path(name ...string) string {
	return filepath.Join(append([]string{s.dir}, name...)...)
}

func (s *site) write(name, content string) {
	s.t.Helper()
	gatetest.Check(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	gatetest.Check(s.t, os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (s *site) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.path(name))
	gatetest.Check(s.t, err)
	return string(content)
}

// command prepares a program that sees none of the tester's own keys, tokens or gates.
func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "DO_NOT_TRACK=1", "COUNTERSIGN_URL=" + s.url}, s.env...)
	return cmd
}

// as prepares countersign for the holder of a key file.
func (s *site) as(keyFile string, args ...string) *exec.Cmd {
	s.t.Helper()
	return s.talking("COUNTERSIGN_KEY="+s.path(keyFile), binary, args...)
}

// agent prepares a program for the holder of a token.
func (s *site) agent(token, program string, args ...string) *exec.Cmd {
	s.t.Helper()
	return s.talking("COUNTERSIGN_TOKEN="+token, program, args...)
}

func (s *site) talking(credential, program string, args ...string) *exec.Cmd {
	s.t.Helper()
	if s.url == "" {
		s.t.Fatal("serve first, or the command would dial the default URL")
	}
	cmd := s.command(program, args...)
	cmd.Env = append(cmd.Env, credential)
	return cmd
}

// exits runs cmd, and ends the test unless it exits with this code.
func (s *site) exits(code int, cmd *exec.Cmd) (stdout, stderr string) {
	s.t.Helper()
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%s: %v; want exit code %d\n%s%s", cmd, err, code, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// run returns the output of a command that must succeed.
func (s *site) run(cmd *exec.Cmd) string {
	s.t.Helper()
	stdout, _ := s.exits(0, cmd)
	return strings.TrimSpace(stdout)
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

// action runs a command that prints an action as JSON, and ends the test unless that is as wanted.
func (s *site) action(want string, cmd *exec.Cmd) *client.Action {
	s.t.Helper()
	made := decode[client.Action](s.t, s.run(cmd))
	gatetest.Want(s.t, &made, want)
	return &made
}

// keygen makes a key file, and returns its public half.
func (s *site) keygen(file, keyType string) string {
	s.t.Helper()
	s.run(s.command("ssh-keygen", "-q", "-t", keyType, "-N", "", "-C", file+"@acme.example", "-f", file))
	return strings.TrimSpace(s.read(file + ".pub"))
}

// found seals a configuration, and keeps the log's key in log.key.
func (s *site) found(configuration string) {
	s.t.Helper()
	s.write("gate.yaml", configuration)
	made := s.run(s.command(binary, "init", "gate.yaml", "--json", "--data", "data", "--database", s.database))
	s.write("log.key", decode[client.Log](s.t, made).Key)
}

// serve starts the gate, and returns once it listens.
func (s *site) serve() {
	s.t.Helper()
	s.server = s.command(binary, "serve", "--listen", s.listen, "--data", "data", "--database", s.database)
	s.server.Stderr = &s.logged
	_, url, listening := strings.Cut(s.start(s.server), " is listening on ")
	if !listening {
		s.t.Fatalf("serve: %v\n%s", s.server.Wait(), &s.logged)
	}
	s.url = url
}

// start runs cmd until the test ends, and returns the first line that it prints.
func (s *site) start(cmd *exec.Cmd) string {
	s.t.Helper()
	stdout, err := cmd.StdoutPipe()
	gatetest.Check(s.t, errors.Join(err, cmd.Start()))
	s.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_, _ = cmd.Process.Kill(), cmd.Wait() // the wait reports the kill
		}
	})
	line, _ := bufio.NewReader(stdout).ReadString('\n') // the caller judges an empty line
	return strings.TrimSpace(line)
}

// stop signals the gate, and returns how it ended.
func (s *site) stop(signal syscall.Signal) error {
	s.t.Helper()
	gatetest.Check(s.t, s.server.Process.Signal(signal))
	return s.server.Wait()
}

// verify has a person export the log into the folder export, and checks it offline.
func (s *site) verify(keyFile string) string {
	s.t.Helper()
	s.write("checkpoint", s.run(s.as(keyFile, "audit", "checkpoint")))
	s.run(s.as(keyFile, "audit", "export", "export"))
	return s.run(s.command(binary, "verify", "export", "--key", "log.key", "--checkpoint", "checkpoint"))
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
