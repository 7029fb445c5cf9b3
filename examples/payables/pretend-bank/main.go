// Command pretend-bank answers a run's file as a bank would, for a trial with no bank. It moves no money.
// A gate believes what it writes, so keep it away from one that pays for real.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest" //nolint:depguard // this program is the stand-in
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"     //nolint:depguard // as above
)

const accountClosed = "AC04"

func main() {
	reject := flag.String("reject", "", "reject the payment of this `invoice`")
	giveBack := flag.String("return", "", "book the payment of this `invoice`, and then give its money back")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "pretend-bank [flags] RUN.xml FOLDER writes a status report and today's statement into FOLDER.")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() != 2 {
		flag.Usage()
		os.Exit(2)
	}
	if err := answer(flag.Arg(0), flag.Arg(1), *reject, *giveBack); err != nil {
		fmt.Fprintln(os.Stderr, "pretend-bank:", err)
		os.Exit(1)
	}
}

func answer(path, folder, reject, giveBack string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	run, err := pain.Read(content)
	if err != nil {
		return err
	}
	rejected, rejectErr := find(run, reject)
	returned, returnErr := find(run, giveBack)
	if err := errors.Join(rejectErr, returnErr, os.MkdirAll(folder, 0o750)); err != nil {
		return err
	}
	today := time.Now() // a booking from before the run would not be matched
	report := banktest.Report{File: run, Group: banktest.Status{Code: "ACCP"}}
	statement := banktest.Statement{Account: run.Debtor.IBAN, Entries: banktest.Debits(run, today)}
	if rejected >= 0 {
		report.Lines = map[string]banktest.Status{run.Transfers[rejected].EndToEndID: {Code: "RJCT", Reason: accountClosed}}
		statement.Entries = slices.Delete(statement.Entries, rejected, rejected+1)
	}
	if returned >= 0 && returned != rejected {
		statement.Entries = append(statement.Entries, banktest.Return(run.Transfers[returned], today, accountClosed))
	}
	name := filepath.Join(folder, filepath.Base(run.MessageID))
	return errors.Join(os.WriteFile(name+"-report.xml", report.Bytes(), 0o600), os.WriteFile(name+"-statement.xml", statement.Bytes(), 0o600))
}

// find returns the place of an invoice's payment, or -1 for no invoice.
func find(run pain.File, invoice string) (int, error) {
	at := slices.IndexFunc(run.Transfers, func(t pain.Transfer) bool { return t.Reference == "Invoice "+invoice })
	if at < 0 && invoice != "" {
		return at, fmt.Errorf("no payment of this run has the reference %q", "Invoice "+invoice)
	}
	return at, nil
}
