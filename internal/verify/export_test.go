package verify_test

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/verify"
)

var check = gatetest.Check

// An export is the two files, and the key that an auditor brings.
type export struct {
	entries, checkpoint []byte
	key                 string
}

func exportOf(t *testing.T, g *gatetest.Gate) export {
	t.Helper()
	dir, checkpoint := g.Export("alice")
	entries, err := fs.ReadFile(os.DirFS(dir), audit.EntriesFile)
	check(t, err)
	e := export{entries, []byte(checkpoint), g.LogKey}
	check(t, e.verify(e.checkpoint))
	return e
}

func (e export) report(kept []byte) (*verify.Report, error) {
	return verify.Export(fstest.MapFS{audit.EntriesFile: {Data: e.entries}, audit.CheckpointFile: {Data: e.checkpoint}}, app.Kinds, e.key, kept)
}

func (e export) verify(kept []byte) error {
	_, err := e.report(kept)
	return err
}

func (e export) lines() [][]byte { return slices.Collect(bytes.Lines(e.entries)) }

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v; want an error that says %q", err, words)
	}
}
