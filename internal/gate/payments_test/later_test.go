package payments_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
)

func TestAnInvoiceThatWasPaidTwiceIsNotFreedByOneRecall(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	o.receive("a.xml", ubl(t, "A"))
	first := o.pay("held", northwind, "1350.00", "A", from("a.xml")).ID
	cancelled := o.run(first)
	o.Govern("erin", "gate.settle", asFailed(first))
	second := o.pay("held", northwind, "1350.00", "A", from("a.xml")).ID
	if d := o.detail(second); !warns(d, "was sent before, in action "+first) {
		t.Errorf("its warnings are %q", d.Warnings)
	}
	file := o.run(second)
	o.hear(banktest.Report{File: file, Group: banktest.Status{Code: "ACSC"}}.Bytes())
	o.until(second, sent+" succeeded")
	o.hear(banktest.Report{File: cancelled, Group: banktest.Status{Code: "ACSC"}}.Bytes())
	o.until(first, sent+" failed succeeded")

	recalled := banktest.Return(cancelled.Transfers[0], o.Now(), "FOCR")
	recalled.MessageID = cancelled.MessageID
	o.hear(statement(cancelled, recalled))
	o.until(first, sent+" failed succeeded returned")
	o.wantListing("a.xml paid")
	o.Govern("erin", "gate.settle", asFailed(first))
	o.wantListing("a.xml paid")
	o.pay("denied duplicate", northwind, "1350.00", "A")
}

func (o *office) folderUntil(what string, holds func(*client.Statements) bool) {
	o.t.Helper()
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		all, err := o.As("alice").Statements(o.t.Context(), 20)
		if check(o.t, err); holds(all) {
			return
		} else if time.Now().After(giveUp) {
			o.t.Fatalf("it never came about that %s: %+v", what, all)
		}
	}
}

func TestABatchThatComesBeforeItsRejectionIsReadAgain(t *testing.T) {
	o := start(t)
	defer o.Verify("alice")
	paid, rejected := o.pay("held", northwind, "100.00", "A").ID, o.pay("held", contoso, "200.00", "B").ID
	file := o.run(paid, rejected)
	batch := banktest.Batches(file, o.Now())[0]
	batch.Transfers = batch.Transfers[:1]
	o.hear(statement(file, batch))
	o.folderUntil("the batch is noted", func(all *client.Statements) bool { return len(all.Imports) == 1 && len(all.Imports[0].Notes) == 1 })
	o.hear(banktest.Report{File: file, Group: banktest.Status{Code: "PART"}, Lines: map[string]banktest.Status{file.Transfers[1].EndToEndID: {Code: "RJCT", Reason: "AC04"}}}.Bytes())
	o.until(rejected, sent+" failed")
	o.until(paid, sent+" submitted succeeded")
}

func TestNothingInTheStatementsFolderIsPassedOverInSilence(t *testing.T) {
	o := start(t)
	id := o.pay("held", northwind, "100.00", "A").ID
	file := o.run(id)
	check(t, os.WriteFile(o.Path("download.xml"), statement(file, banktest.Debits(file, o.Now())...), 0o600))
	check(t, os.Symlink(o.Path("download.xml"), o.Path("statements", "latest.xml")))
	check(t, os.Symlink(o.Path("gone.xml"), o.Path("statements", "broken.xml")))
	check(t, os.Mkdir(o.Path("statements", ".archive"), 0o700))
	check(t, os.Mkdir(o.Path("statements", "march"), 0o700))
	o.until(id, sent+" succeeded")
	o.folderUntil("the link and the folder are named", func(all *client.Statements) bool {
		var names []string
		for _, file := range all.Unreadable {
			names = append(names, file.File)
		}
		return slices.Equal(slices.Sorted(slices.Values(names)), []string{"broken.xml", "march"})
	})
}
