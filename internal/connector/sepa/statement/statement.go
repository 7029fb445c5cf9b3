// Package statement reads what a bank sends back: status reports (ISO 20022 pain.002) and
// bookings (camt.052, camt.053 and camt.054), of any version, singly or in a ZIP file.
// It holds one entry or report at a time, and keeps only what is needed to match a payment.
package statement

import (
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/money"
)

// A Handler is given a file's contents in order. It may keep them.
// If Read fails, what it has been given so far is not to be trusted.
type Handler struct {
	Entry  func(*Entry)
	Report func(*Report)
}

// A Summary says what a file held.
type Summary struct {
	// Kinds has names such as camt.053, each once.
	Kinds []string
	// Entries counts bookings, and the statuses that reports give.
	Entries int
	// Skipped names the files in a ZIP file that are of no such kind.
	Skipped []string
}

// An Entry is one booking on an account.
type Entry struct {
	// Statement numbers the statements and notifications in a file. Two of them may tell of one booking.
	Statement int
	// Account is an IBAN, or the bank's own number.
	Account string
	// Status is BOOK once the money has moved.
	Status string
	// Day is that of the booking or, failing that, its value date. It is zero if there is neither.
	Day time.Time
	Movement
	Batches []Batch
}

// A Batch is a group of an entry's details. It may stand for transactions that it does not list.
type Batch struct {
	MessageID, BlockID string
	Count              string
	Total              Amount
	Transactions       []Transaction
}

// A Transaction is one payment in an entry.
type Transaction struct {
	MessageID, BlockID, EndToEndID string
	// Creditor is an IBAN.
	Creditor string
	Movement
}

// A Movement is what entries and transactions have in common. Any part of it may be missing.
type Movement struct {
	// Amount is what was booked, and Instructed and Transferred what lies behind that.
	Amount, Instructed, Transferred Amount
	Credit, Debit                   bool
	// Charged says that the bank has listed charges.
	Charged bool
	// Undoes marks a return or a reversal, and Reason is its code.
	Undoes bool
	Reason string
}

// A Report gives the status of a file that the bank was sent.
type Report struct {
	Status
	Blocks []Block
}

// A Block is a report's word on one block of that file.
type Block struct {
	Status
	Lines []Line
}

// A Line is a report's word on one transfer.
type Line struct {
	Status
	// Debtor and Creditor are IBANs.
	Debtor, Creditor string
}

// A Status is a report's word on a file, block or transfer. Any part of it may be missing.
type Status struct {
	// ID, Count and Amount repeat the original's. A control sum has no currency.
	ID     string
	Count  string
	Amount Amount
	// Code is the likes of ACCP and RJCT, and Reasons the likes of AC04.
	Code    string
	Reasons []string
	// Remark is the start of the bank's free text.
	Remark string
}

// An Amount is as the bank wrote it.
type Amount struct{ Number, Currency string }

// Given reports whether the file had the amount.
func (a Amount) Given() bool { return a.Number != "" }

// Is reports whether a is exactly that much, however many zeros the bank has added.
func (a Amount) Is(want money.Amount) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(a.Number, "+"), ".")
	got, err := money.Parse(strings.TrimSuffix("0"+whole+"."+strings.TrimRight(fraction, "0"), "."), a.Currency)
	return err == nil && got == want && !strings.Contains(fraction, ".")
}
