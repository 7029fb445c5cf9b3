package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestARailsRunIsFoundThereAndCancelledAtTheGate(t *testing.T) {
	t.Parallel()
	g, rail := gatetest.StartBehindRail(t)
	id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")).ID
	g.Sign("submitted", "bob", id)
	runs, err := rail.As("bob").Runs(t.Context(), 1)
	gatetest.Check(t, err)
	expect := func(at *client.Client, url, line, want string) string {
		t.Helper()
		session, err := at.Session(t.Context())
		gatetest.Check(t, err)
		cmd := exec.CommandContext(t.Context(), "countersign", strings.Fields(line)...)
		cmd.Env = append(os.Environ(), "COUNTERSIGN_KEY=", "COUNTERSIGN_STATE="+t.TempDir(), "COUNTERSIGN_URL="+url, "COUNTERSIGN_SESSION="+session.Token)
		printed, _ := cmd.CombinedOutput() // some are meant to fail
		if !strings.Contains(string(printed), want) {
			t.Fatalf("%s printed %s; want %s", line, printed, want)
		}
		return string(printed)
	}
	expect(g.As("bob"), g.URL, "run list", "COUNTERSIGN_URL="+rail.URL)
	expect(g.As("bob"), g.URL, "run cancel "+runs[0].ID, "COUNTERSIGN_URL="+rail.URL)
	expect(rail.As("bob"), rail.URL, "show "+id, "pay  submitted")
	settle := "settle --as failed " + id
	expect(rail.As("bob"), rail.URL, "run cancel "+runs[0].ID, settle)
	held := expect(g.As("bob"), g.URL, settle, "gate.settle  held")
	g.Sign("succeeded", "alice", strings.Fields(held)[0])
}
