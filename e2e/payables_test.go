//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const payablesConfig = `name: e2e.example/gate
people:
  alice: { ssh_keys: [%q], software_keys: true }
workloads:
  nightly: { ssh_keys: [%q] }
governance: { signers: alice }
lists:
  payees: { key: iban, cooling_off: 0s }
connectors:
  inbox: { type: invoices, dir: inbox }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits: [{ total: 50000.00 EUR, per: 24h }]
tools:
  list_invoices: { use: inbox.list }
  read_invoice:  { use: inbox.read }
  pay:           { use: bank.transfer }
roles:
  payables: { tools: [list_invoices, read_invoice, pay], started_by: [nightly], ttl: 1h }
`

// servePayables serves a gate at which alice signs, and returns an agent's token.
// Her key is in the file alice, of the type given.
func (s *site) servePayables(keyType string) (token string) {
	s.t.Helper()
	s.found(fmt.Sprintf(payablesConfig, s.keygen("alice", keyType), s.keygen("nightly", "ed25519")))
	s.serve()
	return s.run(s.as("nightly", "task", "start", "payables"))
}

func (s *site) addPayee(keyFile, iban, name string) {
	s.t.Helper()
	held := s.action("held", s.as(keyFile, "list", "add", "payees", "iban="+iban, "name="+name, "--json"))
	s.sign("succeeded", keyFile, held.ID)
}

// propose has an agent ask to pay Northwind, and returns the held action's ID.
func (s *site) propose(token, amount, invoice string) string {
	s.t.Helper()
	return s.action("held", s.agent(token, binary, "call", "pay", gatetest.Payment(gatetest.Northwind, amount, invoice), "--json")).ID
}

// sign ends the test unless one signature leaves every action as wanted.
func (s *site) sign(want, keyFile string, ids ...string) {
	s.t.Helper()
	signed := decode[[]client.Action](s.t, s.run(s.as(keyFile, append([]string{"sign", "--yes", "--json"}, ids...)...)))
	for i := range ids {
		gatetest.Want(s.t, &signed[i], want)
	}
}

// bankFiles ends the test unless the outbox holds this many files, and returns their paths.
func (s *site) bankFiles(want int) []string {
	s.t.Helper()
	files, err := filepath.Glob(s.path("outbox", "*"))
	if err != nil || len(files) != want {
		s.t.Fatalf("the outbox holds %v (%v); want %d files", files, err, want)
	}
	return files
}

// wantInBankFile has xmllint read the text at a path of element names, like CdtrAcct/Id/IBAN.
func (s *site) wantInBankFile(file, path, want string) {
	s.t.Helper()
	xpath := "/"
	for name := range strings.SplitSeq(path, "/") {
		xpath += "/*[local-name()='" + name + "']"
	}
	if got := s.run(s.command("xmllint", "--nonet", "--xpath", "string("+xpath+")", file)); got != want {
		s.t.Errorf("%s is %q; want %q", path, got, want)
	}
}
