//go:build e2e

package banktest_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func TestRepliesPassTheISOSchemas(t *testing.T) {
	content, err := os.ReadFile("../pain/testdata/run.xml")
	if err != nil {
		t.Fatal(err)
	}
	file, err := pain.Read(content)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(format string, reply []byte) {
		xmllint := exec.CommandContext(t.Context(), "xmllint", "--nonet", "--noout", "--schema", corpus.Path(t, "iso20022/xsd/"+format+".xsd"), "-")
		xmllint.Stdin = bytes.NewReader(reply)
		if output, err := xmllint.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", format, err, output)
		}
	}
	validate("pain.002.001.10", banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}}.Bytes())
	validate("pain.002.001.10", banktest.Report{
		File:   file,
		Blocks: map[string]banktest.Status{"2027-01-05": {Code: "RJCT", Reason: "AM04"}},
		Lines:  map[string]banktest.Status{"E1": {Code: "RJCT", Reason: "NARR", Remark: "<no> & never"}, "E3": {Code: "RVNM"}},
	}.Bytes())

	day := file.Created
	entries := append(banktest.Debits(file, day), banktest.Batches(file, day)...)
	entries = append(entries, banktest.Return(file.Transfers[0], day, "AC04"),
		banktest.Entry{Day: day, Transfers: file.Transfers, MessageID: file.MessageID, Pending: true},
		banktest.Entry{Day: day, Transfers: file.Transfers[:1], Return: "MS03", Charge: 500})
	for _, format := range []string{"camt.053.001.02", "camt.053.001.08", "camt.054.001.02", "camt.054.001.08"} {
		validate(format, banktest.Statement{Format: format, Account: file.Debtor.IBAN, Entries: entries, Others: 3}.Bytes())
	}
}
