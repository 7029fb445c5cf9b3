package cli_test

import (
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/pdf/pdftest"
)

// bank accepts|rejects|books|books-the-rest|returns RUN ANSWER writes what a bank says of a run's file. It rejects or returns only the first payment.
func bank(ts *testscript.TestScript, args []string) {
	file, err := pain.Read([]byte(ts.ReadFile(args[1])))
	ts.Check(err)
	statement := banktest.Statement{Account: "FR7630006000011234567890189", Entries: banktest.Debits(file, time.Now())}
	switch args[0] {
	case "accepts":
		write(ts, args[2], string(banktest.Report{File: file, Group: banktest.Status{Code: "ACCP"}}.Bytes()))
		return
	case "rejects":
		write(ts, args[2], string(banktest.Report{File: file, Lines: map[string]banktest.Status{file.Transfers[0].EndToEndID: {Code: "RJCT", Reason: "AC04"}}}.Bytes()))
		return
	case "books-the-rest":
		statement.Entries = banktest.Batches(file, time.Now())
		statement.Entries[0].Transfers = file.Transfers[1:]
	case "returns":
		statement.Entries = []banktest.Entry{banktest.Return(statement.Entries[0].Transfers[0], time.Now(), "AC04")}
	}
	write(ts, args[2], string(statement.Bytes()))
}

// pdf FILE NUMBER WHITE writes an invoice of Northwind's for 99.00 EUR, with some words in white.
func pdf(ts *testscript.TestScript, args []string) {
	write(ts, args[0], string(pdftest.Invoice{Seller: "Northwind", Buyer: "Acme SAS", Number: args[1], Total: "99.00 EUR", IBAN: northwind, White: args[2]}.Bytes()))
}
