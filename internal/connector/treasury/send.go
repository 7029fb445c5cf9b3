package treasury

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	keyLifetime = 24 * time.Hour
	maxAttempts = 4
	firstPause  = 250 * time.Millisecond
	outagePause = 15 * time.Second
)

type bank struct {
	api
	from Account
	// ready is set while the vendor answers, and has shown that the account's two names agree.
	ready atomic.Bool
	// outage is the latest failure to learn that.
	outage atomic.Pointer[outage]
}

type outage struct {
	cause error
	at    time.Time
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	secrets, err := credentials.Basic(s.URL, s.Organization, s.APIKey)
	return &bank{api: api{url: s.URL, credentials: secrets, timeout: time.Duration(s.Timeout), now: env.Now, wire: wire.New(maxHeaderBytes)}, from: s.From}, err
}

// A record is in the log before anything is sent.
type record struct {
	Key  credentials.Key `json:"idempotency_key"`
	Body creation        `json:"body"`
}

// parseRecord returns nil for one that another type of connector made.
func parseRecord(raw jsontext.Value) *record {
	var r record
	if json.Unmarshal(raw, &r, json.RejectUnknownMembers(true)) != nil || len(r.Body.To.Numbers) != 1 {
		return nil
	}
	return &r
}

func (*bank) Capacity() int { return 1 }

func (b *bank) Stage(permits []*state.Permit) (*connector.Envelope, error) {
	if err := b.answers(); err != nil {
		return nil, fmt.Errorf("%w; %w", err, connector.ErrLater)
	}
	permitted, err := permits[0].Spend()
	if err != nil {
		return nil, err
	}
	var d details
	if err := json.Unmarshal(permitted.Request.Details, &d); err != nil {
		return nil, err
	}
	r := &record{b.credentials.NewKey(permitted.ID.UUID(), b.now()), newCreation(permitted.ID, b.from.ID, permitted.Request.Payment, d, b.now())}
	raw, err := op.Encode(r)
	return &connector.Envelope{Record: raw, Send: (&sending{bank: b, record: r}).send}, err
}

// answers keeps an outage from failing a signed run one payment after another. A refusal is an answer, which sending reports.
func (b *bank) answers() error {
	if last := b.outage.Load(); last != nil && b.now().Sub(last.at).Abs() < outagePause {
		return last.cause
	}
	err := b.checkAccount(context.Background())
	if err == nil || isRefusal(err) {
		return nil
	}
	b.outage.Store(&outage{err, b.now()})
	return err
}

func (b *bank) Lookup(raw jsontext.Value) *connector.Envelope {
	r := parseRecord(raw)
	if r == nil {
		return nil
	}
	return &connector.Envelope{Send: (&sending{bank: b, record: r, reached: true, inDoubt: true}).send}
}

// A sending takes one payment to the vendor.
type sending struct {
	*bank
	*record
	// reached is set once a request for the order may have arrived, and inDoubt once one may have made it.
	reached, inDoubt bool
}

func (s *sending) send(ctx context.Context) op.Outcome {
	var err error
	for attempt := range maxAttempts {
		if attempt > 0 && !wire.Pause(ctx, firstPause<<(attempt-1)) {
			break
		}
		var o *order
		if o, err = s.findOrCreate(ctx); err == nil {
			s.inDoubt = true
			var outcome op.Outcome
			if outcome, err = s.judge(ctx, &s.Body, o); err == nil {
				if outcome.State == action.Returned { // it has not succeeded, as far as the log knows
					outcome.State = action.Failed
				}
				return outcome
			}
		}
		if isRefusal(err) {
			break
		}
	}
	if !isRefusal(err) {
		s.ready.Store(false)
	}
	switch {
	case s.inDoubt:
		return op.Outcome{State: action.Unknown, Message: fmt.Sprintf("%v; an order with the external id %s may exist, and the gate goes on looking for it", err, s.Body.ExternalID)}
	case s.reached || errors.Is(err, errPaid): // its business keys stay taken
		return op.Outcome{State: action.Failed, Message: "no order was made: " + err.Error()}
	}
	return connector.NotSent("nothing was sent: %v", err)
}

var errPaid = errors.New("this invoice has an earlier order that is paid or may yet be")

func (s *sending) findOrCreate(ctx context.Context) (*order, error) {
	if s.inDoubt {
		if o, err := s.find(ctx, s.Body.ExternalID); o != nil || err != nil {
			return o, err
		}
	}
	if o, err := s.earlier(ctx); o != nil || err != nil {
		return o, err
	}
	if err := s.checkAccount(ctx); err != nil {
		return nil, err
	}
	if s.inDoubt && !s.credentials.Remembered(s.Key, s.now(), keyLifetime, s.timeout) {
		return nil, refusal{errors.New("the request is not sent again, because its idempotency key is too old or the API key has changed")}
	}
	return s.create(ctx)
}

// earlier asks the vendor what the gate's own state may not know, after a restored database or a wrong
// settlement. It returns this action's order if there is one, and an error if another may pay the same invoice.
func (s *sending) earlier(ctx context.Context) (_ *order, rival error) {
	for _, name := range []string{bySupplier, byAccount} {
		orders, err := s.few(ctx, "metadata["+name+"]", s.Body.Metadata[name])
		if err != nil {
			return nil, err
		}
		for _, o := range orders {
			if o.ExternalID == s.Body.ExternalID {
				return o, nil
			}
			if o.Metadata[name] == s.Body.Metadata[name] && o.mayPay() {
				rival = refusal{fmt.Errorf("%w: %s, whose status is %.40q; check it at the treasury service", errPaid, o.ID, o.Status)}
			}
		}
		if rival != nil {
			break
		}
	}
	return nil, rival
}

// checkAccount holds the account that pays to the one that signers were shown, and whose limits were used.
func (b *bank) checkAccount(ctx context.Context) error {
	if b.ready.Load() {
		return nil
	}
	var internal account
	if _, err := b.get(ctx, "/api/internal_accounts/"+b.from.ID, &internal); err != nil {
		return err
	}
	if !internal.has(b.from.IBAN.String()) {
		return refusal{fmt.Errorf("the internal account %s does not have the IBAN %s; correct the connector's account", b.from.ID, b.from.IBAN)}
	}
	b.ready.Store(true)
	return nil
}

func (s *sending) create(ctx context.Context) (*order, error) {
	body, err := op.Encode(s.Body)
	if err != nil {
		return nil, err
	}
	r, left, err := s.exchange(ctx, ordersPath, s.Key.Value, body)
	s.reached = s.reached || left
	if left && (err != nil || !wire.Refuses(r.status) || r.status == http.StatusConflict) {
		s.inDoubt = true
	}
	if err != nil {
		return nil, err
	}
	var o order
	if err = r.decode(&o); err == nil && !uuid.MatchString(o.ID) {
		err = errors.New("the treasury service answered with something that is not a payment order")
	}
	return &o, err
}
