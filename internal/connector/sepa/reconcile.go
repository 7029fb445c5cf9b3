package sepa

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/sepa/statement"
	"github.com/countersign-gate/countersign/internal/op"
)

const maxNotes = 50

var _ connector.Reconciler = (*outbox)(nil)

// Statements implements connector.Reconciler.
func (o *outbox) Statements() string { return o.Settings.Statements }

// Reconcile implements connector.Reconciler.
func (o *outbox) Reconcile(ctx context.Context, file io.ReaderAt, size int64, books connector.Books) (*connector.Reconciliation, error) {
	var reports []*statement.Report
	var bookings []*booking
	summary, err := statement.Read(ctx, file, size, statement.Handler{
		Report: func(r *statement.Report) { reports = append(reports, r) },
		Entry:  func(e *statement.Entry) { bookings = appendBookings(bookings, e) },
	})
	if err != nil {
		return nil, err
	}
	// Whatever a file's order, a report comes before the booking, and a debit before its return.
	m := &matcher{records: newRecords(ctx, books, o.now()), news: make([]connector.News, 0, len(bookings))}
	for _, r := range reports {
		m.report(r)
	}
	slices.SortStableFunc(bookings, func(a, b *booking) int { return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.event, b.event)) })
	for at, b := range bookings {
		m.booking(b)
		bookings[at] = nil
	}
	if m.err != nil {
		return nil, m.err
	}
	for _, name := range summary.Skipped {
		m.note("%.80q in the ZIP file is no report or statement, and was passed over.", name)
	}
	notes := slices.Concat(m.alarms, m.notes)
	if notes = notes[:min(len(notes), maxNotes)]; m.noted > len(notes) {
		notes = append(notes, fmt.Sprintf("And %d more.", m.noted-len(notes)))
	}
	return &connector.Reconciliation{Kind: strings.Join(summary.Kinds, ", "), Entries: summary.Entries, News: m.news, Notes: notes}, nil
}

// A matcher turns one file into news.
type matcher struct {
	*records
	news []connector.News
	// Alarms are kept apart, so that other notes never crowd them out.
	alarms, notes []string
	noted         int
}

func (m *matcher) note(format string, args ...any)  { m.write(&m.notes, format, args) }
func (m *matcher) alarm(format string, args ...any) { m.write(&m.alarms, format, args) }

func (m *matcher) write(notes *[]string, format string, args []any) {
	if len(*notes) == maxNotes {
		m.noted++
	} else if note := fmt.Sprintf(format, args...); !slices.Contains(*notes, note) {
		*notes, m.noted = append(*notes, note), m.noted+1
	}
}

// tell gives news of p. The rest of the file is matched as if the gate had recorded it.
func (m *matcher) tell(p *payment, e event, on day, outcome op.Outcome) {
	key := p.key(e, on)
	if on != undated {
		outcome.Booked = on.String()
	}
	m.news = append(m.news, connector.News{Action: p.id, Outcome: outcome, Key: key})
	p.state, p.fresh = outcome.State, append(p.fresh, key)
}

// accept records that the bank has p's file.
func (m *matcher) accept(p *payment) {
	switch {
	case p.state == action.Succeeded, p.state == action.Returned, m.told(p, accepted, undated):
	case p.state.Unsettled():
		m.tell(p, accepted, undated, op.Outcome{State: action.Submitted})
	case !m.told(p, rejected, undated):
		m.alarm("The bank has accepted %s, which was cancelled or marked as failed. Ask the bank to stop it.", p)
		m.tell(p, accepted, undated, op.Outcome{State: action.Submitted})
	}
}

// pay records that p's money has left. That is news even of a payment that is known
// to have succeeded: only by its first debit can a second one be told.
func (m *matcher) pay(p *payment, e event, on day) {
	if p.state == action.Failed {
		m.alarm("The bank has paid %s after all, although it was rejected or cancelled. Do not pay the invoice again.", p)
	}
	for _, other := range m.payments(p.reference) {
		switch {
		case other == p, p.state == action.Succeeded:
		case other.state == action.Succeeded:
			m.alarm("PAID TWICE: the bank has paid %s, and the same invoice in the run %s. Unless that was meant, ask the bank to recall one.", p, other.run)
		case other.state.Unsettled() && other.left >= p.left:
			m.alarm("The bank has paid %s, and the same invoice is on its way in the run %s. Unless that was meant, stop that run.", p, other.run)
		}
	}
	m.tell(p, e, on, op.Outcome{State: action.Succeeded})
}
