package rail

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	// patience is the longest that a run waits for the rail's clock: the default cooling-off, and a little.
	patience = 25 * time.Hour
	// A delivery is repeated after pauses that double from the first to the last.
	firstPause, lastPause = time.Second / 4, 4 * time.Second
)

// A record is a run's delivery, and the rail that it was made for.
type record struct {
	Rail     action.Hash    `json:"rail"`
	Delivery state.Delivery `json:"delivery"`
}

func (*link) Capacity() int { return signature.MaxLines }

func (l *link) Stage(permits []*state.Permit) (*connector.Envelope, error) {
	var r record
	within := patience
	for _, permit := range permits {
		order, err := permit.Spend()
		if err != nil {
			return nil, err
		}
		r.Delivery.Add(order.Signed, order.Task, 0)
		within = min(within, order.Signed.Proposed.Hold.Deadline.Sub(l.env.Now()))
	}
	ctx := context.Background()
	if err := l.CatchUp(ctx); err != nil && !announcingRecovery(err) {
		return nil, fmt.Errorf("%w; %w", err, connector.ErrLater)
	}
	rehearsal, err := l.post(ctx, Rehearsals, Rehearsal{r.Delivery.Actions, int64(within.Seconds())})
	if err == nil && rehearsal.Reason != nil {
		err = fmt.Errorf("it is too early by the rail's clock: %w", rehearsal.Reason)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %w", err, connector.ErrLater)
	}
	r.Rail = rehearsal.Rail
	envelope := l.envelope(&r, false)
	envelope.Record, err = op.Encode(r)
	return envelope, err
}

func (l *link) Lookup(stored jsontext.Value) *connector.Envelope {
	var r record
	if json.Unmarshal(stored, &r) != nil || r.Rail.IsZero() {
		return nil
	}
	return l.envelope(&r, true)
}

// envelope delivers until the rail answers, which is safe because it answers each id once.
func (l *link) envelope(r *record, mayHaveArrived bool) *connector.Envelope {
	return &connector.Envelope{Send: func(ctx context.Context) op.Outcome {
		for pause := firstPause; ; pause *= 2 {
			reply, err := l.post(ctx, Deliveries, &r.Delivery)
			if err == nil {
				return reply.outcomeOf(r, mayHaveArrived)
			}
			_, missed := errors.AsType[miss](err)
			mayHaveArrived = mayHaveArrived || !missed
			switch {
			case pause <= lastPause && wire.Pause(ctx, pause):
			case mayHaveArrived:
				return op.Outcome{State: action.Unknown, Message: err.Error() + "; the gate goes on asking it what became of this"}
			default:
				return connector.NotSent("%v; nothing was paid, so propose it again", err)
			}
		}
	}}
}

func (reply *Reply) outcomeOf(r *record, mayHaveArrived bool) op.Outcome {
	outcome := op.Outcome{State: action.Unknown, Message: "the rail that was given this has not said what became of it; ask the bank, then run `countersign settle`"}
	if mayHaveArrived && reply.Rail != r.Rail {
		return outcome
	}
	outcome.Each = map[action.ID]op.Outcome{}
	for id, answer := range reply.Answers {
		own := answer.outcome()
		if own.State == action.Returned { // only what has been sent can return, so Poll tells of it
			own = op.Outcome{State: action.Submitted}
		}
		outcome.Each[id] = own
	}
	return outcome
}

func (a Answer) outcome() op.Outcome {
	outcome := op.Outcome{State: a.State, Result: a.Result, Warnings: a.Warnings}
	if a.Reason != nil {
		outcome.Message = "at the rail: " + a.Reason.Message
	}
	switch a.State {
	case action.Succeeded, action.Submitted, action.Returned, action.Unknown:
	case action.Approved, action.Running:
		outcome.State = action.Submitted
	case action.Denied, action.Expired, action.Failed:
		outcome.State, outcome.NoEffect = action.Failed, a.NoEffect
		if a.State != action.Failed && a.Reason != nil {
			outcome.Message = fmt.Sprintf("the rail refused it (%s): %s", a.Reason.Code, a.Reason.Message)
		}
	default:
		outcome.State = action.Unknown
	}
	return outcome
}
