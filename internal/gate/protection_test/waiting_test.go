package protection_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/witness/witnesstest"
)

// stall leaves a payment running and unsent: its witness cosigns the approval, and not the dispatch.
func stall(t *testing.T) (g *gatetest.Gate, w *witnesstest.Witness, id string) {
	g, witnesses := start(t, 1)
	w, id = witnesses[0], hold(g, "A1")
	w.Down.Store(true)
	approve(t, g, id)
	w.Most.Store(g.Core().View().Size)
	w.Down.Store(false)
	g.Await("running", "alice", id)
	return g, w, id
}

func freeze(t *testing.T, g *gatetest.Gate) {
	made, err := g.As("alice").Call(t.Context(), "gate.freeze", []byte(`{}`))
	check(t, err)
	gatetest.Want(t, made, "succeeded")
}

func TestAFreezeFailsWhatWaitsForWitnesses(t *testing.T) {
	g, w, id := stall(t)
	freeze(t, g)
	g.Await("failed upstream nothing was sent", "alice", id)
	w.Most.Store(0)
	g.Restart()
	g.WantPaid()
	g.Verify("alice")
}

func TestAFreezeHoldsBackAFileThatWaitedAcrossARestart(t *testing.T) {
	g, w, id := stall(t)
	other := hold(g, "A2")
	g.Restart()
	freeze(t, g)
	w.Most.Store(0)
	g.Restart()
	awaitProtected(t, g)
	// A sweep takes up running actions before it ends those whose time is up.
	g.Advance(8 * 24 * time.Hour)
	g.Await("expired", "alice", other)
	g.Restart()
	g.Await("running", "alice", id)
	g.WantPaid()
}

func TestRemovingADeadWitnessEndsTheWait(t *testing.T) {
	g, _, id := stall(t)
	source, err := os.ReadFile(g.Path("gate.yaml"))
	check(t, err)
	check(t, os.WriteFile(g.Path("other.yaml"), regexp.MustCompile(`audit: .*\n|,?\s+witnessed: true`).ReplaceAll(source, nil), 0o600))
	c, err := app.ReadConfig(g.Path("other.yaml"))
	check(t, err)
	args, err := json.Marshal(map[string]string{"config": string(c.Stored)})
	check(t, err)
	made, err := g.As("alice").Call(t.Context(), "gate.apply", args)
	check(t, err)
	signed, err := g.TrySign("alice", made.ID)
	check(t, err)
	if signed[0].State == client.Held {
		g.Sign("succeeded", "erin", made.ID)
	}
	g.Await("submitted", "alice", id)
}

func TestADecideOnlyDoorSaysYesOnlyWithTheQuorum(t *testing.T) {
	g, witnesses := start(t, 1)
	token := g.Agent("payables").Grant.Token
	ask := func() gatetest.Reply {
		return g.Send(token, "POST /access/v1/evaluation", `{"subject":{"type":"agent","id":"a"},"action":{"name":"list_invoices"},"resource":{"type":"tool","id":"a"}}`)
	}
	witnesses[0].Down.Store(true)
	ask().Want(t, 503, "witnesses")
	witnesses[0].Down.Store(false)
	ask().Want(t, 200, `"decision":true`)
}
