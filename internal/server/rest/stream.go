package rest

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/admission"
)

func (a api) streamRoutes() map[string]http.Handler {
	return map[string]http.Handler{"GET /v1/events": a.query(a.events)}
}

func (a api) events(x *exchange) (err error) {
	var q gate.EventQuery
	query := x.URL.Query()
	if q.Limit, err = x.limit(); err != nil {
		return err
	}
	if q.From, err = strconv.ParseInt(cmp.Or(query.Get("from"), "0"), 10, 64); err != nil {
		return action.Because(action.InvalidArgument, "from: write the index of an entry")
	}
	if q.Wait, err = time.ParseDuration(cmp.Or(query.Get("wait"), "0")); err != nil {
		return action.Because(action.InvalidArgument, "wait: write a length of time, like 30s")
	}
	if text := query.Get("cursor"); text != "" {
		after, err := event.ParseCursor(text)
		if err != nil {
			return action.Because(action.InvalidArgument, "cursor: %v", err)
		}
		q.After = &after
	}
	page, err := admission.Poll(x.Context(), q.Wait, func(ctx context.Context, wait time.Duration) (gate.EventPage, error) {
		q.Wait = wait
		return a.gate.Events(ctx, x.who, q)
	})
	if err != nil {
		return err
	}
	reply := client.EventPage{Cursor: page.Next.String(), More: page.More, Lost: page.Lost}
	for _, e := range page.Events {
		reply.Events = append(reply.Events, client.LogEvent(e))
	}
	return x.reply(http.StatusOK, reply)
}
