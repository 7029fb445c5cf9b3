//go:build e2e

// Package deploy_test checks the files for running a gate, as far as that can be done with no systemd, Docker or cluster.
package deploy_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestTheUnitIsValidAndHardened(t *testing.T) {
	unit := filepath.Join(t.TempDir(), "countersign.service")
	// The program must exist.
	if err := os.WriteFile(unit, []byte(strings.Replace(read(t, "systemd/countersign.service"), "/usr/local/bin/countersign", "/bin/true", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	// A misspelt setting is only a warning.
	if said := run(t, "", "systemd-analyze", "verify", unit); strings.Contains(said, "countersign") {
		t.Error(said)
	}
	run(t, "", "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}

// A Go program that crashes exits with 2, as this one does for wrong usage.
func TestTheUnitRestartsAfterAnyCrash(t *testing.T) {
	unit := read(t, "systemd/countersign.service")
	if !strings.Contains(unit, "\nRestart=on-failure\n") || strings.Contains(unit, "ExitStatus=") {
		t.Error("some exit status leaves the gate down")
	}
}

func TestStoppingOutlastsTheLongestTimeoutOfAConnector(t *testing.T) {
	for file, setting := range map[string]string{
		"systemd/countersign.service": "TimeoutStopSec=", "kubernetes/gate.yaml": "terminationGracePeriodSeconds: ", "../docs/operations.md": "--stop-timeout ",
	} {
		_, value, _ := strings.Cut(read(t, file), setting)
		var seconds int
		if _, err := fmt.Sscan(value, &seconds); err != nil || seconds <= 10*60 {
			t.Errorf("%s gives %d seconds: %v", file, seconds, err)
		}
	}
}

func TestTheImageHasNoShellAndNoRoot(t *testing.T) {
	build, image, _ := strings.Cut(read(t, "../Dockerfile"), "\nFROM scratch\n")
	if !strings.Contains(build, "CGO_ENABLED=0") {
		t.Error("the programs are not static")
	}
	for _, want := range []string{"ca-certificates.crt", "\nUSER 65532:65532\n", `ENTRYPOINT ["/countersign"]`} {
		if !strings.Contains(image, want) {
			t.Errorf("the last stage, from scratch, lacks %q", want)
		}
	}
	const module = "github.com/countersign-gate/countersign/"
	ignored := read(t, "../.dockerignore")
	for name := range strings.FieldsSeq(run(t, "..", "go", "list", "-deps", "./cmd/...")) {
		if own, ours := strings.CutPrefix(name, module); ours && !strings.Contains(ignored, "\n!"+strings.Split(own, "/")[0]+"\n") {
			t.Errorf(".dockerignore keeps %s from the builder", own)
		}
	}
}
