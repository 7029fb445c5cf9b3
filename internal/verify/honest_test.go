package verify_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A life is one gate's history of many features at once.
type life struct {
	*gatetest.Gate
	t     *testing.T
	text  string
	tasks []string
}

func live(t *testing.T) *life {
	t.Helper()
	t.Parallel()
	edits := []string{
		"lists:", "audit: { retention: 30d }\nlists:",
		"tools:\n", "tools:\n  delegate: { use: gate.delegate }\n", "add_payee, pay]", "add_payee, pay, delegate]",
		"{ use: inbox.read }", `{ use: inbox.read, limits: [{ count: 9, per: 1h, by: file }, { count: 9, per: 1h, by: task }], rules: [{ when: 'task.instruction == "" || !trusted(args.file)', then: deny }] }`,
		"    rules:\n", `    unique: [invoice, amount]
    rules:
      - { when: '!trusted(args.iban)', then: deny }
      - { when: 'task.role != "payables" || amount > money("19000.00 EUR")', then: deny }
      - { when: 'task.bindings.supplier == "" || size(task.instruction) == 0', then: deny }
      - { when: 'args.invoice == ""', then: deny }
`,
	}
	g := gatetest.StartPayables(t, edits...)
	return &life{Gate: g, t: t, text: strings.ReplaceAll(gatetest.Edit(t, gatetest.Payables, edits...), "{{url}}", g.Origin)}
}

func (l *life) agent() *gatetest.Agent {
	a := l.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: "Pay a.xml to " + northwind, Bindings: map[string]string{"supplier": "Northwind Supplies"}})
	l.tasks = append(l.tasks, a.Grant.ID)
	return a
}

// carry has both governors sign a change, or as many as it needs.
func (l *life) carry(a *client.Action, err error) {
	l.t.Helper()
	check(l.t, err)
	for _, signer := range []string{"erin", "alice"} {
		if a.State == client.Held {
			signed, err := l.TrySign(signer, a.ID)
			check(l.t, err)
			a = &signed[0]
		}
	}
	gatetest.Want(l.t, a, "succeeded")
}

func (l *life) change(tool, arguments string) {
	l.t.Helper()
	l.carry(l.As("erin").Call(l.t.Context(), tool, []byte(arguments)))
}

func (l *life) settle(outcome string, ids ...string) {
	l.t.Helper()
	l.change("gate.settle", fmt.Sprintf(`{"outcome":%q,"actions":["%s"]}`, outcome, strings.Join(ids, `","`)))
}

func (l *life) apply(edits ...string) {
	l.t.Helper()
	l.text = gatetest.Edit(l.t, l.text, edits...)
	next, err := config.Parse([]byte(l.Keys.Fill(l.text)), l.Dir, app.Kinds)
	check(l.t, err)
	arguments, err := json.Marshal(map[string]string{"config": string(next.Stored)})
	check(l.t, err)
	l.change("gate.apply", string(arguments))
}

func (l *life) run(ids ...string) (name string, file pain.File) {
	l.t.Helper()
	var result struct {
		File string `json:"file"`
	}
	check(l.t, json.Unmarshal(l.Sign("submitted", "alice", ids...)[0].Result, &result))
	content, err := os.ReadFile(l.Path("outbox", result.File))
	check(l.t, err)
	file, err = pain.Read(content)
	check(l.t, err)
	return strings.TrimSuffix(result.File, ".xml"), file
}

func (l *life) hear(report banktest.Report) {
	l.t.Helper()
	_, err := l.As("alice").ImportStatement(l.t.Context(), "bank", "report.xml", bytes.NewReader(report.Bytes()))
	check(l.t, err)
}

// wantProved demands that the export verifies, and every action's bundle.
func (l *life) wantProved() {
	l.t.Helper()
	keys, dave := l.Verify("dave").Keys, l.As("dave")
	all, err := dave.Actions(l.t.Context(), client.Filter{})
	check(l.t, err)
	for _, a := range all {
		for _, whole := range []bool{false, true} {
			file, err := dave.Bundle(l.t.Context(), a.ID, whole)
			check(l.t, err)
			report, err := bundle.Verify(file, app.Kinds, keys[len(keys)-1].Key)
			if err != nil || string(report.State) != a.State {
				l.t.Fatalf("the bundle of %s, a call of %s that is %s, gives %+v, %v", a.ID, a.Tool, a.State, report, err)
			}
		}
	}
}

