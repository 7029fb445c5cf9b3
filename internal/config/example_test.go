package config_test

import (
	_ "embed"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

var (
	//go:embed testdata/example.yaml
	example string
	keys    gatetest.Keys
	dir     = filepath.FromSlash("/srv/gate")
)

// edited returns the example with its keys filled in. Each pair of edits is
// some of its text and what to put in the first place where that stands.
func edited(t testing.TB, edits ...string) string {
	t.Helper()
	return keys.Fill(gatetest.Edit(t, example, edits...))
}

func parse(source string) (*config.Config, error) {
	return config.Parse([]byte(source), dir, app.Kinds)
}

func compile(t testing.TB, edits ...string) *config.Config {
	t.Helper()
	c, err := parse(edited(t, edits...))
	gatetest.Check(t, err)
	return c
}
