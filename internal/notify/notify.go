// Package notify delivers notices from a durable outbox to Slack, Teams, e-mail
// and signed webhooks, at least once. No message is a way to approve anything.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

// An Outbox keeps each channel's notices until they are delivered. Channels call it concurrently.
type Outbox interface {
	// Pending returns the oldest undelivered notices, in order of index.
	Pending(ctx context.Context, channel string, limit int) ([]notice.Notice, error)
	// Delivered drops the channel's notices up to and including an index.
	Delivered(ctx context.Context, channel string, upToIndex int64) error
}

// Options configures Run.
type Options struct {
	// Gate is the gate's name, and Console the URL where people open it.
	Gate, Console string
	// Channels returns the configuration in force, and is asked at every Poll.
	Channels func() map[string]notice.Channel
	Outbox   Outbox
	// Reveal is asked before each message, so a rotated secret needs no restart. Its errors are logged.
	Reveal func(op.Secret) (string, error)
	Log    *slog.Logger
	Now    func() time.Time
	// Poll is how often an idle channel looks in the outbox, and Spacing how long
	// it gathers notices after a message. Zero means 0.5 s and 10 s.
	Poll, Spacing time.Duration
}

// Check reports every channel whose secrets are missing or unusable. It sends nothing.
func Check(channels map[string]notice.Channel, reveal func(op.Secret) (string, error)) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		if _, err := open(channels[name], reveal); err != nil {
			problems = append(problems, fmt.Errorf("notify.%s: %w", name, err))
		}
	}
	return errors.Join(problems...)
}

// Run serves each channel on its own, and returns when ctx has ended and all have stopped.
func Run(ctx context.Context, o Options) {
	o.Log = cmp.Or(o.Log, slog.Default())
	o.Poll = cmp.Or(o.Poll, 500*time.Millisecond)
	o.Spacing = cmp.Or(o.Spacing, 10*time.Second)
	if o.Now == nil {
		o.Now = time.Now
	}
	couriers := map[string]*courier{}
	for running := true; running; running = wire.Pause(ctx, o.Poll) {
		channels := o.Channels()
		for name, c := range couriers {
			// A corrected channel starts afresh, and need not wait out the old one's back-off.
			if !reflect.DeepEqual(channels[name], c.channel) {
				c.stop()
				delete(couriers, name)
			}
		}
		for name, channel := range channels {
			if couriers[name] == nil {
				couriers[name] = startCourier(ctx, o, name, channel)
			}
		}
	}
	for _, c := range couriers {
		c.stop()
	}
}
