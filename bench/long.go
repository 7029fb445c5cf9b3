package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	longScenario = "long"
	// fillers is enough connections to keep the writer's batches full.
	fillers = 512
)

// A longLog is how a gate with many entries starts, beside one with few.
type longLog struct {
	entries           int64
	start, emptyStart time.Duration
}

// measureLongLog compares two gates that differ only in what they have recorded.
func (result *report) measureLongLog(ctx context.Context, r *rig) error {
	long, err := r.filled(ctx, variant{OneWindow: true})
	if err != nil {
		return err
	}
	entries, err := long.lengthen(ctx, r.size.entries)
	if err != nil {
		return err
	}
	empty, err := r.filled(ctx, variant{OneWindow: true})
	if err != nil {
		return err
	}
	var starts [][2]time.Duration
	for range r.rounds {
		if err := errors.Join(long.serve(ctx), empty.serve(ctx)); err != nil {
			return err
		}
		starts = append(starts, [2]time.Duration{long.startedIn, empty.startedIn})
	}
	result.long = &longLog{entries, median(starts, func(s [2]time.Duration) time.Duration { return s[0] }), median(starts, func(s [2]time.Duration) time.Duration { return s[1] })}

	at := func(gate *rig) opener {
		return func(ctx context.Context, _ *rig) (*subject, error) { return gate.subject(), gate.renewTokens(ctx) }
	}
	measured, err := measureLoads(ctx, r, []load{
		{name: "empty-decision", title: "decision, empty log", open: at(empty), exchange: decision, status: 200, entries: 1},
		{name: "long-decision", title: "decision, long log", open: at(long), exchange: decision, status: 200, entries: 1},
		{name: "empty-rest", title: "full call, REST, empty log", open: at(empty), exchange: restCall, status: 200, entries: 2},
		{name: "long-rest", title: "full call, REST, long log", open: at(long), exchange: restCall, status: 200, entries: 2},
	})
	result.loads = append(result.loads, measured...)
	return errors.Join(err, long.close(), empty.close())
}

// lengthen makes real decisions until the log has at least so many entries. Each is an action, and is counted by its limits.
func (r *rig) lengthen(ctx context.Context, want int64) (size int64, err error) {
	filling := series{load: load{exchange: decision, status: 200, entries: 1}, subject: r.subject(), connections: int(min(fillers, want))}
	for duration := time.Duration(0); ; {
		s, err := filling.measure(ctx, duration)
		if err == nil {
			size, err = r.logSize(ctx)
		}
		if err != nil || size >= want {
			return size, err
		}
		english.Fprintf(r.progress, "%d entries, %.0f a second\n", size, s.perSecond)
		if err := r.renewTokens(ctx); err != nil {
			return size, fmt.Errorf("renewing tokens: %w", err)
		}
		duration = time.Duration(min(30, float64(want-size)/s.perSecond) * float64(time.Second))
	}
}
