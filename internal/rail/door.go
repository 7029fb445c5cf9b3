package rail

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wire"
)

// A gateDoor is where a rail hears its gate. The gate's key keeps strangers out, and proves nothing else.
type gateDoor struct{ *gate.Gate }

func (d gateDoor) routes() map[string]http.Handler {
	return map[string]http.Handler{
		"POST " + link.Standing:   vouched(d, d.standing),
		"POST " + link.Rehearsals: vouched(d, d.rehearse),
		"POST " + link.Deliveries: vouched(d, d.deliver),
		"POST " + link.Inquiries:  vouched(d, d.inquire),
		"POST " + link.Foresights: vouched(d, d.foresee),
		"POST " + link.Surveys:    vouched(d, d.survey),
	}
}

func vouched[Request any](d gateDoor, answer func(context.Context, *Request) (link.Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var reply link.Reply
		err := d.read(r, &request)
		if err == nil {
			reply, err = answer(r.Context(), &request)
		}
		if err != nil {
			door.Refuse(w, err)
			return
		}
		reply.Rail = d.View().Identity
		door.Reply(w, http.StatusOK, reply)
	}
}

func (d gateDoor) read(r *http.Request, into any) error {
	view := d.View()
	follows, digest := view.Founded.Follows, r.Header.Get(link.DigestHeader)
	pinned := follows.TokenKey
	if view.Keys != nil { // people have signed a rotation
		pinned = view.Keys.Token
	}
	vouch, _ := base64.StdEncoding.DecodeString(r.Header.Get(link.VouchHeader)) // what is not base64 does not verify
	if !datadir.Vouches(pinned, gate.Vouched(link.Message(follows.URL+r.URL.Path, digest)), vouch) {
		return action.Because(action.Unauthenticated, "this rail follows another gate or other keys, or was made with another URL than the one under rail:")
	}
	body, err := wire.Read(r.Context(), r.Body, link.MaxBytes)
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return action.Because(action.TooLarge, "the request is larger than the limit of %d MiB", link.MaxBytes>>20)
	case err != nil || action.Sum(body).String() != digest:
		return action.Because(action.MalformedRequest, "the request's body is not the one that the gate vouched for")
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true)); err != nil {
		return action.Because(action.MalformedRequest, "gate and rail must be of one version: %.300s", err)
	}
	return nil
}

func (d gateDoor) standing(ctx context.Context, _ *struct{}) (reply link.Reply, err error) {
	reply.Sequence, reply.Change, err = d.Changes(ctx)
	return reply, err
}

var errTooMany = action.Because(action.TooLarge, "a request names at most %d actions", signature.MaxLines)

func (d gateDoor) rehearse(_ context.Context, r *link.Rehearsal) (reply link.Reply, err error) {
	if len(r.Payments) > signature.MaxLines {
		return reply, errTooMany
	}
	reply.Reason, err = d.Rehearse(r.Payments, time.Duration(r.Within)*time.Second)
	return reply, err
}

func (d gateDoor) deliver(ctx context.Context, delivery *state.Delivery) (link.Reply, error) {
	actions, err := d.Adopt(ctx, delivery)
	return link.Reply{Answers: link.AnswersOf(actions)}, err
}

func (d gateDoor) inquire(ctx context.Context, i *link.Inquiry) (reply link.Reply, _ error) {
	if max(len(i.Actions), len(i.Void)) > signature.MaxLines {
		return reply, errTooMany
	}
	if len(i.Void) > 0 {
		if err := d.Void(i.Void); err != nil {
			return reply, err
		}
	}
	actions, err := d.Adopted(ctx, i.Actions)
	return link.Reply{Answers: link.AnswersOf(actions)}, err
}

func (d gateDoor) foresee(ctx context.Context, q *connector.Question) (link.Reply, error) {
	foresight, err := d.Foresee(ctx, q)
	return link.Reply{Foresight: foresight, Reason: reasonOf(err)}, nil
}

func (d gateDoor) survey(ctx context.Context, q *connector.Question) (link.Reply, error) {
	survey, err := d.Survey(ctx, q)
	return link.Reply{Survey: survey, Reason: reasonOf(err)}, nil
}

func reasonOf(err error) *action.Reason {
	if err == nil {
		return nil
	}
	return action.ReasonFor(err, action.Unavailable)
}
