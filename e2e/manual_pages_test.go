//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-gate/countersign/internal/agent/modeltest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

// atAnOffice serves the example of a payables team, with pairs of edits, to its controller and to an agent.
func (r *reader) atAnOffice(edits ...string) {
	r.t.Helper()
	gatetest.Check(r.t, os.CopyFS(r.dir, os.DirFS("../examples/payables")))
	r.does("sh trial-keys.sh")
	r.write("gate.yaml", gatetest.Edit(r.t, r.read("team.yaml"), edits...))
	r.does("countersign init gate.yaml --data data --recovery-key recovery.key")
	r.serve()
	r.does("export COUNTERSIGN_KEY=controller; countersign list import payees suppliers.csv", "countersign sign ID; export COUNTERSIGN_TOKEN=$(countersign task start payables)")
	r.swaps = append(r.swaps, "http://localhost:8470", r.url)
}

// payNorthwind has the treasurer sign, since the controller alone has listed the payee.
func (r *reader) payNorthwind() (id string) {
	r.t.Helper()
	r.does(`countersign call pay '{"source": "INV-3317.xml", "invoice": "INV-3317", "amount": "2350.00", "currency": "EUR", "iban": "`+gatetest.Northwind+`"}'`,
		"COUNTERSIGN_KEY=treasurer countersign sign ID")
	return r.ids["ID"]
}

func followAgent(r *reader) {
	model := modeltest.Start(modeltest.Call("find_payee", `{"iban":"`+gatetest.Northwind+`"}`), modeltest.Say("All is well."))
	defer model.Close()
	r.atAnOffice()
	r.does("unset COUNTERSIGN_TOKEN")
	r.swaps = []string{"https://gate.example", r.url, "https://models.example", model.URL, "nightly.key", "nightly", "…", "key", "--role soc", "--role payables"}
	r.through("countersign agent", "All is well.")
	wantText(r.t, model.Requests()[1].Last(), "Northwind Supplies")
}

func followAPI(r *reader) {
	r.atAnOffice()
	r.through("curl", `"succeeded"`, "2350.00")
}

func followAuditing(r *reader) {
	r.atAnOffice()
	id := r.payNorthwind()
	r.shell(1, "countersign call no_such_tool {}")
	now := time.Now().UTC()
	r.swaps = []string{"2027-01", now.AddDate(0, -2, 0).Format("2006-01"), "2027-03", now.Format("2006-01")}
	r.through("--payee", id)
	r.through("--csv")
	wantText(r.t, r.read("denied.csv"), "not_permitted")
}

func followBackup(r *reader) {
	r.atAnOffice()
	r.through("sign ID", "succeeded")
	r.ids["DATA"], r.ids["DIR"], r.ids["BACKUP"], r.ids["NEW_DIR"] = "data", "backup", "backup", "restored"
	r.through("countersign backup")
	gatetest.Check(r.t, r.stop(syscall.SIGTERM))
	r.through("countersign restore", "frozen")
	r.does("rm -r data; mv restored data")
	r.serve()
	gatetest.Check(r.t, r.stop(syscall.SIGTERM))
	r.ids["DIR"], r.ids["NEW_DIR"] = "final", "moved"
	r.through("countersign restore", "same log")
}

func followErasure(r *reader) {
	r.atAnOffice()
	r.ids["ACTION"] = r.payNorthwind()
	r.does("countersign settle ID --as succeeded", "countersign sign ID")
	r.firstColumn(r.does("countersign task list"), "TASK")
	r.does("countersign task revoke " + r.ids["TASK"])
	r.through("--mentioning", "held")
	r.through("ACTION TASK", "held")
	r.through("sign ID", "succeeded")
}

func followEvents(r *reader) {
	r.atAnOffice()
	r.through("audit tail", "payables")
	r.through("--from 0", `"index":0`)
	r.write("events.jsonl", "")
	r.start(r.background()) // its output goes to the file, so this waits only for the shell
	if !gatetest.Soon(func() bool {
		r.does("countersign call find_payee '{\"iban\":\"" + gatetest.Northwind + "\"}'")
		return strings.Contains(r.read("events.jsonl"), "find_payee")
	}) {
		r.t.Fatal("no event was written")
	}
}

func followEvidence(r *reader) {
	r.atAnOffice("acme.example/payables", "acme.example/gate")
	r.does("countersign audit bundle " + r.payNorthwind())
	if r.through("jq"); r.read("invoice") != r.read("inbox/INV-3317.xml") {
		r.t.Error("the invoice from the bundle is not the one that was paid")
	}
	r.through("fsck", "Successfully fsck'd")
}

