package cli_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAnotherGateAtTheSameURL(t *testing.T) {
	t.Parallel()
	first, second, dir := gatetest.StartPayables(t), gatetest.StartPayables(t), t.TempDir()
	var serving atomic.Pointer[url.URL]
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(serving.Load()) }})
	defer front.Close()
	expect := func(g *gatetest.Gate, line string, code int, want ...string) {
		t.Helper()
		at, err := url.Parse(g.URL)
		gatetest.Check(t, err)
		serving.Store(at)
		session, err := g.As("alice").Session(t.Context())
		gatetest.Check(t, err)
		cmd := exec.CommandContext(t.Context(), "countersign", strings.Fields(line)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GORACE=atexit_sleep_ms=0", "COUNTERSIGN_KEY=", "COUNTERSIGN_STATE="+dir, "COUNTERSIGN_URL="+front.URL, "COUNTERSIGN_SESSION="+session.Token)
		printed, _ := cmd.CombinedOutput() // some are meant to fail
		for _, part := range want {
			if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(printed), part) {
				t.Fatalf("%s ended with %s and printed %s; want %d and %s", line, cmd.ProcessState, printed, code, part)
			}
		}
	}
	expect(first, "audit key", 0, first.LogKey)
	expect(second, "pending", 1, "it is another gate", "countersign audit accept "+second.LogKey)
	expect(second, "audit export evidence", 1, "Exported", "contradicts")
	expect(second, "freeze", 0, "succeeded")
	expect(second, "audit accept "+first.LogKey, 1, "nothing was accepted")
	expect(second, "audit accept "+second.LogKey, 0, "is remembered as")
	expect(second, "audit key", 0, second.LogKey)
	expect(first, "audit key", 1, "it is another gate")
}
