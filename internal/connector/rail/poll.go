package rail

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Poll implements connector.Poller. It never delivers: people may have frozen the gate or given a payment up since.
// The rail refuses for good an unknown one that it has not had, and only then is that called failed.
func (l *link) Poll(ctx context.Context, all []*connector.Sent) (map[action.ID]op.Outcome, error) {
	news, rails := map[action.ID]op.Outcome{}, railsOf(all)
	// What left before the connector had a rail is none of the rail's business.
	all = slices.DeleteFunc(slices.Clone(all), func(sent *connector.Sent) bool { return rails[sent.ID].IsZero() })
	for some := range slices.Chunk(all, signature.MaxLines) {
		var inquiry Inquiry
		for _, sent := range some {
			if inquiry.Actions = append(inquiry.Actions, sent.ID); sent.State == action.Unknown {
				inquiry.Void = append(inquiry.Void, sent.ID)
			}
		}
		reply, err := l.post(ctx, Inquiries, inquiry)
		if err != nil {
			return news, err
		}
		for _, sent := range some {
			answer, known := reply.Answers[sent.ID]
			if sent.State == action.Failed && answer.NoEffect { // people have settled it at both
				continue
			}
			// At the gate, submitted for a second time means that the bank has acknowledged it.
			if outcome := answer.outcome(); known && reply.Rail == rails[sent.ID] && (outcome.State != sent.State || answer.Acknowledged) {
				news[sent.ID] = outcome
			}
		}
	}
	return news, nil
}

// railsOf returns the rail that each action was sent to, and reads each run's record once.
func railsOf(all []*connector.Sent) map[action.ID]action.Hash {
	rails := map[action.ID]action.Hash{}
	for _, sent := range all {
		var r record
		if _, read := rails[sent.ID]; !read && json.Unmarshal(sent.Record, &r) == nil {
			for _, dossier := range r.Delivery.Actions {
				rails[dossier.ID] = r.Rail
			}
			rails[sent.ID] = r.Rail
		}
	}
	return rails
}
