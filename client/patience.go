package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/wire"
)

const defaultPatience = 10 * time.Second

// TurnedAway reports whether the gate refused for load alone. Nothing was then done or recorded, so any request can be sent again.
func (e *Error) TurnedAway() bool {
	return e.Reason.Code == string(action.Busy) || e.Reason.Code == string(action.TooManyRequests)
}

// exchange sends a request again, when the gate says to, for as long as it is turned away and Patience lasts.
func (c *Client) exchange(ctx context.Context, r request, result any) error {
	for left := c.Patience; ; {
		err := c.try(ctx, r, result)
		refusal, refused := errors.AsType[*Error](err)
		if !refused || !refusal.TurnedAway() || r.upload != nil {
			return err
		}
		// Those that were turned away together should not come back together.
		wait := refusal.RetryAfter + rand.N(time.Second/4)
		if left -= wait; left <= 0 || !wire.Pause(ctx, wait) {
			return err
		}
	}
}
