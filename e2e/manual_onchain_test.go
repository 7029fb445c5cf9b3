//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func followOnchain(r *reader) {
	railBinary(r.t)
	r.install("onchain", "go install ./cmd/countersign ./cmd/countersign-rail")
	gate, rail, chain := fmt.Sprint(":", freePort(r.t)), fmt.Sprint(":", freePort(r.t)), freePort(r.t)
	anvil := inE2E(r.t, "node_modules/@foundry-rs/anvil-"+runtime.GOOS+"-"+runtime.GOARCH+"/bin/anvil")
	r.listen, r.swaps = "127.0.0.1"+gate, []string{":8471", rail, "anvil ", fmt.Sprint(anvil, " >anvil.log --port ", chain, " ")}
	r.write("gate.yaml", gatetest.Edit(r.t, r.read("gate.yaml"), ":8470", gate, ":8471", rail))
	r.write("rpc.url", fmt.Sprint("http://127.0.0.1:", chain))
	r.start(r.background())
	r.startGate()

	controller := newPhone(r.t, synced)
	controller.enrol(regexp.MustCompile(`http\S+`).FindString(r.through("people invite")))
	r.firstColumn(r.through("pending"), "ID")
	r.through("sign ID", "succeeded")
	controller.signIn("http://localhost"+gate, "controller")
	sign := func() {
		controller.open("http://localhost" + gate + "/actions/" + r.ids["ID"])
		controller.tap("#sign")
		if !gatetest.Soon(func() bool { return strings.Contains(r.does("countersign actions --state succeeded"), r.ids["ID"]) }) {
			r.t.Fatal(r.does("countersign show ID"))
		}
	}

	vault := regexp.MustCompile(`vault: (0x\w+)`).FindStringSubmatch(r.through("deploy", "vault: 0x"))
	wantText(r.t, r.start(r.background()), "is listening on")
	r.write("gate.yaml", gatetest.Edit(r.t, r.read("gate.yaml"), "# vault:", vault[0]+" #"))
	r.through("vault update", "held")
	sign()
	r.ids["VAULT"] = vault[1]
	r.through("call pay", "held")
	sign()
}
