package ledger

import (
	"context"
	"math"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Notify implements state.Log.
func (s *session) Notify(channel string, n notice.Notice) {
	body, err := op.Encode(n)
	s.Fail(err)
	s.besides = append(s.besides, write{`INSERT INTO outbox (channel, idx, body) VALUES ($1, $2, $3)`, []any{channel, n.Index, []byte(body)}})
}

// Pending returns a channel's undelivered notices, oldest first.
func (l *Ledger) Pending(ctx context.Context, channel string, limit int) (notices []notice.Notice, err error) {
	var body []byte
	err = l.each(ctx, `SELECT body FROM outbox WHERE channel = $1 ORDER BY idx LIMIT $2`, []any{channel, limit}, []any{&body}, func() error {
		notices = append(notices, notice.Notice{})
		return json.Unmarshal(body, &notices[len(notices)-1])
	})
	return notices, err
}

// Delivered forgets a channel's notices up to and including a log index.
func (l *Ledger) Delivered(_ context.Context, channel string, upTo int64) error {
	return l.Do(func(*state.State) { l.session.dropNotices(channel, upTo) })
}

func (s *session) dropNotices(channel string, upTo int64) {
	s.besides = append(s.besides, write{`DELETE FROM outbox WHERE channel = $1 AND idx <= $2`, []any{channel, upTo}})
}

// shipping is the row of the outbox that says how far events have been shipped. No channel can have this name.
const shipping = "audit sentinel"

// Shipped returns how many events a destination has taken.
func (l *Ledger) Shipped(ctx context.Context, destination string) (count int64, err error) {
	_, err = l.one(ctx, `SELECT idx FROM outbox WHERE channel = $1 AND body = $2 AND idx BETWEEN 0 AND $3`, []any{shipping, []byte(destination), l.View().Size}, &count)
	return count, err
}

// SaveShipped keeps that count, and forgets any other destination's.
func (l *Ledger) SaveShipped(destination string, count int64) error {
	return l.Do(func(*state.State) {
		s := l.session
		s.dropNotices(shipping, math.MaxInt64)
		s.besides = append(s.besides, write{`INSERT INTO outbox (channel, idx, body) VALUES ($1, $2, $3)`, []any{shipping, count, []byte(destination)}})
	})
}
