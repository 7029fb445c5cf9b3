package treasury

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	ordersPath     = "/api/payment_orders"
	maxReplyBytes  = 16 << 20
	maxHeaderBytes = 256 << 10
	// maxThrottled is how many 429s in a row one request waits out.
	maxThrottled = 3
)

// An api is the vendor's, as one API key reaches it.
type api struct {
	url         string
	credentials *credentials.Set
	timeout     time.Duration
	now         func() time.Time
	wire        *wire.Wire
	throttle    wire.Throttle
}

// A reply has had the credentials taken out. Its body is nil unless it is JSON.
type reply struct {
	status int
	cursor string
	body   jsontext.Value
}

// exchange makes one request, which is a POST if it has a body. Unless left is true, it has not reached the vendor.
func (a *api) exchange(ctx context.Context, path, key string, body jsontext.Value) (_ *reply, left bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	if wait := a.throttle.Left(a.now()); wait > 0 && (wait >= a.timeout || !wire.Pause(ctx, wait)) {
		return nil, false, fmt.Errorf("the treasury service has asked for no requests in the next %s", wait.Round(time.Second))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"countersign"}}
	if body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", key)
	}
	if err := a.credentials.Authorize(ctx, request.Header); err != nil {
		return nil, false, err
	}
	response, left, err := a.wire.Send(request, body != nil) //nolint:bodyclose // wire.Read closes it
	switch {
	case err != nil && !left:
		return nil, false, fmt.Errorf("the treasury service could not be reached (%s)", wire.Cause(ctx, err, a.timeout))
	case err != nil:
		return nil, true, fmt.Errorf("no answer came from the treasury service (%s)", wire.Cause(ctx, err, a.timeout))
	case response.StatusCode == http.StatusTooManyRequests:
		a.throttle.Note(response.Header, a.now())
	}
	content, err := wire.Read(ctx, response.Body, maxReplyBytes)
	if err != nil {
		return nil, true, errors.New("the treasury service's answer broke off, or is too large")
	}
	r := &reply{status: response.StatusCode, cursor: response.Header.Get("X-After-Cursor")}
	if clean, ok := a.credentials.JSON(content); ok {
		r.body = clean
	}
	return r, true, nil
}

// A refusal is an answer that asking again will not change.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// decode reads a 2xx, and explains anything else.
func (r *reply) decode(into any) error {
	if r.status/100 == 2 {
		if r.body.Kind() == 'n' || json.Unmarshal(r.body, into) != nil {
			return fmt.Errorf("the treasury service answered %d with a body that is not what it documents", r.status)
		}
		return nil
	}
	var body struct {
		Errors struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"errors"`
	}
	err := fmt.Errorf("the treasury service answered %d", r.status)
	if json.Unmarshal(r.body, &body) == nil && body.Errors.Code+body.Errors.Message != "" {
		err = fmt.Errorf("%w %q", err, op.Abbreviate(body.Errors.Code+": "+body.Errors.Message, 300))
	}
	// A 409 says that a request with the same key is in flight.
	if wire.Refuses(r.status) && r.status != http.StatusConflict && r.status != http.StatusTooManyRequests {
		return refusal{err}
	}
	return err
}

// get returns the cursor of the next page, if there is one.
func (a *api) get(ctx context.Context, path string, into any) (cursor string, _ error) {
	for throttled := 0; ; throttled++ {
		r, _, err := a.exchange(ctx, path, "", nil)
		if err != nil {
			return "", err
		}
		if r.status != http.StatusTooManyRequests || throttled == maxThrottled {
			return r.cursor, r.decode(into)
		}
	}
}

// page returns some of the orders that pass a filter, and moves the filter on to the next page if there is one.
func (a *api) page(ctx context.Context, filter url.Values) (orders []*order, more bool, _ error) {
	filter.Set("per_page", "100")
	cursor, err := a.get(ctx, ordersPath+"?"+filter.Encode(), &orders)
	if err != nil {
		return nil, false, err
	}
	for _, o := range orders {
		if o == nil || !uuid.MatchString(o.ID) {
			return nil, false, errors.New("the treasury service listed something that is not a payment order")
		}
	}
	filter.Set("after_cursor", cursor)
	return orders, cursor != "", nil
}

// few returns every order that passes a filter which names one invoice.
func (a *api) few(ctx context.Context, name, value string) (all []*order, _ error) {
	const maxPages = 5
	filter := url.Values{name: {value}}
	for range maxPages {
		orders, more, err := a.page(ctx, filter)
		if all = append(all, orders...); !more {
			return all, err
		}
	}
	return nil, refusal{errors.New("the treasury service lists more orders than one invoice can have")}
}

// find returns the order that has our own id, or nil.
func (a *api) find(ctx context.Context, externalID string) (found *order, _ error) {
	orders, err := a.few(ctx, "external_id", externalID)
	for _, o := range orders {
		if o.ExternalID != externalID {
			continue
		}
		if found != nil {
			return nil, refusal{fmt.Errorf("the orders %s and %s have the same external id", found.ID, o.ID)}
		}
		found = o
	}
	return found, err
}
