//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestDemoPrintsACommandThatWorksOffPath(t *testing.T) {
	for name, program := range map[string][]string{"built": {binary}, "go run": {"go", "run", "../cmd/countersign"}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			// Go needs the tester's own folder and caches, and neither command dials a URL from the environment.
			run := func(args ...string) string {
				cmd := exec.Command(args[0], args[1:]...)
				cmd.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false", "COUNTERSIGN_URL=not-serving")
				return s.run(cmd)
			}
			_, printed, _ := strings.Cut(run(append(program, "demo", "--dir", s.path("my demo"))...), "Check it yourself:\n")
			wantText(t, run("sh", "-c", printed), "Verified demo.example/gate")
		})
	}
}
