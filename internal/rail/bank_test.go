package rail_test

import (
	"bytes"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func (f *firm) download(at *client.Client) pain.File {
	f.t.Helper()
	runs, err := at.Runs(f.t.Context(), 1)
	check(f.t, err)
	content, err := at.Download(f.t.Context(), &runs[0])
	check(f.t, err)
	file, err := pain.Read(content)
	check(f.t, err)
	return file
}

func TestTheGateMirrorsWhatTheBankTellsTheRail(t *testing.T) {
	f := start(t)
	kept, returned := f.propose(northwind, "1.00", "M-1"), f.propose(contoso, "2.00", "M-2")
	f.sign("submitted", "alice", kept, returned)
	file := f.download(f.rail.As("alice"))
	tell := func(at *client.Client, content []byte) error {
		_, err := at.ImportStatement(t.Context(), "", "bank.xml", bytes.NewReader(content))
		return err
	}
	accepted := banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}}.Bytes()
	gatetest.WantError(t, tell(f.As("alice"), accepted), "not_permitted "+f.rail.URL)
	check(t, tell(f.rail.As("alice"), accepted))
	f.asTimePasses("the gate hears that the bank has the file", func() bool {
		a, err := f.As("erin").Action(t.Context(), kept, 0)
		return err == nil && a.State == "submitted" && a.Reason != nil && a.Reason.Code == "reported"
	})

	booked := func(entries ...banktest.Entry) []byte {
		return banktest.Statement{Account: file.Debtor.IBAN, Entries: entries}.Bytes()
	}
	check(t, tell(f.rail.As("alice"), booked(banktest.Debits(file, f.Now())...)))
	f.mirrors("succeeded", kept)
	f.mirrors("succeeded", returned)
	check(t, tell(f.rail.As("alice"), booked(banktest.Return(file.Transfers[1], f.Now(), "AC04"))))
	f.mirrors("returned", returned)

	f.Govern("erin", "gate.settle", settlement("failed", returned))
	f.pay("submitted", contoso, "2.00", "M-2")
	f.rail.Verify("erin")
	f.Verify("erin")
}
