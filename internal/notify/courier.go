package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	// People get a summary, so only memory limits how much one message stands for. A webhook gets every notice.
	summaryBatch = 25_000
	webhookBatch = 1_000
	// backlogSpacing is Slack's rate limit.
	backlogSpacing = time.Second

	longestBackOff    = 5 * time.Minute
	longestRetryAfter = time.Hour
	sendTimeout       = 30 * time.Second
	markTimeout       = 5 * time.Second
)

// A courier serves one channel for as long as its settings stay the same.
type courier struct {
	Options
	name    string
	channel notice.Channel
	stop    func()

	limit   int
	parcel  *parcel
	backOff time.Duration
	logged  string // the trouble last logged, if it has not passed
}

// A parcel is kept from one try to the next, so that a retry is the same message.
type parcel struct {
	unsent  []notice.Notice
	upTo    int64
	backlog bool // more notices are likely to be waiting
	sent    bool
	warning error
}

func startCourier(ctx context.Context, o Options, name string, channel notice.Channel) *courier {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	c := &courier{Options: o, name: name, channel: channel, limit: summaryBatch, stop: func() { cancel(); <-stopped }}
	if channel.Type == notice.Webhook {
		c.limit = webhookBatch
	}
	go func() {
		defer close(stopped)
		for running := true; running; {
			wait, err := c.deliver(ctx)
			if err != nil && ctx.Err() == nil {
				wait = c.failed(err)
			}
			running = wire.Pause(ctx, wait)
		}
	}()
	return c
}

// deliver takes one parcel as far as it will go, and returns how long to wait before the next.
func (c *courier) deliver(ctx context.Context) (time.Duration, error) {
	if c.parcel == nil {
		pending, err := c.Outbox.Pending(ctx, c.name, c.limit)
		if err != nil {
			return 0, fmt.Errorf("the outbox cannot be read: %w", err)
		}
		if len(pending) == 0 {
			c.backOff = 0
			return c.Poll, nil
		}
		c.parcel = &parcel{
			unsent:  slices.DeleteFunc(slices.Clone(pending), func(n notice.Notice) bool { return !c.channel.Wants(n.Event) }),
			upTo:    pending[len(pending)-1].Index,
			backlog: len(pending) >= c.limit,
		}
	}
	p := c.parcel
	if len(p.unsent) > 0 {
		err := c.send(ctx, p.unsent)
		if _, partly := errors.AsType[partlyAccepted](err); err != nil && !partly {
			return 0, err
		}
		p.unsent, p.sent, p.warning = nil, true, err
	}
	// Shutting down just now would otherwise repeat the message at the next start.
	marking, cancel := context.WithTimeout(context.WithoutCancel(ctx), markTimeout)
	defer cancel()
	if err := c.Outbox.Delivered(marking, c.name, p.upTo); err != nil {
		return 0, fmt.Errorf("the outbox cannot record a delivery: %w", err)
	}
	c.parcel, c.backOff = nil, 0
	if p.sent {
		c.logChange(p.warning)
	}
	return c.pauseAfter(p), nil
}

func (c *courier) send(ctx context.Context, notices []notice.Notice) error {
	to, err := open(c.channel, c.Reveal)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return to.send(ctx, batch{gate: c.Gate, console: c.Console, now: c.Now(), notices: notices})
}

func (c *courier) pauseAfter(p *parcel) time.Duration {
	switch {
	case p.backlog && (!p.sent || c.channel.Type == notice.Webhook):
		return 0
	case p.backlog:
		return min(c.Spacing, backlogSpacing)
	case p.sent:
		return c.Spacing
	}
	return c.Poll
}

// failed returns how long to wait before trying again.
func (c *courier) failed(err error) time.Duration {
	c.logChange(err)
	c.backOff = min(2*max(c.backOff, c.Poll), longestBackOff)
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return c.backOff
	}
	if size := len(c.parcel.unsent); refused.tooLarge() && c.channel.Type == notice.Webhook && size > 1 {
		c.limit, c.parcel, c.backOff = size/2, nil, 0
	}
	return max(c.backOff, min(refused.retryAfter, longestRetryAfter))
}

func (c *courier) logChange(trouble error) {
	switch {
	case trouble == nil && c.logged != "":
		c.logged = ""
		c.Log.Info("notifications are delivered again", "channel", c.name)
	case trouble != nil && trouble.Error() != c.logged:
		c.logged = trouble.Error()
		c.Log.Warn("notifications are not getting through", "channel", c.name, "cause", c.logged)
	}
}
