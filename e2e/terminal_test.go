//go:build e2e

package e2e

import (
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A terminal is countersign running under a pseudo-terminal.
type terminal struct {
	t    *testing.T
	cmd  *exec.Cmd
	keys io.Writer
	// read is how much of the screen expect has gone past.
	read int

	mu      sync.Mutex
	written strings.Builder
}

func (s *site) terminal(args ...string) *terminal {
	s.t.Helper()
	line := "exec"
	for _, word := range append([]string{binary}, args...) {
		line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	term := &terminal{t: s.t, cmd: s.command("script", "--quiet", "--return", "--command", line, "/dev/null")}
	term.cmd.Stdout, term.cmd.Stderr = term, term
	var err error
	term.keys, err = term.cmd.StdinPipe()
	gatetest.Check(s.t, err)
	gatetest.Check(s.t, term.cmd.Start())
	s.t.Cleanup(func() {
		if term.cmd.ProcessState == nil {
			_, _ = term.cmd.Process.Kill(), term.cmd.Wait() // the program is hung up on, and the wait reports the kill
		}
		s.t.Logf("the terminal showed:\n%s", term.screen())
	})
	return term
}

func (term *terminal) Write(text []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.written.Write(text)
}

func (term *terminal) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.ReplaceAll(term.written.String(), "\r", "")
}

// expect waits for a pattern after the last one, and returns its last group.
func (term *terminal) expect(pattern string) string {
	term.t.Helper()
	wanted := regexp.MustCompile(pattern)
	if !gatetest.Soon(func() bool { return wanted.MatchString(term.screen()[term.read:]) }) {
		term.t.Fatalf("the terminal never showed %s", pattern)
	}
	rest := term.screen()[term.read:]
	term.read += wanted.FindStringIndex(rest)[1]
	return wanted.FindStringSubmatch(rest)[wanted.NumSubexp()]
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	_, err := io.WriteString(term.keys, keys)
	gatetest.Check(term.t, err)
}

func (term *terminal) wantSuccess() {
	term.t.Helper()
	defer time.AfterFunc(patience, func() { _ = term.cmd.Process.Kill() }).Stop() // the wait reports the kill
	gatetest.Check(term.t, term.cmd.Wait())
}
