package app_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

var check = gatetest.Check

func start(t *testing.T) *gatetest.Gate {
	t.Helper()
	t.Parallel()
	return gatetest.Start(t, gatetest.Payables)
}

func wantRefused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v; want an error that says %q", err, words)
	}
}

func tryOpen(t *testing.T, o app.Options) error {
	t.Helper()
	opened, err := app.Open(t.Context(), o)
	if err == nil {
		check(t, opened.Close())
	}
	return err
}

func tryInit(t *testing.T, g *gatetest.Gate, o app.Options) error {
	t.Helper()
	c, err := app.ReadConfig(g.Path("gate.yaml"))
	check(t, err)
	_, err = app.Init(t.Context(), c, o)
	return err
}

func keysOf(t *testing.T, g *gatetest.Gate) []byte {
	t.Helper()
	keys, err := os.ReadFile(g.Path("data", "keys.json"))
	check(t, err)
	return keys
}

func TestMissingStateIsNotANewInstall(t *testing.T) {
	g := start(t)
	g.Stop()
	wantRefused(t, tryOpen(t, app.Options{Data: t.TempDir()}), "countersign init")

	o := g.Options
	o.Data, o.Database = t.TempDir(), gatetest.Database(t)
	check(t, os.WriteFile(filepath.Join(o.Data, "keys.json"), keysOf(t, g), 0o600))
	wantRefused(t, tryOpen(t, o), "its log is missing")
	if _, err := os.Stat(filepath.Join(o.Data, "ledger.db")); err == nil {
		t.Fatal("opening made a database")
	}
	wantRefused(t, tryInit(t, g, o), "belongs to a gate already")

	_, err := g.DB().Exec(`DELETE FROM entries`)
	check(t, err)
	wantRefused(t, tryOpen(t, g.Options), "its log is missing")
}

func TestInitNeverOverwrites(t *testing.T) {
	g := start(t)
	g.Agent("payables")
	g.Stop()
	keys, path := keysOf(t, g), g.Path("data", "keys.json")
	wantRefused(t, tryInit(t, g, g.Options), "belongs to a gate already")
	if !bytes.Equal(keysOf(t, g), keys) {
		t.Fatal("the keys were replaced")
	}

	check(t, os.Remove(path))
	wantRefused(t, tryInit(t, g, g.Options), "holds a log already")
	if _, err := os.Stat(path); err == nil {
		t.Fatal("new keys were left beside the old log")
	}
	check(t, os.WriteFile(path, keys, 0o600))
	g.Restart()
	if got := g.Verify("alice").Entries; got != 2 {
		t.Fatalf("the log has %d entries; want the 2 that it had", got)
	}
}

func TestSecondGateOnOneFolderIsRefused(t *testing.T) {
	g := start(t)
	wantRefused(t, tryOpen(t, g.Options), "another countersign is using")
	wantRefused(t, tryInit(t, g, g.Options), "another countersign is using")
	g.Agent("payables")
	g.Verify("alice")
}

func TestKeysOfAnotherGateAreRefused(t *testing.T) {
	g := start(t)
	g.Stop()
	own := keysOf(t, g)
	for want, keys := range map[string][]byte{
		"not the one that these keys were made for": keysOf(t, gatetest.Start(t, gatetest.Payables)),
		"is damaged": own[:len(own)/2],
	} {
		check(t, os.WriteFile(g.Path("data", "keys.json"), keys, 0o600))
		wantRefused(t, tryOpen(t, g.Options), want)
	}
	check(t, os.WriteFile(g.Path("data", "keys.json"), own, 0o600))
	g.Restart()
	g.Verify("alice")
}

func TestConfigurationInForceIsTheLogs(t *testing.T) {
	g := start(t)
	wider := strings.Replace(gatetest.Payables, "tools: [list_invoices],", "tools: [find_payee],", 1)
	check(t, os.WriteFile(g.Path("gate.yaml"), []byte(g.Keys.Fill(wider)), 0o600))
	g.Restart()
	g.Agent("reader").Expect("denied not_permitted", "find_payee", `{}`)
	g.Verify("alice")
}

func TestDataIsPrivateToItsOwner(t *testing.T) {
	g := start(t)
	g.Agent("payables")
	files, err := filepath.Glob(g.Path("data", "*"))
	check(t, err)
	for _, path := range append(files, g.Path("data")) {
		info, err := os.Stat(path)
		if check(t, err); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
}
