package sepa

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/money"
)

var (
	runID = regexp.MustCompile(`^CS-[0-9A-F]{20}$`)
	// runOrBlockID has the run, and then what pain.BlockID adds.
	runOrBlockID = regexp.MustCompile(`^(CS-[0-9A-F]{20})(-\d{8})?$`)
)

// referenceIn returns an end-to-end id as the gate wrote it, or "" if it cannot be the gate's.
func referenceIn(id string) string {
	if id = strings.ToUpper(id); len(id) != 32 || strings.Trim(id, "0123456789ABCDEF") != "" {
		return ""
	}
	return id
}

// runIn returns the run and the block that a bank's ids name, if any of them can be the gate's.
// Ids that disagree name a run that does not exist.
func runIn(ids ...string) (run, block string) {
	for _, id := range ids {
		switch match := runOrBlockID.FindStringSubmatch(strings.ToUpper(id)); {
		case match == nil:
		case run != "" && run != match[1]:
			return run + " and " + match[1], ""
		case match[2] != "":
			run, block = match[1], match[0]
		default:
			run = match[1]
		}
	}
	return run, block
}

// A day counts from 1970.
type day int32

const (
	undated day = 0
	// slack is how far a bank's calendar may be from the gate's, which is UTC.
	slack day = 1
	// reach is how many days after it was due a payment's earlier bookings are looked for.
	reach day = 31

	secondsInDay = 24 * 60 * 60
)

func dayOf(t time.Time) day { return max(undated, day(t.Unix()/secondsInDay)) }

func (d day) String() string {
	if d == undated {
		return "an unstated day"
	}
	return time.Unix(int64(d)*secondsInDay, 0).UTC().Format(time.DateOnly)
}

// An event is a kind of news. On one day they happen in this order.
type event uint8

const (
	accepted event = iota
	rejected
	settled // by a report, without a booking
	debited
	returned
	unclear // a booking that is none of those
)

// A payment is what matching needs of a connector.Sent, which can hold a whole file.
type payment struct {
	// signedAs is the id that people know, which at a rail is the gate's.
	id, signedAs             action.ID
	state                    action.State
	reference, run, from, to string
	invoice                  string
	amount                   money.Amount
	left, due                day
	// block is known once its run has been loaded.
	block string
	// fresh has the keys of this file's news of it.
	fresh []string
	// seen is its latest booking. They come by day and event, and within those by statement.
	seen sighting
}

func (p *payment) String() string {
	return fmt.Sprintf("the payment %s (invoice %q, %s)", cmp.Or(p.signedAs, p.id), p.invoice, p.amount)
}

// key names an event by its day, which every file that tells of it has, and not by
// the bank's own reference, which can differ from a notification to the statement.
func (p *payment) key(e event, on day) string {
	key := [...]string{"accepted", "rejected", "settled", "debited", "returned"}[e] + " " + p.id.String()
	if on != undated {
		key += " " + on.String()
	}
	return key
}

// records are the books, with one file's news laid over them.
// After an error they answer nothing, and err fails the whole file.
type records struct {
	ctx         context.Context
	books       connector.Books
	err         error
	today       day
	byID        map[action.ID]*payment
	byReference map[string][]*payment
	byRun       map[string][]*payment
}

func newRecords(ctx context.Context, books connector.Books, now time.Time) *records {
	return &records{
		ctx: ctx, books: books, today: dayOf(now),
		byID: map[action.ID]*payment{}, byReference: map[string][]*payment{}, byRun: map[string][]*payment{},
	}
}

func ask[T any](r *records, query func(context.Context, string) (T, error), key string) (answer T) {
	if r.err = cmp.Or(r.err, r.ctx.Err()); r.err == nil {
		answer, r.err = query(r.ctx, key)
	}
	return answer
}

// payments returns those of one invoice, newest first.
func (r *records) payments(reference string) []*payment {
	payments, known := r.byReference[reference]
	if !known {
		payments = r.keep(ask(r, r.books.Payments, reference))
		r.byReference[reference] = payments
	}
	return payments
}

// run returns the payments of one file.
func (r *records) run(id string) []*payment {
	payments, known := r.byRun[id]
	if known || !runID.MatchString(id) {
		return payments
	}
	sent := ask(r, r.books.Run, id)
	if payments = r.keep(sent); len(payments) > 0 {
		// Without the record no block is known, and only what names a payment or the whole file matches.
		recorded, _ := runOf(sent[0].Record)
		file, _ := pain.Read([]byte(recorded.XML))
		blocks := map[string]string{}
		for _, t := range file.Transfers {
			blocks[t.EndToEndID] = pain.BlockID(id, t.ExecuteOn)
		}
		for _, p := range payments {
			p.block = blocks[p.reference]
		}
	}
	r.byRun[id] = payments
	return payments
}

func (r *records) keep(all []*connector.Sent) (payments []*payment) {
	for _, sent := range all {
		if sent.Request == nil || sent.Request.Payment == nil {
			continue
		}
		if sent.State == action.Running && r.err == nil { // as after a crash. It would take no news, and the file would count as read.
			r.err = action.Because(action.Unavailable, "the file speaks of the run %s, which the gate has not finished sending; import it again in a moment", sent.Run)
		}
		if r.byID[sent.ID] == nil {
			var d details
			_ = json.Unmarshal(sent.Request.Details, &d) // another rail's details may differ, and then it was due at once
			asked, _ := time.Parse(time.DateOnly, d.ExecuteOn)
			p := sent.Request.Payment
			r.byID[sent.ID] = &payment{
				id: sent.ID, state: sent.State, reference: p.Reference(), run: sent.Run, from: p.From, to: p.To,
				invoice: p.Invoice, amount: p.Amount, left: dayOf(sent.At), due: max(dayOf(sent.At), dayOf(asked)),
			}
			if sent.Signed != nil {
				r.byID[sent.ID].signedAs = sent.Signed.SignedAs()
			}
		}
		payments = append(payments, r.byID[sent.ID])
	}
	return payments
}

func (r *records) told(p *payment, e event, on day) bool {
	key := p.key(e, on)
	return slices.Contains(p.fresh, key) || ask(r, r.books.Told, key)
}

// toldBy returns the first day, up to the given one, on which p is known to have had such a booking.
func (r *records) toldBy(p *payment, e event, last day) (day, bool) {
	for on := p.left - slack; on <= min(last, p.due+reach); on++ {
		if r.told(p, e, on) {
			return on, true
		}
	}
	return undated, false
}

func filter(payments []*payment, keep func(*payment) bool) (kept []*payment) {
	for _, p := range payments {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

func sumOf(payments []*payment) money.Amount {
	var cents int64
	for _, p := range payments {
		cents += p.amount.Minor()
	}
	return money.FromMinor(cents, "EUR")
}
