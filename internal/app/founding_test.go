package app_test

import (
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestFoundersAreThoseWithoutAKeyThatCounts(t *testing.T) {
	c, err := config.Parse([]byte(new(gatetest.Keys).Fill(`
name: test.example/gate
people:
  hardware: { ssh_keys: [{{sk a}}] }
  file: { ssh_keys: [{{key b}}] }
  keyless: {}
governance: { signers: [hardware, file, keyless], quorum: 3 }
`)), t.TempDir(), app.Kinds)
	gatetest.Check(t, err)
	for attended, want := range map[bool][]string{true: {"file", "keyless"}, false: {"keyless"}} {
		if people, needed := app.Founders(c, attended); !slices.Equal(people, want) || needed != len(want) {
			t.Errorf("attended %t: %d of %v; want all of %v", attended, needed, people, want)
		}
	}
}
