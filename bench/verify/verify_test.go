// Package verify_test measures `countersign verify` on a long log; see docs/verify.md.
package verify_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/verify"
)

var entries = flag.Int64("entries", 1_000_000, "how many entries the benchmark's log has")

// BenchmarkVerify runs the real program on an export with its tiles.
func BenchmarkVerify(b *testing.B) {
	dir, program := b.TempDir(), filepath.Join(b.TempDir(), "countersign")
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../../cmd/countersign").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	key := generate(b, dir, *entries)
	var cpu time.Duration
	var peak float64
	for b.Loop() {
		run := exec.CommandContext(b.Context(), program, "verify", dir, "--key", key, "--checkpoint", filepath.Join(dir, audit.CheckpointFile))
		check(b, run.Start())
		done := make(chan error, 1)
		go func() { done <- run.Wait() }()
		for running := true; running; {
			select {
			case err := <-done:
				check(b, err)
				running = false
			case <-time.After(50 * time.Millisecond):
				peak = max(peak, peakMiB(run.Process.Pid))
			}
		}
		cpu += run.ProcessState.UserTime() + run.ProcessState.SystemTime()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(peak, "peak-MiB")
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB is zero off Linux. A child's rusage would not do, since it starts from its parent's peak.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	match := highWater.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64)
	return kib / 1024
}

func TestLongLogVerifiesAndLeavesNoFile(t *testing.T) {
	dir, temporary := t.TempDir(), t.TempDir()
	key := generate(t, dir, 20_000)
	kept, err := os.ReadFile(filepath.Join(dir, audit.CheckpointFile))
	check(t, err)
	t.Setenv("TMPDIR", filepath.Join(temporary, "absent"))
	if _, err := verify.Export(os.DirFS(dir), app.Kinds, key, kept); err == nil {
		t.Fatal("the log is too short to need a temporary file")
	}
	t.Setenv("TMPDIR", temporary)
	report, err := verify.Export(os.DirFS(dir), app.Kinds, key, kept)
	check(t, err)
	if tasks := report.Actions[action.Submitted]; tasks < 100 || report.Signatures != 100+tasks || report.Actions[action.Succeeded] != 100+45*tasks || report.Actions[action.Denied] != 3*tasks {
		t.Errorf("the report is %+v", report)
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("it left %v behind, %v", left, err)
	}
}
