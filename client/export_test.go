package client_test

import (
	"os"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestExportLeavesAllOrNothing(t *testing.T) {
	g := gatetest.StartPayables(t)
	dir := t.TempDir()
	_, err := g.As("nightly").Export(t.Context(), dir)
	gatetest.WantError(t, err, "not_permitted")
	if left, err := os.ReadDir(dir); err != nil || len(left) != 0 {
		t.Errorf("a refused export left %v, %v", left, err)
	}
	_, err = g.As("alice").Export(t.Context(), dir)
	gatetest.Check(t, err)
	if _, err := g.As("alice").Export(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "holds an export already") {
		t.Errorf("a second export: got %v", err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) != 3 {
		t.Errorf("the folder holds %v, %v; want the entries, the tiles and the checkpoint", left, err)
	}
}
