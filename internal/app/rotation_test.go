package app_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func wantNoServing(t *testing.T, o app.Options, words string) {
	t.Helper()
	opened, err := app.Open(t.Context(), o)
	if err == nil {
		opened.Close()
	}
	wantRefused(t, err, words)
}

func proposeRotation(t *testing.T, g *gatetest.Gate) string {
	t.Helper()
	made, err := g.As("alice").RotateKeys(t.Context())
	gatetest.Check(t, err)
	gatetest.Want(t, made, "held")
	return made.ID
}

// logKey returns the key in force, having checked that it signs the gate's checkpoints.
func logKey(t *testing.T, g *gatetest.Gate) string {
	t.Helper()
	log, err := g.As("alice").Log(t.Context())
	gatetest.Check(t, err)
	_, err = audit.Open([]byte(log.Checkpoint), log.Key)
	gatetest.Check(t, err)
	return log.Key
}

func seedOf(t *testing.T, data string) action.Hash {
	t.Helper()
	k, err := datadir.ReadKeys(data)
	gatetest.Check(t, err)
	return k.Seed
}

func awaitSeedGone(t *testing.T, g *gatetest.Gate, seed action.Hash) {
	t.Helper()
	gatetest.Eventually(t, "the old seed is destroyed", func() bool {
		content, err := os.ReadFile(datadir.KeysPath(g.Options.Data))
		gatetest.Check(t, err)
		return !strings.Contains(string(content), seed.String())
	})
}

func pay(g *gatetest.Gate, want, invoice string) string {
	return g.Agent("payables").Expect(want, "pay", gatetest.Payment(gatetest.Northwind, "10.00", invoice)).ID
}

const tenEuros = gatetest.Northwind + " 10.00"

func TestRotationEndsTheOldKeysAndNothingElse(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent, waiting, old := g.Agent("payables"), pay(g, "held", "A-1"), seedOf(t, g.Options.Data)
	rotation := proposeRotation(t, g)
	g.Restart()
	if logKey(t, g) != g.LogKey {
		t.Fatal("the key changed before anyone signed")
	}
	agent.Expect("succeeded", "list_invoices", `{}`)
	g.Sign("succeeded", "alice", rotation)
	if logKey(t, g) == g.LogKey {
		t.Fatal("the old key still signs")
	}
	_, err := agent.Tools(t.Context())
	gatetest.WantError(t, err, "unauthenticated")
	grant, err := g.As("nightly").RenewTask(t.Context(), agent.Grant.ID)
	gatetest.Check(t, err)
	agent.Client, err = client.WithToken(g.URL, grant.Token)
	gatetest.Check(t, err)
	agent.Expect("succeeded", "list_invoices", `{}`)
	g.Sign("submitted", "bob", waiting)
	awaitSeedGone(t, g, old)
	g.Restart()
	g.Verify("alice")

	g.Stop()
	thief := g.Options
	gatetest.Check(t, errors.Join(os.Remove(datadir.KeysPath(thief.Data)), datadir.Keys{Seed: old}.Write(thief.Data)))
	wantNoServing(t, thief, "not the one that these keys were made for")
}

func TestOnlyTheGatesNewestKeysAreRotatedTo(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	_, err := g.As("bob").RotateKeys(t.Context())
	gatetest.WantError(t, err, "not_permitted")

	k := datadir.NewKeys("")
	_, foreign, err := k.LogKey("test.example/gate")
	gatetest.Check(t, err)
	args, err := json.Marshal(map[string]any{"log_key": foreign, "token_key": []byte(k.TokenKey()[32:])})
	gatetest.Check(t, err)
	made, err := g.As("alice").Call(t.Context(), "gate.rotate_keys", args)
	gatetest.Check(t, err)
	gatetest.Want(t, made, "denied invalid_argument does not hold these keys")

	first, second := proposeRotation(t, g), proposeRotation(t, g)
	g.Sign("denied invalid_argument does not hold these keys", "alice", first)
	founding, err := json.Marshal(g.Core().View().OwnKeys())
	gatetest.Check(t, err)
	g.Sign("succeeded", "alice", second)
	made, err = g.As("alice").Call(t.Context(), "gate.rotate_keys", founding)
	gatetest.Check(t, err)
	gatetest.Want(t, made, "denied invalid_argument must be new")
	g.Verify("alice")
}

