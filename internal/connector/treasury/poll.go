package treasury

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
)

// A watch is one round of asking after payments.
type watch struct {
	*bank
	// wanted has those that have not been seen yet, by external id.
	wanted map[string]watched
	news   map[action.ID]op.Outcome
	// trouble is what concerned one payment alone, and so did not end the round.
	trouble error
}

type watched struct {
	*connector.Sent
	asked *creation
}

// Poll implements connector.Poller. With an error it still returns the news that it has.
func (b *bank) Poll(ctx context.Context, sent []*connector.Sent) (map[action.ID]op.Outcome, error) {
	w := &watch{bank: b, wanted: map[string]watched{}, news: map[action.ID]op.Outcome{}}
	since := b.now()
	for _, s := range sent {
		if r := parseRecord(s.Record); r != nil {
			w.wanted[r.Body.ExternalID] = watched{s, &r.Body}
			if s.At.Before(since) {
				since = s.At
			}
		}
	}
	err := w.ask(ctx, since)
	return w.news, errors.Join(err, w.trouble)
}

// ask reads the account's orders a page at a time, for as long as that may be cheaper than asking for each that is left.
func (w *watch) ask(ctx context.Context, since time.Time) error {
	filter := url.Values{
		"metadata[" + byFunding + "]": {w.from.IBAN.String()},
		"created_at_start":            {since.UTC().AddDate(0, 0, -1).Format(time.DateOnly)}, // the vendor's day may not be ours
	}
	for pages, more := 1, true; more && pages < len(w.wanted); pages++ {
		var orders []*order
		var err error
		if orders, more, err = w.page(ctx, filter); err != nil {
			return err
		}
		for _, o := range orders {
			if err := w.see(ctx, o); err != nil {
				return err
			}
		}
		for id, p := range w.wanted {
			// Only an order that is known to exist is worth looking for where the whole list did not have it.
			if !more && (p.State == action.Unknown || p.State == action.Failed) && p.asked.Metadata[byFunding] == w.from.IBAN.String() {
				delete(w.wanted, id)
			}
		}
	}
	for id := range w.wanted {
		o, err := w.find(ctx, id)
		if o != nil {
			err = w.see(ctx, o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *watch) see(ctx context.Context, o *order) error {
	p, ours := w.wanted[o.ExternalID]
	delete(w.wanted, o.ExternalID)
	if !ours || o.state() == p.State && !o.differs(p.asked) || p.State == action.Failed && !o.mayPay() {
		return nil
	}
	outcome, err := w.judge(ctx, p.asked, o)
	if isRefusal(err) {
		w.trouble = err
		return nil
	}
	if err != nil {
		return err
	}
	switch {
	case p.State == action.Failed && outcome.State != action.Succeeded:
		w.trouble = fmt.Errorf("action %s is recorded as failed, but its order %s may yet be paid; cancel it at the treasury service", p.ID, o.ID)
		return nil
	case outcome.State == action.Unknown && p.State == action.Succeeded: // no state says so, and somebody must hear of it
		w.trouble = errors.New(outcome.Message)
	case outcome.State == action.Unknown && p.State == action.Submitted: // it stays so, and says why
		w.trouble, outcome.State = errors.New(outcome.Message), action.Submitted
	case outcome.State == action.Failed && p.State == action.Succeeded:
		outcome.State = action.Returned
	}
	if outcome.State != action.Unknown {
		w.news[p.ID] = outcome
	}
	return nil
}
