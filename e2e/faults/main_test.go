//go:build e2e

// Package faults does harm to real gate processes, and after each fault holds
// them to records that their clients and upstreams kept. See docs/reliability.md.
package faults

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

var (
	seed  = flag.Uint64("seed", 1, "seeds the load and the moments of faults")
	kills = flag.Int("kills", 12, "how often TestRandomKills kills")
	soak  = flag.Duration("soak", 0, "how long TestSoak runs; without it, it is skipped")
)

// patience bounds every wait. It is no measure of speed.
const patience = 2 * time.Minute

// scratch is the folder for the binaries.
var scratch string

// A program builds a countersign when it is first needed, and returns its path.
type program func() string

var (
	release program = sync.OnceValue(func() string { return build("release") })
	// rigged has failpoints, and planted bugs that sleep until they are named.
	rigged program = sync.OnceValue(func() string { return build("rigged", "-tags", "faults", "-overlay", plantBugs()) })
)

func build(name string, flags ...string) string {
	binary := filepath.Join(scratch, name)
	args := append(append([]string{"build", "-buildvcs=false", "-o", binary}, flags...), "../../cmd/countersign")
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, out))
	}
	return binary
}

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "countersign-faults-"))
	defer os.RemoveAll(scratch)
	// These tests mostly wait, so more can run at once than there are processors. The command line still overrides it.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

// must is for what fails only if the tests themselves are broken.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// got is for the gate's answers: got(call())(t) ends the test on an error.
func got[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		gatetest.Check(t, err)
		return v
	}
}

func onPostgres() bool { return os.Getenv("COUNTERSIGN_TEST_DATABASE") != "" }

func needPostgres(t *testing.T) {
	t.Helper()
	if !onPostgres() {
		t.Skip("set COUNTERSIGN_TEST_DATABASE to a PostgreSQL URL")
	}
}

// parallel runs a subtest beside the others.
func parallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}