func TestACrashDuringARotationLeavesAGateThatStarts(t *testing.T) {
	t.Parallel()
	for _, kept := range []bool{false, true} {
		g := gatetest.StartPayables(t)
		old, rotation := seedOf(t, g.Options.Data), proposeRotation(t, g)
		g.CrashWhileSigning(gatetest.Fault{Commit: 1, Kept: kept}, "alice", rotation)
		g.Restart()
		if rotated := logKey(t, g) != g.LogKey; rotated != kept {
			t.Fatalf("the commit was kept: %v, and the keys rotated: %v", kept, rotated)
		}
		if !kept {
			g.Sign("succeeded", "alice", rotation)
		}
		awaitSeedGone(t, g, old)
		g.Restart()
	}
}

func TestARailFollowsRotationsThatItMissed(t *testing.T) {
	t.Parallel()
	g, r := gatetest.StartBehindRail(t)
	stolen, err := os.ReadFile(datadir.KeysPath(g.Options.Data))
	gatetest.Check(t, err)
	r.Intercept(func(*http.Request, func()) bool { return true })
	for range 2 {
		old := seedOf(t, g.Options.Data)
		g.Sign("succeeded", "alice", proposeRotation(t, g))
		awaitSeedGone(t, g, old)
	}
	g.Restart()
	r.Intercept(nil)
	g.Sign("submitted", "bob", pay(g, "held", "A-1"))
	g.WantPaid(tenEuros)
	r.Verify("alice")

	r.Found(g) // and so does one that is made afterwards
	g.Sign("submitted", "bob", pay(g, "held", "A-2"))
	g.Stop()
	gatetest.Check(t, os.WriteFile(datadir.KeysPath(g.Options.Data), stolen, 0o600))
	if reply := r.Post("/rail/v1/standing", struct{}{}); reply.Reason == nil || reply.Reason.Code != action.Unauthenticated {
		t.Fatalf("the rail answered the old key: %+v", reply)
	}
}

func TestSeedsFromTheEnvironmentRotateAndRestore(t *testing.T) {
	t.Parallel()
	if gatetest.Database(t) == "" {
		t.Skip("a seed needs PostgreSQL")
	}
	first, second, third := strings.Repeat("a", 32), strings.Repeat("b", 32), strings.Repeat("c", 32)
	g := gatetest.StartPayables(t)
	g.Stop()
	g.Options.Data, g.Options.Seed, g.Options.Database, g.Options.Anchor = "", first, gatetest.Database(t), g.Path("anchor")
	c, err := app.ReadConfig(g.Path("gate.yaml"))
	gatetest.Check(t, err)
	g.LogKey, err = app.Init(t.Context(), c, g.Options)
	gatetest.Check(t, err)
	g.Restart()
	_, err = g.As("alice").RotateKeys(t.Context())
	gatetest.WantError(t, err, "wrong_state a space and a new one")
	g.Options.Seed = first + " " + second
	g.Restart()
	g.Sign("succeeded", "alice", proposeRotation(t, g))
	g.Options.Seed = second
	g.Restart()

	backup := backUp(t, g, false)
	if _, err := os.Stat(datadir.KeysPath(backup)); err == nil {
		t.Fatal("the seed was written to disk")
	}
	g.Stop()
	g.Options.Database = gatetest.Database(t)
	_, err = app.Restore(t.Context(), g.Options, app.Restoring{From: backup})
	wantRefused(t, err, "a space and a new one")
	g.Options.Seed = second + " " + third
	_, err = app.Restore(t.Context(), g.Options, app.Restoring{From: backup})
	gatetest.Check(t, err)
	g.Options.Seed = third
	g.Restart()
	g.Verify("alice")
}
