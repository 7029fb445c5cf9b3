package sepa

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/connector/sepa/statement"
	"github.com/countersign-gate/countersign/internal/money"
)

// A booking is the part of an entry that may be the gate's: one payment, or one batch.
type booking struct {
	statement int
	account   string
	day       day
	event     event
	reason    string
	// A batch has no reference.
	reference, run, block string
	count                 string
	// amounts has those that the file gives for it, and charged says that they may differ.
	amounts   []statement.Amount
	charged   bool
	creditors []string
}

var pending = []string{"PDNG", "FUTR", "INFO"}

func appendBookings(bookings []*booking, e *statement.Entry) []*booking {
	if e.Credit && slices.Contains(pending, e.Status) {
		return bookings
	}
	for _, batch := range e.Batches {
		sole := len(e.Batches) == 1
		ids, before := []string{batch.MessageID, batch.BlockID}, len(bookings)
		for _, tx := range batch.Transactions {
			reference := referenceIn(tx.EndToEndID)
			if reference == "" {
				ids = append(ids, tx.MessageID, tx.BlockID, tx.EndToEndID)
				continue
			}
			b := newBooking(e, tx)
			b.reference = reference
			b.run, _ = runIn(batch.MessageID, batch.BlockID, tx.MessageID, tx.BlockID)
			// The entry's amount is a transaction's only when it stands for nothing else.
			if b.amounts = amountsOf(tx.Movement); b.amounts == nil && sole && len(batch.Transactions) == 1 && counts(batch.Count, 1) {
				b.amounts = amountsOf(e.Movement)
			}
			bookings = append(bookings, b)
		}
		if run, block := runIn(ids...); run != "" && len(bookings) == before {
			b := batchBooking(e, batch)
			b.run, b.block = run, block
			bookings = append(bookings, b)
		}
	}
	return bookings
}

// batchBooking reads a batch that names none of its payments. One transaction in it may stand for all.
func batchBooking(e *statement.Entry, batch statement.Batch) *booking {
	var whole statement.Transaction
	if len(batch.Transactions) == 1 {
		whole = batch.Transactions[0]
	}
	b := newBooking(e, whole)
	b.count = batch.Count
	if len(batch.Transactions) > 1 {
		b.count = strconv.Itoa(len(batch.Transactions))
		for _, tx := range batch.Transactions {
			b.creditors = append(b.creditors, tx.Creditor)
		}
	}
	if len(e.Batches) == 1 {
		b.amounts = amountsOf(e.Movement)
	} else {
		b.amounts = amountsOf(statement.Movement{Amount: cmp.Or(batch.Total, whole.Amount, whole.Transferred)})
	}
	return b
}

func newBooking(e *statement.Entry, tx statement.Transaction) *booking {
	b := &booking{
		statement: e.Statement, account: e.Account, day: dayOf(e.Day), event: unclear,
		reason: tx.Reason, charged: e.Charged || tx.Charged, creditors: []string{tx.Creditor},
	}
	debit, undoes := e.Debit && !tx.Credit, e.Undoes || tx.Undoes
	switch {
	case debit && !undoes && e.Status == "BOOK":
		b.event = debited
	case debit && !undoes && slices.Contains(pending, e.Status):
		b.event = accepted
	case (e.Credit || tx.Credit) && undoes && e.Status == "BOOK":
		b.event = returned
	}
	return b
}

func amountsOf(m statement.Movement) (given []statement.Amount) {
	for _, amount := range []statement.Amount{m.Instructed, m.Transferred, m.Amount} {
		if amount.Given() && !slices.Contains(given, amount) {
			given = append(given, amount)
		}
	}
	return given
}

// is takes an amount that names no currency, such as a control sum, to be in the one that is wanted.
func is(given statement.Amount, want money.Amount) bool {
	given.Currency = cmp.Or(given.Currency, want.Currency())
	return given.Is(want)
}

// differs says why the booking is not of just these payments, or "" if it is.
func (b *booking) differs(payments ...*payment) string {
	from, sum := payments[0].from, sumOf(payments)
	if b.account != from && b.account != from[4:] {
		return fmt.Sprintf("it is on the account %.40q", b.account)
	}
	for _, creditor := range b.creditors {
		// A return may name the parties either way round.
		if creditor != "" && (b.event != returned || creditor != from) && !slices.ContainsFunc(payments, func(p *payment) bool { return p.to == creditor }) {
			return fmt.Sprintf("it went to another account, %.40q", creditor)
		}
	}
	if len(b.amounts) == 0 {
		return "it gives no amount of its own"
	}
	// Charges can make the booked amount differ from the original, and a return seldom lists them.
	lenient := b.charged || b.event == returned
	if !slices.ContainsFunc(b.amounts, func(a statement.Amount) bool { return a.Is(sum) }) ||
		!lenient && slices.ContainsFunc(b.amounts, func(a statement.Amount) bool { return a.Currency == sum.Currency() && !a.Is(sum) }) {
		var given []string
		for _, a := range b.amounts {
			given = append(given, fmt.Sprintf("%.30q", a.Number+" "+a.Currency))
		}
		return "its amount is " + strings.Join(given, " or ")
	}
	if b.day != undated && b.day < payments[0].left-slack {
		return "it is from before the payment left the gate"
	}
	return ""
}

func (b *booking) String() string {
	what := [...]string{accepted: "A pending debit", debited: "A debit", returned: "A return", unclear: "A booking"}[b.event]
	return what + " on " + b.day.String()
}
