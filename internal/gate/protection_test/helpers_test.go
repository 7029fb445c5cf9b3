package protection_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/witness/witnesstest"
)

var check = gatetest.Check

var eventually = gatetest.Eventually

func awaitProtected(t *testing.T, g *gatetest.Gate) {
	t.Helper()
	eventually(t, "the whole log was protected", func() bool { return g.Core().Protection().Protected == g.Core().View().Size })
}

// start starts a gate where pay and list_invoices wait for a majority of n witnesses.
func start(t *testing.T, n int) (*gatetest.Gate, []*witnesstest.Witness) {
	t.Parallel()
	var witnesses []*witnesstest.Witness
	var specs []string
	for i := range n {
		w := witnesstest.Start(t)
		witnesses, specs = append(witnesses, w), append(specs, fmt.Sprintf("w%d: { url: %q, key: %q }", i, w.URL, w.Key))
	}
	g := startWith(t, strings.Join(specs, ", "))
	for _, w := range witnesses {
		check(t, w.Follow(g.LogKey))
	}
	awaitProtected(t, g)
	return g, witnesses
}

func startWith(t *testing.T, witnesses string) *gatetest.Gate {
	return gatetest.StartPayables(t, "roles:", "audit: { witnesses: { "+witnesses+" } }\nroles:",
		"use: bank.transfer", "use: bank.transfer\n    witnessed: true", "use: inbox.list", "use: inbox.list, witnessed: true")
}

func hold(g *gatetest.Gate, invoice string) string {
	return g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", invoice)).ID
}

// snapshot copies the data folder, and returns what stops the gate and puts that copy back.
func snapshot(t *testing.T, g *gatetest.Gate) (rollBack func()) {
	if g.Options.Database != "" {
		t.Skip("the log is not in the data folder")
	}
	g.Stop()
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(g.Path("data"))))
	g.Restart()
	return func() {
		g.Stop()
		check(t, os.RemoveAll(g.Path("data")))
		check(t, os.CopyFS(g.Path("data"), os.DirFS(copied)))
	}
}

// forget empties the default anchor, as an administrator could.
func forget(t *testing.T, g *gatetest.Gate) {
	homes, err := os.ReadDir(g.Path("data.anchor"))
	check(t, err)
	home := g.Path("data.anchor", homes[0].Name())
	check(t, os.RemoveAll(home))
	check(t, os.Mkdir(home, 0o700))
}

func wantRefused(t *testing.T, g *gatetest.Gate, words ...string) {
	t.Helper()
	opened, err := app.Open(t.Context(), g.Options)
	if err == nil {
		t.Fatal("the gate started", opened.Close())
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v; want %q", err, word)
		}
	}
}
