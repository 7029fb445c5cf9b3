package console

import (
	"context"
	"time"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A replayCard has neither a report nor a problem while the gate is still at work.
type replayCard struct {
	Report  *op.Replay
	Problem string
}

// replayOf never keeps a page waiting for long. One that comes too early asks again, whether or not the log has grown.
func (c console) replayOf(x *exchange, a *state.Action) *replayCard {
	if !gate.Replayable(a) {
		return nil
	}
	const patience = 150 * time.Millisecond
	ctx, cancel := context.WithTimeout(x.Context(), patience)
	defer cancel()
	report, err := c.gate.ReplayOf(ctx, x.who, a)
	if err != nil {
		return &replayCard{Problem: err.Error()}
	}
	if report == nil {
		x.version += "-replaying"
	}
	return &replayCard{Report: report}
}
