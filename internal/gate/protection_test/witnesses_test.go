package protection_test

import (
	"context"
	"os"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// approve signs an action that must then wait, and does not wait with it.
func approve(t *testing.T, g *gatetest.Gate, id string) {
	c, signature := g.As("alice"), g.Signature("alice", g.Statement("alice", id), id)
	ctx, hangUp := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = c.Submit(ctx, signature)
	}()
	g.Await("approved", "alice", id)
	hangUp()
	<-done
}

func TestAWitnessedCallNeedsTheQuorum(t *testing.T) {
	g, witnesses := start(t, 3)
	agent := g.Agent("payables")
	witnesses[0].Down.Store(true)
	intent := g.Core().View().Size
	agent.Expect("succeeded", "list_invoices", `{}`)
	protection := g.Core().Protection()
	for _, w := range witnesses[1:] {
		verifier, err := cosignature.NewVerifierForCosignatureV1(w.Key)
		check(t, err)
		if _, err := note.Open(protection.Checkpoint, note.VerifierList(verifier)); err != nil || protection.Protected <= intent {
			t.Fatalf("entry %d ran under %s: %v", intent, protection.Checkpoint, err)
		}
	}
	witnesses[1].LoseReplies.Store(true)
	agent.Expect("failed upstream nothing was sent", "list_invoices", `{}`)
	agent.Expect("succeeded", "find_payee", `{"iban":"`+gatetest.Northwind+`"}`)
	witnesses[1].LoseReplies.Store(false)
	agent.Expect("succeeded", "list_invoices", `{}`)
}

func TestASignedActionWaitsUntilItsDispatchIsWitnessed(t *testing.T) {
	g, witnesses := start(t, 1)
	w, id := witnesses[0], hold(g, "A1")
	w.Down.Store(true)
	approve(t, g, id)
	g.Restart()
	g.Await("approved", "alice", id)

	w.Most.Store(g.Core().View().Size)
	w.Down.Store(false)
	g.Await("running", "alice", id)
	g.Stop()
	g.WantPaid()

	g.Restart()
	eventually(t, "the witness failed", func() bool { return g.Core().Protection().Keepers[1].Problem != "" })
	g.WantPaid()
	w.Most.Store(0)
	g.Await("submitted", "alice", id)
	g.WantPaid(gatetest.Northwind + " 1.00")
	g.Verify("alice")
}

func TestAWitnessExposesARollbackThatTookTheAnchorAlong(t *testing.T) {
	g, witnesses := start(t, 1)
	id := hold(g, "A1")
	rollBack := snapshot(t, g)
	g.Sign("submitted", "alice", id)
	rollBack()
	forget(t, g)
	wantRefused(t, g, "the witness w0", "rolled back")

	witnesses[0].Down.Store(true)
	g.Restart()
	approve(t, g, id)
	witnesses[0].Down.Store(false)
	eventually(t, "the gate stopped acting", func() bool { return g.Core().Ready(t.Context()) != nil })
	g.WantPaid(gatetest.Northwind + " 1.00")
}

func TestMistakesInTheConfiguration(t *testing.T) {
	g, witnesses := start(t, 2)
	source, err := os.ReadFile(g.Path("gate.yaml"))
	check(t, err)
	for want, edit := range map[string][]string{
		"a witness counts once": {witnesses[1].Key, witnesses[0].Key},
		"verifier key":          {witnesses[1].Key, "key"},
		"which is 2":            {"audit: {", "audit: { witness_quorum: 3,"},
		"there is no witness":   {"audit: {", "# {"},
		"cannot wait":           {"use: gate.list_add", "use: gate.list_add, witnessed: true"},
		"takes only dir":        {"audit: {", "audit: { anchors: { a: { type: folder, dir: a, region: b } },"},
		"nobody can delete":     {"audit: {", "audit: { anchors: { a: { type: s3 } },"},
		"name the container":    {"audit: {", `audit: { anchors: { a: { type: azure_blob, url: "https://a.example/" } },`},
	} {
		check(t, os.WriteFile(g.Path("other.yaml"), []byte(gatetest.Edit(t, string(source), edit...)), 0o600))
		if _, err := app.ReadConfig(g.Path("other.yaml")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
