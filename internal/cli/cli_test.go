package cli_test

import (
	_ "embed"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/countersign-gate/countersign/internal/cli"
)

//go:embed testdata/gate.yaml
var configuration []byte

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"countersign": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, Cmds: commands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("COUNTERSIGN_URL", "not-serving") // never the default, where a real gate may listen
			env.Setenv("COUNTERSIGN_STATE", filepath.Join(env.WorkDir, ".state"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[stopKey{}] = new(func())
			return os.WriteFile(filepath.Join(env.WorkDir, "gate.yaml"), configuration, 0o600)
		},
	})
}
