//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// install takes a guide's first steps by hand, since the page's own folders are the tester's.
func (r *reader) install(example, command string) {
	r.t.Helper()
	r.skip(command)
	r.skip("export PATH=")
	gatetest.Check(r.t, os.CopyFS(r.path("examples", example), os.DirFS("../examples/"+example)))
	r.through("cp -R")
	r.dir = r.path(strings.TrimPrefix(r.skip("cd ~/"), "cd ~/"))
}

// installWith does that for an example that comes with a stand-in.
func (r *reader) installWith(example, standIn string) {
	r.t.Helper()
	source := "./examples/" + example + "/" + standIn
	r.run(exec.Command("go", "build", "-C", "..", "-buildvcs=false", "-o", r.path("bin", standIn), source))
	r.install(example, "go install ./cmd/countersign "+source)
}

func (r *reader) denied(code string) {
	r.t.Helper()
	r.upTo("call pay")
	wantText(r.t, r.enter(1), "denied ("+code+")")
}

func followGettingStarted(r *reader) {
	r.installWith("payables", "pretend-bank")
	r.startGate()
	r.through("sign ID", "succeeded")
	r.through("call read_invoice", "2350.00")
	r.denied("not_on_list")
	r.denied("differs_from_source")
	r.through("call pay", "held")
	r.firstColumn(r.through("pending", "checked against INV-3317.xml"), "ID")
	r.through("sign ID", "submitted")
	r.through("pretend-bank")
	if !gatetest.Soon(func() bool { return strings.Contains(r.run(r.as("controller", "run", "list")), "1 succeeded") }) {
		r.t.Fatal("the statement never settled the run")
	}
	r.through("run list", "1 succeeded")
	pinned := decode[struct {
		Version string `json:"version"`
	}](r.t, r.does("cat "+inE2E(r.t, "node_modules/@modelcontextprotocol/inspector/package.json")))
	r.swaps = []string{"npx --yes @modelcontextprotocol/inspector@" + pinned.Version, inE2E(r.t, "node_modules/.bin/mcp-inspector"), "http://localhost:8470", r.url}
	r.through("list_invoices", `"state": "paid"`)
	r.through("people invite", "/enrol")
	r.through("apply", "succeeded")
	r.through("apply", "held")
	r.through("sign ID", "succeeded")
	r.through("verify", "Verified acme.example/gate")
}

func followPayables(r *reader) {
	r.installWith("payables", "pretend-bank")
	r.startGate()
	r.through("paid import", "Read 3 paid invoices")
	r.through("call list_invoices", "CN-0207.xml", "88412.pdf")
	r.through("call read_invoice", "640.00 EUR")
	r.through("INV-3318.pdf", "held", "hidden text")
	r.denied("not_payable")
	r.denied("duplicate")
	r.firstColumn(r.through("pending", "HIDDEN TEXT"), "NORTHWIND", "FREIGHT", "CLEANING", "HIDING")
	r.through("refuse", "refused")
	r.through("sign FREIGHT", "more are needed")
	r.through("sign NORTHWIND", "15,470.00 EUR", "submitted")
	r.bankFiles(1)
	r.firstColumn(r.through("run list", "3 submitted"), "RUN")
	r.through("run download", "15470.00 EUR")
	r.through("run show", "1 failed, 1 returned, 1 succeeded")
	r.through("call pay", "held")
	r.through("sign ID", "submitted")
	r.bankFiles(2)
	r.firstColumn(r.through("run list", "1 submitted"), "RUN")
	r.through("sign ID", "succeeded")
	r.bankFiles(1)
	r.through("call pay", "held")
	r.through("payments export")
	wantText(r.t, r.read("payments.csv"), ",succeeded,Example Freight,", ",returned,Northwind Supplies,")
}

func followSOC(r *reader) {
	r.installWith("sentinel", "pretend-azure")
	r.through("check", "tests pass")
	r.commands[0] = strings.TrimSuffix(r.commands[0], "&") + ">channel.txt"
	r.start(r.background()) // its output goes to the file, so this waits only for the shell
	heard := func(words string) {
		gatetest.Eventually(r.t, "the stand-in printed "+words, func() bool { return strings.Contains(r.read("channel.txt"), words) })
	}
	heard("Wrote trial.yaml")
	r.does(r.skip(". ./trial.env") + "\nenv | grep -E '^(IDENTITY|SOC)_' >identity")
	r.through("init", "Made the gate")
	wantText(r.t, r.shell(1, "countersign serve --data data --listen 127.0.0.1:0"), "no Azure identity", "docs/soc.md")
	r.env = append(r.env, strings.Fields(r.read("identity"))...)
	r.startGate()
	r.swaps = []string{"http://localhost:8470", r.url}
	r.through("call sentinel_health", "Firewall logs")
	wantText(r.t, r.enter(1), "denied (unexpected_field)")
	r.through("post_report", "succeeded")
	heard("Teams | The firewall connector is failing.")
	r.through("curl", `"allow":true`)
	r.upTo("incident_machines")
	wantText(r.t, r.enter(1), "denied (not_permitted)")
	r.through("isolate_machine", "held")
	r.through("sign ID", "Call isolate_machine with", `"status":"Succeeded"`)
	r.through("verify", "Verified acme.example/soc", "2 denied, 4 succeeded, 1 allowed")
	r.through("curl", `"access_token"`)
}
