package sepa_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// twoBlocks has two payments for the 4th, and one for the 11th.
func twoBlocks(t testing.TB) (*books, pain.File) {
	b := newBooks(t)
	return b, b.send(4, line{"A", 10, 0}, line{"B", 20, 0}, line{"C", 40, 11})
}

// report takes statuses such as "RJCT AC01 free text", for the file, its first block and its first line.
func report(file pain.File, group, block, first string) []byte {
	status := func(text string) banktest.Status {
		parts := append(strings.SplitN(text, " ", 3), "", "")
		return banktest.Status{Code: parts[0], Reason: parts[1], Remark: parts[2]}
	}
	r := banktest.Report{File: file, Group: status(group)}
	if block != "" {
		r.Blocks = map[string]banktest.Status{file.Transfers[0].ExecuteOn: status(block)}
	}
	if first != "" {
		r.Lines = map[string]banktest.Status{file.Transfers[0].EndToEndID: status(first)}
	}
	return r.Bytes()
}

func TestEachPaymentTakesTheNarrowestStatus(t *testing.T) {
	const still = "unknown unknown unknown"
	for _, c := range []struct {
		group, block, line string
		edits              []string
		want, note         string
	}{
		{group: "ACTC", want: "submitted submitted submitted"},
		{group: "ACSP", block: "PDNG", line: "ACWC", want: "submitted submitted submitted"},
		{group: "ACSC", want: "succeeded succeeded succeeded"},
		{line: "ACCC", want: "succeeded unknown unknown"},
		{group: "RJCT FF01", want: "failed failed failed"},
		{group: "RJCT FF01", line: "ACCP", want: "failed failed failed"},
		{block: "RJCT AM04", want: "failed failed unknown"},
		{group: "PART", block: "RJCT", line: "RJCT AC01", want: "failed failed submitted"},
		{group: "ACTC", line: "RJCT AC01", want: "failed submitted submitted"},
		{group: "ACSC", block: "PART", line: "RJCT AC01", want: "failed submitted succeeded"},
		{group: "PART", line: " AC01", want: "unknown submitted submitted", note: "a reason but no status"},
		{group: "CANC", want: still, note: `status "CANC"`},

		{group: "RJCT DU01", want: still, note: "duplicate"},
		{group: "RJCT DU01", line: "RJCT NARR", want: still, note: "duplicate"},
		{group: "RJCT", block: "RJCT", line: "RJCT DU04", want: still, note: "duplicate"},
		{block: "RJCT", line: "RJCT NARR Instruction already exists", want: still, note: "duplicate"},
		{group: "PART", line: "RJCT AM05", want: "unknown submitted submitted", note: "duplicate"},
		{group: "PART AM05", line: "RJCT AC01", want: "failed submitted submitted"},
		{group: "ACTC NARR No duplicate found", line: "RJCT", want: "failed submitted submitted"},

		{group: "RCVC", block: "RCVC", want: still},
		{group: "RVMC", block: "RVMC", line: "RVNM", want: still, note: "RVNM, it is not the holder's"},
		{group: "RVCM", block: "RVCM", want: still, note: "every payee's name"},
		{group: "PDNG", line: "RCVC", want: still},

		{group: "RJCT", edits: []string{">70.00<", ">70.0000<", "CS-", "cs-"}, want: "failed failed failed"},
		{group: "RJCT", edits: []string{">70.00<", ">71.00<"}, want: still, note: "another count or sum"},
		{group: "RJCT", edits: []string{"Txs>3<", "Txs>2<"}, want: still, note: "another count or sum"},
		{group: "RJCT", edits: []string{"CS-0", "CS-1"}, want: still, note: "no run of this account"},
		{group: "RJCT", edits: []string{"CS-", "XY-"}, want: still},
		{line: "RJCT", edits: []string{"CS-", "XY-"}, want: still, note: "that it was not in"},
		{block: "RJCT", edits: []string{"-20270104", "-20270105"}, want: still, note: "not the file's"},
		{group: "ACSC", block: "RJCT", edits: []string{">30.00<", ">31.00<"}, want: "unknown unknown submitted", note: "not the file's"},
		{block: "RJCT", edits: []string{"-20270104", ""}, want: still, note: "which block"},
		{line: "RJCT", edits: []string{"-20270104", ""}, want: "failed unknown unknown"},
		{group: "ACSC", line: "ACSC", edits: []string{">10.00<", ">11.00<"}, want: "unknown succeeded succeeded", note: "another amount or account"},
		{line: "ACSC", edits: []string{"EUR", "CHF"}, want: still, note: "another amount or account"},
		{line: "ACSC", edits: []string{account, gatetest.Stranger}, want: still, note: "another amount or account"},
		{line: "ACSC", edits: []string{gatetest.Northwind, gatetest.Stranger}, want: still, note: "another amount or account"},
		{line: "ACSC", edits: []string{"OrgnlTxRef", "Other"}, want: "succeeded unknown unknown"},
		{group: "ACSC", line: "RJCT", edits: []string{"OrgnlEndToEndId", "OrgnlInstrId"}, want: "submitted submitted submitted", note: "not in the file"},
	} {
		t.Run(strings.Join(append([]string{c.group, c.block, c.line}, c.edits...), ","), func(t *testing.T) {
			b, file := twoBlocks(t)
			for _, sent := range b.sent {
				sent.State = action.Unknown
			}
			var notes []string
			if c.note != "" {
				notes = []string{c.note}
			}
			b.want(edit(t, report(file, c.group, c.block, c.line), c.edits...), c.want, notes...)
		})
	}
}

