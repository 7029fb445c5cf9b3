package treasury

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	fake "github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A desk polls without a gate, so that a test can count the requests of one round.
type desk struct {
	*bank
	vendor *fake.Server
	clock  time.Time
	t      *testing.T
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{vendor: fake.Start(t, "test-key"), clock: time.Now(), t: t}
	keyFile := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(keyFile, []byte("test-key"), 0o600))
	settings := &Settings{d.vendor.URL, fake.Organization, op.Secret{File: keyFile}, Account{fake.AccountID, fake.AccountIBAN}, op.Duration(time.Minute)}
	c, err := settings.Open(connector.Env{Now: func() time.Time { return d.clock }})
	must(t, err)
	d.bank = c.(*bank)
	return d
}

// sent returns a payment in a state, whose order has a status, or does not exist if that is empty.
func (d *desk) sent(n int, in action.State, status string) *connector.Sent {
	id := action.NewID(int64(n), action.Entropy{})
	payment := &op.Payment{From: fake.AccountIBAN, To: "DE89370400440532013000", Name: "N", Supplier: "N", Amount: money.FromMinor(100, euro), Invoice: fmt.Sprint(n)}
	r := record{Body: newCreation(id, fake.AccountID, payment, details{}, d.clock)}
	raw, err := op.Encode(r)
	must(d.t, err)
	if status != "" {
		body, err := op.Encode(r.Body)
		must(d.t, err)
		o := fake.Order{Status: status}
		must(d.t, json.Unmarshal(body, &o))
		d.vendor.Add(o)
	}
	return &connector.Sent{Order: state.Order{ID: id}, State: in, At: d.clock, Record: raw}
}

// poll ends the test unless a round takes so many requests, none of which sends anything.
func (d *desk) poll(requests int, sent ...*connector.Sent) (map[action.ID]op.Outcome, error) {
	d.t.Helper()
	news, err := d.Poll(d.t.Context(), sent)
	if got := d.vendor.Requests(); len(got) != requests || strings.Contains(fmt.Sprint(got), "POST") {
		d.t.Fatalf("a round took %d requests, %.300q; want %d", len(got), fmt.Sprint(got), requests)
	}
	return news, err
}

func TestPollTellsWhatChanged(t *testing.T) {
	d := newDesk(t)
	for n, c := range []struct {
		in       action.State
		statuses string
		want     action.State
		message  string
	}{
		{action.Unknown, "needs_approval approved pending processing sent held", action.Submitted, ""},
		{action.Submitted, "needs_approval approved pending processing sent held", "", ""},
		{action.Submitted, "completed", action.Succeeded, ""},
		{action.Submitted, "denied cancelled stopped", action.Failed, "the status of order"},
		{action.Submitted, "failed", action.Failed, "insufficient funds"},
		{action.Unknown, "returned", action.Returned, "account closed"},
		{action.Succeeded, "returned reversed failed", action.Returned, "the status of order"},
		{action.Succeeded, "completed", "", ""},
		{action.Failed, "completed", action.Succeeded, ""},
		{action.Failed, "failed cancelled returned", "", ""},
		{action.Unknown, "novel", "", ""},
	} {
		for i, status := range strings.Fields(c.statuses) {
			sent := d.sent(n*10+i, c.in, status)
			news, err := d.poll(1, sent)
			if got := news[sent.ID]; err != nil || got.State != c.want || got.NoEffect || !strings.Contains(got.Message, c.message) {
				t.Errorf("%s and %s: got %+v, %v; want %s", c.in, status, got, err, c.want)
			}
		}
	}
	if news, err := d.poll(1, d.sent(999, action.Unknown, "")); len(news) > 0 || err != nil {
		t.Errorf("an order that is not there gave %v, %v", news, err)
	}
}

func TestPollReportsAnEditedOrderAndGoesOn(t *testing.T) {
	d := newDesk(t)
	paid, waiting, sound := d.sent(1, action.Submitted, "completed"), d.sent(2, action.Submitted, "approved"), d.sent(3, action.Submitted, "completed")
	d.vendor.Change(0, func(o *fake.Order) { o.Amount++ })
	d.vendor.Change(1, func(o *fake.Order) { o.To.Numbers[0].IBAN = fake.AccountIBAN })
	news, err := d.poll(1, paid, waiting, sound)
	if news[sound.ID].State != action.Succeeded || !strings.Contains(fmt.Sprint(err), "differs") {
		t.Errorf("got %v, %v", news, err)
	}
	for _, edited := range []op.Outcome{news[paid.ID], news[waiting.ID]} {
		if edited.State != action.Submitted || !strings.Contains(edited.Message, "differs") {
			t.Errorf("got %+v", edited)
		}
	}
}

func TestPollReportsALiveOrderThatPeopleCalledFailed(t *testing.T) {
	d := newDesk(t)
	if news, err := d.poll(1, d.sent(1, action.Failed, "approved")); len(news) > 0 || !strings.Contains(fmt.Sprint(err), "may yet be paid") {
		t.Errorf("got %v, %v", news, err)
	}
}

func TestPollAsksAPageAtATime(t *testing.T) {
	d := newDesk(t)
	var sent []*connector.Sent
	for n := range 500 {
		sent = append(sent, d.sent(n, action.Submitted, []string{"sent", "completed"}[n%2]), d.sent(500+n, action.Unknown, ""))
	}
	if news, err := d.poll(5, sent...); len(news) != 250 || err != nil {
		t.Errorf("got news of %d, and %v", len(news), err)
	}
	// Two old payments do not cost the whole list.
	if news, err := d.poll(3, sent[2], sent[6]); len(news) != 2 || err != nil {
		t.Errorf("got %v, %v", news, err)
	}
}

func TestPollWaitsAsLongAsItIsTold(t *testing.T) {
	d := newDesk(t)
	sent := d.sent(1, action.Submitted, "completed")
	d.vendor.Set(func(b *fake.Behaviour) { b.RetryAfter = "600" })
	for _, requests := range []int{1, 0} {
		if news, err := d.poll(requests, sent); len(news) > 0 || !strings.Contains(fmt.Sprint(err), "next 10m") {
			t.Errorf("got %v, %v", news, err)
		}
		d.vendor.Set(func(b *fake.Behaviour) { b.RetryAfter = "" })
	}
	d.clock = d.clock.Add(10 * time.Minute)
	if news, err := d.poll(1, sent); len(news) != 1 || err != nil {
		t.Errorf("got %v, %v", news, err)
	}
}
