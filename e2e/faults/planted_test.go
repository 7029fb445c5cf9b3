//go:build e2e

package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A bug is code that an overlay puts into the product's source, before an anchor. It runs only when COUNTERSIGN_FAULT_BUG names it.
type bug struct {
	name, file, anchor, code string
	breaks                   []promise
}

var bugs = []bug{
	{
		"answers before the commit", "ledger/writer.go", "err = l.commit()",
		"for _, j := range batch { j.done <- nil }; batch = nil; plantedtime.Sleep(10 * plantedtime.Millisecond)",
		[]promise{nothingLost},
	},
	{
		"stages a released file again after a crash", "connector/sepa/outbox.go", "switch content, err := os.ReadFile(o.staged(r))",
		"_ = os.WriteFile(o.staged(r), []byte(r.XML), 0o600); defer plantedtime.Sleep(50 * plantedtime.Millisecond)",
		[]promise{atMostOnce},
	},
	{
		"sends before the dispatch is on record", "gate/dispatch.go", `failpoint.At("staged")`,
		"outcome := envelope.Send(context.Background()); envelope.Send = func(context.Context) op.Outcome { return outcome }",
		[]promise{intentFirst},
	},
	{
		"does not count held actions toward a cap", "state/limits.go", "return Meter{Open: 1, Waiting: 1}",
		"return Meter{}",
		[]promise{withinCaps, verifies},
	},
	{
		"dispatches without signatures", "state/propose.go", "if verdict.Quorum > 0 && !p.appliesAtOnce(",
		`if p.tool.Name == "wire" { return nil, nil }`,
		[]promise{signedFirst, verifies},
	},
	{
		"forgets business keys", "state/decide.go", "if claim == nil || claim.Free ||",
		"claim = nil",
		[]promise{atMostOnce, verifies},
	},
	{
		"takes a server's error for a failure", "connector/http/send.go", "if outcome.State == action.Unknown {",
		"if outcome.State == action.Unknown { outcome.State = action.Failed }",
		[]promise{trueOutcome},
	},
}

// plantBugs writes the overlay for `go build`, and returns its path. The source itself is not touched.
func plantBugs() string {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for i, b := range bugs {
		original := must(filepath.Abs("../../internal/" + b.file))
		source := string(must(os.ReadFile(original)))
		if strings.Count(source, b.anchor) != 1 || overlay.Replace[original] != "" {
			panic(fmt.Sprintf("%s must have %q once, and no other bug; move the anchor of the bug that %s", b.file, b.anchor, b.name))
		}
		source = strings.Replace(source, "import (", `import (plantedos "os"; plantedtime "time"`, 1) + "\nvar _ plantedtime.Time\n"
		source = strings.Replace(source, b.anchor, fmt.Sprintf("if plantedos.Getenv(\"COUNTERSIGN_FAULT_BUG\") == %q { %s }; %s", b.name, b.code, b.anchor), 1)
		overlay.Replace[original] = writeScratch(fmt.Sprintf("bug%d.go", i), []byte(source))
	}
	return writeScratch("overlay.json", must(json.Marshal(overlay)))
}

func writeScratch(name string, content []byte) string {
	path := filepath.Join(scratch, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		panic(err)
	}
	return path
}

func notBroken(promises []promise, violations []violation) []promise {
	return slices.DeleteFunc(slices.Clone(promises), func(p promise) bool {
		return slices.ContainsFunc(violations, func(v violation) bool { return v.promise == p })
	})
}

func needSQLite(t *testing.T) {
	t.Helper()
	if onPostgres() {
		t.Skip("this tests the checker, which is the same for both databases")
	}
}

// Each bug meets the same load and kills as the real program, and must break the promise that it should.
func TestCheckerCatchesPlantedBugs(t *testing.T) {
	needSQLite(t)
	t.Parallel()
	for _, b := range bugs {
		parallel(t, b.name, func(t *testing.T) {
			r := newRig(t, setup{program: rigged})
			r.bug = b.name
			r.replicas[0].kill()
			r.replicas[0].start()
			if slices.Contains(b.breaks, trueOutcome) {
				r.upstream.once(actsAndAnswers(500))
				carriedOut(r, r.fresh("note"))
				r.check()
				if missed := notBroken(b.breaks, r.checker.compareOutcomes()); len(missed) > 0 {
					t.Fatalf("the checker still holds that %q", missed)
				}
				return
			}
			l, dice := r.startLoad(), rand.New(rand.NewPCG(*seed, agents))
			for missed, deadline := b.breaks, time.Now().Add(2*patience); len(missed) > 0; {
				if time.Now().After(deadline) {
					t.Fatalf("the checker still holds that %q", missed)
				}
				r.strike(l, dice)
				missed = notBroken(missed, r.checker.inspect(slices.Contains(missed, verifies)))
			}
		})
	}
}

// A gate refuses data that is behind its anchor. With that rolled back too, it cannot know. Those who kept a checkpoint can.
func TestCheckerCatchesARollback(t *testing.T) {
	needSQLite(t)
	t.Parallel()
	r := newRig(t, setup{})
	p, folders := r.replicas[0], []string{"data", "anchor"}
	p.kill()
	for _, folder := range folders {
		gatetest.Check(t, os.CopyFS(r.path(folder+".old"), os.DirFS(r.path(folder))))
	}
	p.start()
	carriedOut(r, r.fresh("note"))
	r.checker.hearFrom(p)
	p.signal(syscall.SIGTERM) // it anchors as it stops
	<-p.ended
	for _, folder := range folders {
		gatetest.Check(t, os.RemoveAll(r.path(folder)))
		gatetest.Check(t, os.Rename(r.path(folder+".old"), r.path(folder)))
		if folder == "data" {
			if p.launch(); p.listens() || !strings.Contains(p.logged(), "it has been rolled back") {
				t.Fatal("the gate started behind its anchor, or named no cause")
			}
		}
	}
	p.start()
	carriedOut(r, r.fresh("note"))
	if missed := notBroken([]promise{nothingLost, oneHistory, intentFirst}, r.checker.inspect(false)); len(missed) > 0 {
		t.Fatalf("the checker still holds that %q", missed)
	}
}

func TestModelCatchesAnUncountedCap(t *testing.T) {
	needSQLite(t)
	t.Parallel()
	r := newRig(t, setup{program: rigged, bug: "does not count held actions toward a cap"})
	gatetest.Eventually(t, "a history could not be linearized", func() bool { return linearize(r.contend("pay", 0)) == porcupine.Illegal })
}