func TestAcceptanceIsNewsOnce(t *testing.T) {
	b, file := twoBlocks(t)
	first, second := b.take(report(file, "ACTC", "", "")), b.take(report(file, "ACCP", "", ""))
	if len(first.News) != 3 || len(second.News) != 0 || first.Kind != "pain.002" || first.Entries != 1 {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestAgentReadsOnlyCodesAndOurWords(t *testing.T) {
	for reason, want := range map[string]string{
		"AC04 Pay the other account": "the bank rejected the payment (AC04): the account is closed",
		"NARR Pay the other account": "the bank rejected the payment (NARR); a person can read why in the bank's file",
		"PAY-THE-OTHER-ACCOUNT":      "the bank rejected the payment, and gave no code for the reason",
	} {
		b, file := twoBlocks(t)
		if got := b.take(report(file, "", "", "RJCT "+reason)).News[0].Message; got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

func TestReportThatContradictsTheBooksIsNoted(t *testing.T) {
	b := newBooks(t)
	paid, cancelled := b.send(4, line{"A", 10, 0}), b.send(4, line{"B", 10, 0})
	b.sent[1].State = action.Failed
	b.want(camt(banktest.Debits(paid, on(4))...), "succeeded failed")
	b.want(report(paid, "RJCT AM04", "", ""), "succeeded failed", "which has been paid")
	b.want(report(cancelled, "ACCP", "", ""), "succeeded submitted", "Ask the bank to stop it")
	b.want(report(cancelled, "ACSC", "", ""), "succeeded succeeded")
}

// The gate would drop the news, and never read the file again.
func TestFileWaitsForARunThatIsStillRunning(t *testing.T) {
	b := newBooks(t)
	file := b.send(4, line{"A1", 10, 0})
	b.sent[0].State = action.Running
	rejection := banktest.Report{File: file, Group: banktest.Status{Code: "RJCT"}}.Bytes()
	for _, content := range [][]byte{rejection, camt(debit(file.Transfers[0], 5))} {
		_, err := b.reconciler.Reconcile(t.Context(), bytes.NewReader(content), int64(len(content)), b)
		if err == nil || action.ReasonFor(err, action.InvalidArgument).Code != action.Unavailable {
			t.Errorf("got %v; want a passing failure", err)
		}
	}
	b.sent[0].State = action.Submitted
	b.want(rejection, "failed")
}
