package admission

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
)

// A Pass is one request's standing with the desk. It is that request's context and its writer too.
// A nil one, as for a handler that no desk wraps, admits everything.
type Pass struct {
	context.Context
	http.ResponseWriter
	request http.Request
	desk    *Desk
	line    *Line

	caller   entry.Caller
	admitted bool
	// The request holds places of account, and of starter and pool unless they are nil.
	account       *account
	starter, pool *atomic.Int64
	places        int64
	// paysForAnswer is set for an agent, since a result is written to the log too.
	paysForAnswer bool
	status        int
	ended         atomic.Bool
}

type passKey struct{}

// Of returns the pass of the request that ctx comes from.
func Of(ctx context.Context) *Pass {
	p, _ := ctx.Value(passKey{}).(*Pass)
	return p
}

// Value implements context.Context.
func (p *Pass) Value(key any) any {
	if key == (passKey{}) {
		return p
	}
	return p.Context.Value(key)
}

// Admit counts the request against a caller who has proved who they are. People share no places with anyone.
// A workload's own requests have a share apart from its tasks', so that it can still revoke them.
func (p *Pass) Admit(caller entry.Caller, person bool, starters Starters) (err error) {
	if p == nil || p.admitted {
		return nil
	}
	p.release() // what it held as a stranger
	p.caller = caller
	d, now := p.desk, p.desk.now()
	account, each := d.callers.of(caller, now), time.Minute/time.Duration(d.rate)
	if wait := account.wait(now, each); wait > 0 {
		return p.turnAway(Rate, wait, action.Because(action.TooManyRequests,
			"this caller has made over %d requests in a minute, where each 4 KiB counts as one; nothing was done, so wait and send it again", d.rate))
	}
	pool := &d.shared
	if person {
		pool = nil
	}
	if caller.IsAgent() {
		if p.starter, err = d.starterOf(p, account, caller, starters); err != nil {
			return err
		}
	}
	switch t := p.take(account, pool); {
	case t.own > callerPlaces:
		return p.turnAway(Concurrency, 0, errConcurrency)
	case t.crowded():
		return p.turnAway(Crowd, 0, errCrowd)
	}
	account.charge(now, each*time.Duration(1+min(max(p.request.ContentLength, 0), contract.MaxBytes)/rateBytes))
	p.admitted, p.paysForAnswer = true, caller.IsAgent()
	p.line.serve()
	return nil
}

var (
	errConcurrency = action.Because(action.TooManyRequests,
		"this caller has %d requests under way, where each 64 KiB counts as one; nothing was done, so send it again when some have ended", callerPlaces)
	errCrowd     = action.Because(action.Busy, "the gate has too many requests under way, and this caller or its task's starter has its share; nothing was done, so wait and send it again")
	errStrangers = action.Because(action.TooManyRequests, "too many requests with no good token or key have come from this address; check yours, wait and send it again")
)

// Admitted reports whether a known caller was let in.
func (p *Pass) Admitted() bool { return p.admitted }

// AsAgent has the caller pay for the answer as a task does.
func (p *Pass) AsAgent() {
	if p != nil {
		p.paysForAnswer = p.admitted
	}
}

// Stranger counts a request that has proved no identity against its source. It is asked only after
// a proof has failed, so that strangers cannot keep out a signer who shares their address or proxy.
func (p *Pass) Stranger() error {
	if p == nil {
		return nil
	}
	now := p.desk.now()
	source, each := p.desk.sources.of(sourceOf(&p.request), now), time.Minute/time.Duration(max(1, p.desk.rate/strangersPart))
	if wait := source.wait(now, each); wait > 0 {
		return p.turnAway(Strangers, wait, errStrangers)
	}
	source.charge(now, each)
	return nil
}

// Receiving comes before a body is read into memory, and finds room for a stranger's.
func (p *Pass) Receiving() *action.Reason {
	if p == nil || p.admitted {
		return nil
	}
	if body, ok := p.request.Body.(*untold); ok { // a sign-in that comes in chunks must need no places either
		p.request.ContentLength = body.length(signInBytes)
	}
	if p.bodyBytes() <= signInBytes {
		return nil
	}
	if t := p.take(p.desk.sources.of(sourceOf(&p.request), p.desk.now()), &p.desk.strangers); t.own > sourcePlaces || t.all > strangerPlaces {
		return p.turnAway(Strangers, 0, errStrangers)
	}
	return nil
}

// Received settles for a body that did not say its length, and was taken for the largest.
func (p *Pass) Received(bytes int) {
	if p != nil && p.admitted && p.request.ContentLength < 0 {
		p.hold(placesFor(int64(bytes)) - p.places)
		p.pay(bytes)
	}
}

// Recorded has the caller pay for a result that comes after the request has ended, which no answer will count.
func (p *Pass) Recorded(bytes int) {
	if p != nil && p.ended.Load() && p.paysForAnswer {
		p.pay(bytes)
	}
}

func (p *Pass) pay(bytes int) {
	if bytes >= rateBytes {
		now := p.desk.now()
		p.desk.callers.of(p.caller, now).charge(now, time.Minute/time.Duration(p.desk.rate)*time.Duration(bytes/rateBytes))
	}
}

func (p *Pass) bodyBytes() int64 {
	if p.request.ContentLength < 0 {
		return contract.MaxBytes
	}
	return min(p.request.ContentLength, contract.MaxBytes) // a larger one is refused unread, or goes to disk
}

func (p *Pass) end() {
	p.release()
	p.line.rest()
	p.ended.Store(true)
}

func (p *Pass) turnAway(cause Cause, wait time.Duration, why *action.Reason) *action.Reason {
	p.release()
	p.note(cause, why)
	p.Header().Set("Retry-After", strconv.Itoa(int(max(wait+time.Second-1, time.Second)/time.Second)))
	// net/http would hang up on a large body that nobody has read, and the client might never see the answer.
	if p.request.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, p.request.Body, contract.MaxBytes)
	}
	return why
}

// Note counts a refusal for overload that the gate itself has given.
func (p *Pass) Note(why *action.Reason) {
	if p != nil {
		p.note(Gate, why)
	}
}

func (p *Pass) note(cause Cause, why *action.Reason) {
	p.desk.turnedAway[cause].Add(1)
	switch log := p.desk.log; {
	case p.caller.IsAgent():
		log.Warn(logged[cause], "code", why.Code, "task", p.caller.Task)
	case p.caller.Name != "":
		log.Warn(logged[cause], "code", why.Code, "caller", p.caller.Name)
	default:
		log.Warn(logged[cause], "code", why.Code, "address", sourceOf(&p.request))
	}
}

// Status is that of the answer.
func (p *Pass) Status() int { return cmp.Or(p.status, http.StatusOK) }

// WriteHeader implements http.ResponseWriter.
func (p *Pass) WriteHeader(status int) {
	p.status = cmp.Or(p.status, status)
	p.ResponseWriter.WriteHeader(status)
}

// Write implements http.ResponseWriter.
func (p *Pass) Write(answer []byte) (int, error) {
	if p.paysForAnswer {
		p.pay(len(answer))
	}
	if p.admitted && len(answer) >= placeBytes {
		defer p.holdAnswer(len(answer))()
	}
	return p.ResponseWriter.Write(answer)
}

// Unwrap lets http.ResponseController flush, and set deadlines.
func (p *Pass) Unwrap() http.ResponseWriter { return p.ResponseWriter }
