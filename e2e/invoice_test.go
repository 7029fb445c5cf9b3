//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
	"github.com/countersign-gate/countersign/internal/invoice"
)

// An mcpAnswer is what mcp-client.mjs prints.
type mcpAnswer struct {
	Protocol string        `json:"protocol"`
	Tools    []client.Tool `json:"tools"`
	Action   client.Action `json:"structuredContent"`
	IsError  bool          `json:"isError"`
}

func TestRealInvoiceFromStockMCPClientToBankFile(t *testing.T) {
	const file, account = "cen-ubl-tc434-example9.xml", "NL13RABO0377815500"
	script, err := filepath.Abs("mcp-client.mjs")
	gatetest.Check(t, err)
	original, err := os.ReadFile(corpus.Path(t, "invoices/"+file))
	gatetest.Check(t, err)

	for mode, protocol := range map[string]string{"legacy": "2025-11-25", "auto": "2026-07-28"} {
		t.Run(protocol, func(t *testing.T) {
			s := newSite(t)
			s.write("inbox/"+file, string(original))
			token := s.servePayables("ed25519")
			s.addPayee("alice", account, "Bluem BV")
			ask := func(args ...string) mcpAnswer {
				return decode[mcpAnswer](t, s.run(s.agent(token, "node", append([]string{script, mode}, args...)...)))
			}
			call := func(want, tool, arguments string) *client.Action {
				t.Helper()
				answer := ask(tool, arguments)
				gatetest.Want(t, &answer.Action, want)
				if answer.IsError != answer.Action.Stopped() {
					t.Errorf("%s is %s, with isError %v", tool, answer.Action.State, answer.IsError)
				}
				return &answer.Action
			}

			listed := ask()
			var names []string
			for _, tool := range listed.Tools {
				names = append(names, tool.Name)
			}
			if slices.Sort(names); listed.Protocol != protocol || strings.Join(names, " ") != "action_status list_invoices pay read_invoice" {
				t.Fatalf("the client spoke %s and saw %v", listed.Protocol, names)
			}
			wantText(t, string(call("succeeded", "list_invoices", `{"state":"new"}`).Result), file)
			read := decode[invoice.Invoice](t, string(call("succeeded", "read_invoice", `{"file":"`+file+`"}`).Result))
			payment := fmt.Sprintf(`{"iban":%q,"amount":%q,"currency":%q,"invoice":%q,"reference":%q,"source":%q}`,
				read.IBANs[0], read.AmountDue, read.Currency, read.Number, read.PaymentReference, file)
			held := call("held", "pay", payment)
			s.bankFiles(0)

			sign := s.as("alice", "sign", held.ID)
			sign.Stdin = strings.NewReader("y\n")
			wantText(t, s.run(sign), "Pay 177.87 EUR to Bluem BV, invoice 20150483", "NL13 RABO 0377 8155 00", "submitted")
			call("submitted", "action_status", `{"id":"`+held.ID+`"}`)
			call("denied duplicate", "pay", payment)

			written := s.bankFiles(1)[0]
			s.run(s.command("xmllint", "--nonet", "--noout", "--schema", corpus.Path(t, "iso20022/xsd/pain.001.001.09.xsd"), written))
			for path, want := range map[string]string{
				"GrpHdr/NbOfTxs": "1", "GrpHdr/CtrlSum": "177.87", "Amt/InstdAmt": "177.87",
				"Cdtr/Nm": "Bluem BV", "CdtrAcct/Id/IBAN": account, "RmtInf/Ustrd": "2015 0483 0000 0000",
				"DbtrAcct/Id/IBAN": "FR7630006000011234567890189",
			} {
				s.wantInBankFile(written, path, want)
			}
			wantText(t, s.verify("alice"), "2 signatures", "1 denied", "1 submitted")
		})
	}
}