func followGatingTools(r *reader) {
	r.listen = fmt.Sprint("127.0.0.1:", freePort(r.t))
	client := fmt.Sprintf(`{"mcpServers": {"wiki": {"url": %q, "headers": {"Authorization": "Bearer for-the-wiki-alone"}}}}`, serveWiki(r.t))
	r.write(".mcp.json", client)
	r.keygen("alice", "ed25519")
	r.answers, r.swaps = "alice\nalice.pub\ny\ny\nr\ny\n", []string{"countersign setup", "countersign setup --port " + strings.TrimPrefix(r.listen, "127.0.0.1:")}
	r.ids["DIR"] = regexp.MustCompile(`serve --data (\S+)/data `).FindStringSubmatch(r.through("setup", "countersign serve"))[1]
	r.startGate()
	wantText(r.t, r.enter(1), "FAIL    a secret of wiki")
	r.through("setup")

	r.write("before.json", client)
	r.ids["SOURCE"] = "before.json"
	r.through("config draft SOURCE")
	wantText(r.t, r.read("gate.yaml"), "use: wiki.read_page")
	r.does(`cp "` + corpus.Path(r.t, "moderntreasury/mt_openapi_spec_v1.yaml") + `" api.yaml`)
	r.through("config draft api.yaml", "path: \"/api/payment_orders\"", "create_counterparty")

	r.ids["ROLE"], r.answers = "agent", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_page"}}`
	r.does("export COUNTERSIGN_KEY=.config/countersign/bridge.key")
	r.through("connect", "the page")
	wantText(r.t, r.enter(1), "share this account")
}

func followGovernance(r *reader) {
	r.atAnOffice("each: 20000.00", "each: 30000.00", "tools:\n", "tools:\n  raise_limit: { use: gate.raise_limit }\n  delegate: { use: gate.delegate }\n",
		"find_payee, pay]", "find_payee, pay, raise_limit, delegate]", "roles:\n", "roles:\n  reader: { tools: [list_invoices], started_by: [finance] }\n")
	r.through("raise_limit", "held")
	r.through("list add", "held")
	r.through("delegate", "held")
	r.keygen("new", "ed25519")
	r.swaps = []string{"recover treasurer", "recover treasurer --ssh-key new.pub"}
	r.through("people recover")
	r.through("pending", r.ids["ID"])
	r.through("sign ID", "held")
}

func followInvoices(r *reader) {
	r.ids["FILE"] = inE2E(r.t, "../examples/payables/inbox/INV-3317.xml")
	r.through("invoice", "2350.00", "Northwind")
}

func followPolicyTests(r *reader) {
	r.atAnOffice()
	r.payNorthwind()
	r.write("gate.yaml", gatetest.Edit(r.t, r.read("gate.yaml"), "    rules:\n", "    rules:\n      - { when: 'args.invoice == \"INV-3317\"', then: deny }\n"))
	r.through("--replay", "INV-3317", "denied")
}

func followRail(r *reader) {
	railBinary(r.t)
	address := fmt.Sprint("127.0.0.1:", freePort(r.t))
	r.does("openssl req -x509 -newkey ed25519 -nodes -subj /CN=rail -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem")
	r.env = append(r.env, "SSL_CERT_FILE="+r.path("cert.pem"))
	r.atAnOffice("    outbox: outbox\n", "    outbox: outbox\n    rail: https://"+address+"\n")
	r.ids["LOG_KEY"] = strings.TrimSpace(r.does("countersign audit checkpoint > kept.txt; countersign audit key"))
	r.swaps = []string{"rail.acme.example:8471", address, "0.0.0.0:8471", address}
	r.through("countersign-rail init")
	wantText(r.t, r.start(r.background()), "listening")
	r.payNorthwind()
	r.through("export COUNTERSIGN_URL")
	if !gatetest.Soon(func() bool { return strings.Contains(r.does("countersign run list"), "1 submitted") }) {
		r.t.Fatal("the rail has made no run")
	}
}

func followReplicas(r *reader) {
	gatetest.Check(r.t, os.CopyFS(r.dir, os.DirFS("../examples/payables")))
	r.does("sh trial-keys.sh; mv team.yaml gate.yaml")
	r.env, r.swaps = append(r.env, "DATABASE="+r.database), []string{":8471", ":0", ":8472", ":0"}
	r.upTo("serve")
	var urls [2]string
	for i := range urls {
		_, urls[i], _ = strings.Cut(r.start(r.background()), " is listening on ")
	}
	r.does("export COUNTERSIGN_KEY=controller COUNTERSIGN_URL=" + urls[0] + "; countersign list import payees suppliers.csv")
	wantText(r.t, r.does("COUNTERSIGN_URL="+urls[1]+" countersign sign ID"), "succeeded")
}

func followSanitize(r *reader) {
	r.write("site/settings.yaml", "tenant: 6f1c2a90-7b3d-4e58-9a41-0c5d8e2f7b63\nhost: soc-gate.azurewebsites.net\nsecret: hunter2\n")
	if page := manual(r.t)["docs/sanitize.md"]; !strings.Contains(page, strings.SplitAfter(r.enter(1), "secret: …\n")[0]) {
		r.t.Error("the page shows other findings than these")
	}
}

func followVerify(r *reader) {
	r.atAnOffice()
	r.payNorthwind()
	r.through("verify", "Verified acme.example/payables")
}
