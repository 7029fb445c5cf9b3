package sepa_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const paid = gatetest.Northwind + " 10.00, " + gatetest.Contoso + " 20.00"

var (
	check = gatetest.Check
	first = gatetest.Payment(gatetest.Northwind, "10.00", "A1")
)

// heldRun starts a parallel test with two payments that wait for a signature.
func heldRun(t *testing.T) (*gatetest.Gate, *gatetest.Agent, []string) {
	t.Helper()
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	return g, agent, []string{
		agent.Expect("held", "pay", first).ID,
		agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "20.00", "B1")).ID,
	}
}

func onlyFile(t *testing.T, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if check(t, err); len(files) != 1 {
		t.Fatalf("%s matches %q; want one file", pattern, files)
	}
	return files[0]
}

func upload(t *testing.T, g *gatetest.Gate) {
	t.Helper()
	g.WantPaid(paid)
	check(t, os.Remove(onlyFile(t, g.Path("outbox", "*"))))
}

// loseStaging makes the folder anew, as its operator is told to.
func loseStaging(t *testing.T, g *gatetest.Gate) {
	check(t, os.RemoveAll(g.Path("outbox.staging")))
	check(t, os.Mkdir(g.Path("outbox.staging"), 0o700))
}

func editStaged(t *testing.T, g *gatetest.Gate) {
	file := onlyFile(t, g.Path("outbox.staging", "*", "*.xml"))
	content, err := os.ReadFile(file)
	check(t, err)
	check(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(content), gatetest.Contoso, gatetest.Stranger)), 0o600))
}

func TestCrashReleasesTheFileAtMostOnce(t *testing.T) {
	t.Parallel()
	type meanwhile = []func(*testing.T, *gatetest.Gate)
	for _, c := range []struct {
		name      string
		at        gatetest.Fault
		meanwhile meanwhile
		want      string
		outbox    []string
	}{
		{"approved", gatetest.AfterApproval, nil, "submitted", []string{paid}},
		{"staged", gatetest.AfterStaging, nil, "submitted", []string{paid}},
		{"staged and edited", gatetest.AfterStaging, meanwhile{editStaged}, "submitted", []string{paid}},
		{"staged and lost", gatetest.AfterStaging, meanwhile{loseStaging}, "submitted", []string{paid}},
		{"recorded", gatetest.AfterDispatch, nil, "submitted", []string{paid}},
		{"recorded and edited", gatetest.AfterDispatch, meanwhile{editStaged}, "unknown upstream held back", nil},
		{"recorded and lost", gatetest.AfterDispatch, meanwhile{loseStaging}, "unknown upstream ask the bank", nil},
		{"released", gatetest.AfterRelease, nil, "submitted", []string{paid}},
		{"released and uploaded", gatetest.AfterRelease, meanwhile{upload}, "submitted", nil},
		{"released and staging lost", gatetest.AfterRelease, meanwhile{loseStaging}, "submitted", []string{paid}},
		{"released, uploaded and staging lost", gatetest.AfterRelease, meanwhile{upload, loseStaging}, "unknown upstream ask the bank", nil},
		{"finished and uploaded", gatetest.AfterOutcome, meanwhile{upload}, "submitted", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, agent, ids := heldRun(t)
			g.CrashWhileSigning(c.at, "alice", ids...)
			if c.at.Commit < gatetest.AfterRelease.Commit {
				g.WantPaid()
			}
			for _, happen := range c.meanwhile {
				happen(t, g)
			}
			for range 2 {
				g.Restart()
				for _, id := range ids {
					g.Await(c.want, "alice", id)
				}
				g.WantPaid(c.outbox...)
			}
			agent.Expect("denied duplicate", "pay", gatetest.Payment(gatetest.Northwind, "10.01", "A1"))
			g.Verify("alice")
			if g.Stop(); c.at == gatetest.AfterStaging {
				onlyFile(t, g.Path("outbox.staging", "*")) // the register, and nothing of the first attempt
			}
		})
	}
}

// Another replica may have released the run since this one started.
func TestRegisterIsReadAfresh(t *testing.T) {
	g, _, ids := heldRun(t)
	check(t, os.WriteFile(g.Path("outbox.staging", "released"), []byte("\n"+ids[1]), 0o600))
	g.Sign("unknown upstream released before", "alice", ids...)
	g.WantPaid()
}

func TestFileThatCannotLeaveFailsAndFreesItsInvoices(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"outbox", "outbox.staging"} {
		t.Run(folder, func(t *testing.T) {
			g, agent, ids := heldRun(t)
			check(t, os.RemoveAll(g.Path(folder)))
			g.Sign("failed upstream nothing was", "alice", ids...)
			check(t, os.Mkdir(g.Path(folder), 0o700))
			g.Restart()
			g.WantPaid()
			g.Sign("submitted", "alice", agent.Expect("held", "pay", first).ID)
			g.WantPaid(gatetest.Northwind + " 10.00")
			g.Verify("alice")
		})
	}
}

func TestResultNamesTheFileAndStagingIsCleared(t *testing.T) {
	g, _, ids := heldRun(t)
	var result struct {
		File   string      `json:"file"`
		SHA256 action.Hash `json:"sha256"`
	}
	check(t, json.Unmarshal(g.Sign("submitted", "alice", ids...)[0].Result, &result))
	g.Verify("alice")
	g.Stop()
	content, err := os.ReadFile(g.Path("outbox", result.File))
	if check(t, err); action.Sum(content) != result.SHA256 {
		t.Errorf("the file is not the one that %+v describes", result)
	}
	if left, err := os.ReadDir(g.Path("outbox.staging")); err != nil || len(left) != 1 || left[0].Name() != "released" {
		t.Errorf("staging holds %v, %v", left, err)
	}
}

func TestBankSeesOneReferenceForOneInvoice(t *testing.T) {
	g, agent, ids := heldRun(t)
	g.Sign("submitted", "alice", ids...)
	g.Govern("alice", "gate.settle", `{"actions":["`+ids[0]+`"],"outcome":"failed"}`)
	g.Sign("submitted", "alice", agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "11.00", "a-01")).ID)
	g.WantPaid(paid, gatetest.Northwind+" 11.00")

	references := map[string]bool{}
	for _, reference := range regexp.MustCompile(`<EndToEndId>\w+`).FindAllString(strings.Join(g.Outbox(), ""), -1) {
		references[reference] = true
	}
	if len(references) != 2 {
		t.Fatalf("three transfers for two invoices have the references %v", references)
	}
	g.Verify("alice")
}
