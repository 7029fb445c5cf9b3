package mcp_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAChildGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Parallel()
	for passed, settings := range map[string]string{"HOME PATH": "", "": "pass_env: [], "} {
		f := start(t, kinds["old child"], "timeout: 1m, ", settings)
		var result struct {
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
		}
		gatetest.Check(t, json.Unmarshal(f.agent.Expect("succeeded", "env", `{}`).Result, &result))
		dir, err := filepath.EvalSymlinks(f.Dir)
		gatetest.Check(t, err)
		want := []string{"API_TOKEN=[redacted]", "GORACE=atexit_sleep_ms=0", "LEVEL=3", "FLAG=1", dir}
		for _, name := range strings.Fields(passed) {
			if value, set := os.LookupEnv(name); set {
				want = append(want, name+"="+value)
			}
		}
		words := func(text string) []string { return slices.Sorted(strings.FieldsSeq(text)) }
		if got := result.Content[0].Text; !slices.Equal(words(got), words(strings.Join(want, " "))) {
			t.Errorf("the child has %s; want %s", got, want)
		}
	}
}

func (f *fixture) children() (alive int) {
	for _, pid := range f.events("started") {
		n, _ := strconv.Atoi(pid) // the child wrote it
		if p, err := os.FindProcess(n); err == nil && p.Signal(syscall.Signal(0)) == nil {
			alive++
		}
	}
	return alive
}

func TestChildrenEndWithTheirSettingsAndWithTheGate(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["new child"])
	f.agent.Expect("succeeded", "echo", `{}`)
	f.wantRuns("started", 2) // one to fetch all the pins, and one to serve
	f.Sign("succeeded", "alice", f.apply("LEVEL: 3", "LEVEL: 4").ID)
	wantText(t, string(f.agent.Expect("succeeded", "env", `{}`).Result), "LEVEL=4")
	gatetest.Eventually(t, "one child was left", func() bool { return f.children() == 1 })
	if f.Stop(); f.children() != 0 {
		t.Error("a child has outlived the gate")
	}
}

func TestOnlyTheOperatorHearsWhyAChildFailed(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["old child"])
	f.Stop()
	f.note("broken")
	f.Restart()
	wantText(t, f.agent.Expect("failed upstream nothing was sent", "change", `{}`).Reason.Message, "!starting with")
	_, err := app.ReadConfig(f.Path("gate.yaml"))
	wantText(t, err.Error(), "connectors.up", "exit status 4", "starting with [redacted]", "!tools.")
	gatetest.Check(t, os.Remove(filepath.Join(f.dir, "broken")))
	f.agent.Expect("succeeded", "echo", `{}`)
}
