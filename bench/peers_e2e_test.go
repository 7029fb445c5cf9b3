//go:build e2e

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTargetsAreMeasuredBesideOPAAndOnPostgres(t *testing.T) {
	o := tiny(groups["targets"]...)
	o.chart = filepath.Join(t.TempDir(), "speed.svg")
	expectCells(t, o, "OPA, unsynced", "SQLite", "one replica")
	if svg, err := os.ReadFile(o.chart); err != nil || strings.Count(string(svg), `height="18"`) != 4 {
		t.Errorf("the chart is %q, %v; want four bars", svg, err)
	}
}