// history returns the calls that it has left finished.
func (l *life) history() (finished []string) {
	t, agent := l.t, l.agent()
	pay := func(by *gatetest.Agent, amount, invoice, more string) string {
		finished = append(finished, by.Expect("held", "pay", strings.TrimSuffix(gatetest.Payment(northwind, amount, invoice), "}")+more+"}").ID)
		return finished[len(finished)-1]
	}
	finished = append(finished, agent.Expect("failed", "read_invoice", `{"file":"a.xml"}`).ID, agent.Expect("denied", "read_invoice", `{"file":"b.xml"}`).ID)

	var child struct {
		Task string `json:"task"`
	}
	check(t, json.Unmarshal(l.Sign("succeeded", "erin", agent.Expect("held", "delegate", `{"role":"payables","instruction":"help"}`).ID)[0].Result, &child))
	grant, err := agent.RenewTask(t.Context(), child.Task)
	check(t, err)
	helper, err := client.WithToken(l.URL, grant.Token)
	check(t, err)
	delegated, err := helper.Call(t.Context(), "pay", []byte(gatetest.Payment(northwind, "7.00", "H1")))
	check(t, err)
	finished = append(finished, delegated.ID)

	l.change("gate.override", `{"iban":"`+northwind+`","invoice":"P1","amounts":["1.00 EUR","2.00 EUR"],"because":"in parts"}`)
	first, second, large, late := pay(agent, "1.00", "P1", `,"part":1`), pay(agent, "2.00", "P1", `,"part":2`), pay(agent, "12000.00", "L1", ""), pay(agent, "3.00", "C1", "")
	l.Sign("held", "bob", large)
	l.apply("    unique: [invoice, amount]\n", "    unique: [invoice, amount]\n    limits: [{ count: 20, per: 24h, by: invoice }, { total: 30000.00 EUR, per: 24h, by: task }]\n", "each: 20000.00", "each: 15000.00")
	_, file := l.run(first, second, large, delegated.ID)
	l.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACSC"}})

	name, file := l.run(late)
	l.carry(l.As("erin").CancelRun(t.Context(), name))
	again := pay(agent, "3.00", "C1", "")
	l.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}})
	l.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACSC"}})
	l.Await("succeeded", "dave", late)
	l.Sign("denied duplicate", "alice", again)
	l.carry(l.As("erin").RotateKeys(t.Context()))
	l.wantProved()
	return finished
}

func TestAnHonestLogVerifiesWhateverIsErased(t *testing.T) {
	for _, tasksFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("tasks first: ", tasksFirst), func(t *testing.T) {
			l := live(t)
			steps := [][]string{l.history(), l.tasks}
			_, err := l.As("alice").RevokeTask(t.Context(), l.tasks[0])
			if check(t, err); tasksFirst {
				steps[0], steps[1] = steps[1], steps[0]
			}
			for _, ids := range steps {
				l.change("gate.erase", `{"ids":["`+strings.Join(ids, `","`)+`"],"because":"asked"}`)
				l.wantProved()
			}
		})
	}
}

func TestAnHonestSuccessorVerifiesThroughItsRetention(t *testing.T) {
	l := live(t)
	l.history()
	agent := l.agent()
	held, sent := agent.Expect("held", "pay", gatetest.Payment(northwind, "4.00", "R1")).ID, agent.Expect("held", "pay", gatetest.Payment(northwind, "5.00", "R2")).ID
	l.run(sent)
	backup := filepath.Join(t.TempDir(), "backup")
	_, err := app.Backup(t.Context(), l.Options, backup, false)
	check(t, err)
	l.run(held)
	l.Stop()
	l.Options.Data, l.Options.Database = filepath.Join(t.TempDir(), "data"), gatetest.Database(t)
	t.Cleanup(l.Stop) // before that database goes
	_, err = app.Restore(t.Context(), l.Options, app.Restoring{From: backup})
	check(t, err)
	l.Restart()
	l.wantProved()

	l.settle("succeeded", held, sent)
	l.change("gate.unfreeze", `{}`)
	last := l.agent().Expect("held", "pay", gatetest.Payment(northwind, "6.00", "R3")).ID
	l.run(last)
	l.settle("failed", last)
	l.carry(l.As("erin").RotateKeys(t.Context()))
	l.wantProved()

	l.Advance(32 * 24 * time.Hour)
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		d, err := l.As("dave").Detail(t.Context(), last)
		if check(t, err); strings.Contains(d.Title, "erased") {
			break
		} else if time.Now().After(giveUp) {
			t.Fatal("the retention has erased nothing")
		}
	}
	l.wantProved()
}

func TestAnHonestRailVerifiesThroughItsRetention(t *testing.T) {
	t.Parallel()
	g, rail := gatetest.StartBehindRail(t, "lists:", "audit: { retention: 30d }\nlists:",
		"    rules:\n", "    rules:\n      - { when: 'task.role != \"payables\" || task.instruction != \"\"', then: deny }\n")
	l := &life{Gate: g, t: t}
	pay := func(invoice, outcome string) string {
		id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(northwind, "1.00", invoice)).ID
		_, err := g.TrySign("alice", id)
		check(t, err)
		g.Await("submitted", "dave", id)
		l.settle(outcome, id)
		return id
	}
	first := pay("A1", "succeeded")
	l.change("gate.erase", `{"ids":["`+first+`"],"because":"asked"}`)
	pay("A2", "succeeded")
	rail.Found(g) // which is told that this account has been paid
	pay("A3", "failed")
	pay("A3", "succeeded")
	rail.Verify("dave")

	g.Advance(32 * 24 * time.Hour)
	for giveUp := time.Now().Add(time.Minute); rail.Verify("dave").Erased.Requests == 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("the retention has erased nothing")
		}
	}
	g.Verify("dave")
}

func TestARailAnswersForAPaymentThatItHasErased(t *testing.T) {
	t.Parallel()
	g, rail := gatetest.StartBehindRail(t, "lists:", "audit: { retention: 1d }\nlists:")
	id := g.Agent("payables").Expect("held", "pay", gatetest.Payment(northwind, "1.00", "A")).ID
	g.CrashWhileSigning(gatetest.AfterRelease, "alice", id)
	file, err := pain.Read([]byte(g.Outbox()[0]))
	check(t, err)
	_, err = rail.As("alice").ImportStatement(t.Context(), "bank", "report.xml", bytes.NewReader(banktest.Report{File: file, Group: banktest.Status{Code: "ACSC"}}.Bytes()))
	check(t, err)
	g.Advance(50 * time.Hour)
	for giveUp := time.Now().Add(time.Minute); rail.Verify("dave").Erased.Requests == 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("the retention has erased nothing")
		}
	}
	g.Restart()
	g.Await("succeeded", "dave", id)
}
