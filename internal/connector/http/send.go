package http

import (
	"context"
	"net/http"
	"strings"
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
	maxResends = 2
	firstPause = 250 * time.Millisecond
	// longestPause keeps a caller from waiting on an upstream that asks for more.
	longestPause = 2 * time.Second
)

type upstream struct {
	base        string
	credentials *credentials.Set
	timeout     time.Duration
	now         func() time.Time
	wire        *wire.Wire
	// throttle holds back look-ups. An agent's call is passed on, and told of a 429.
	throttle wire.Throttle
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	secrets, err := s.credentials().Open(s.URL, env.Now)
	return &upstream{base: s.URL, credentials: secrets, timeout: time.Duration(s.Timeout), now: env.Now, wire: wire.New(maxHeaderBytes)}, err
}

// A record is what it takes to learn, after a crash, what became of a request.
type record struct {
	Key     credentials.Key `json:"idempotency_key,omitzero"`
	Effect  action.Effect   `json:"effect"`
	Request details         `json:"request"`
}

// parseRecord returns nil for one that is not for this upstream.
func (u *upstream) parseRecord(raw jsontext.Value) *record {
	var r record
	if json.Unmarshal(raw, &r, json.RejectUnknownMembers(true)) != nil || !u.serves(&r.Request) {
		return nil
	}
	return &r
}

// serves keeps today's credentials from an address that the connector had earlier.
func (u *upstream) serves(d *details) bool { return strings.HasPrefix(d.URL, u.base+"/") }

func (d *details) deduplicated() bool { return d.Idempotency != nil && d.Idempotency.RememberedFor > 0 }

func (*upstream) Capacity() int { return 1 }

func (u *upstream) Stage(permits []*state.Permit) (*connector.Envelope, error) {
	order, err := permits[0].Spend()
	if err != nil {
		return nil, err
	}
	r := &record{Effect: order.Effect}
	d := &r.Request
	if err := json.Unmarshal(order.Request.Details, d); err != nil {
		return nil, err
	}
	if d.Idempotency != nil {
		r.Key = u.credentials.NewKey(keyFor(permits[0].Tool(), order, d), u.now())
	}
	envelope := &connector.Envelope{Send: func(ctx context.Context) op.Outcome {
		first := u.exchange(ctx, d, r.Effect, r.Key.Value)
		outcome := r.outcome(first)
		if outcome.State == action.Unknown {
			return u.settle(ctx, r, outcome, first.retryAfter)
		}
		return outcome
	}}
	if r.Effect != action.Read && (d.deduplicated() || d.Lookup != nil) {
		envelope.Record, err = op.Encode(r)
	}
	return envelope, err
}

func (u *upstream) Lookup(raw jsontext.Value) *connector.Envelope {
	r := u.parseRecord(raw)
	if r == nil {
		return nil
	}
	doubt := op.Outcome{State: action.Unknown, Message: "the gate was interrupted, and the request may or may not have been carried out"}
	return &connector.Envelope{Send: func(ctx context.Context) op.Outcome { return u.settle(ctx, r, doubt, 0) }}
}

func (r *record) outcome(answer *reply) op.Outcome {
	outcome := answer.outcome(r.Effect, r.Request.Result)
	if answer.status == http.StatusAccepted && r.Request.Lookup != nil && r.Effect != action.Read {
		outcome.State = action.Submitted
	}
	return outcome
}

// settle tries to do better than doubt, by looking up and, where that cannot repeat the effect, by sending again.
func (u *upstream) settle(ctx context.Context, r *record, doubt op.Outcome, told time.Duration) op.Outcome {
	d := &r.Request
	for resends := 0; ; resends++ {
		if known, _ := u.ask(ctx, d, r.Key.Value); known != nil { // if it fails, a later poll says why
			return *known
		}
		if !d.deduplicated() || resends == maxResends || told > longestPause || !wire.Pause(ctx, max(told, firstPause<<resends)) {
			return doubt
		}
		if !u.credentials.Remembered(r.Key, u.now(), time.Duration(d.Idempotency.RememberedFor), 2*u.timeout) { // a refused token takes two requests
			doubt.Message += "; it is not sent again, because its idempotency key is too old or the credentials have changed"
			return doubt
		}
		// A refusal may be of the repeat alone, such as a 409 while the first is in flight, so only a success counts.
		again := u.exchange(ctx, d, r.Effect, r.Key.Value)
		if again.status/100 == 2 {
			return r.outcome(again)
		}
		told = again.retryAfter
	}
}
