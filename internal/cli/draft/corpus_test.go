//go:build e2e

package draft_test

import (
	"os"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func TestModernTreasurysSpecLosesOnlyItsUploads(t *testing.T) {
	spec, err := os.ReadFile(corpus.Path(t, "moderntreasury/mt_openapi_spec_v1.yaml"))
	gatetest.Check(t, err)
	d := drafted(t, string(spec))
	if _, err := d.Compile(); err != nil || len(d.Tools()) != 179 || len(d.LeftOut) != 2 {
		t.Fatalf("%d tools, without %q: %v", len(d.Tools()), d.LeftOut, err)
	}
}
