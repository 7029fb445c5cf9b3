package connector

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
)

// A Watcher is a connector whose upstream defines its tools, and could change them after they were pinned.
type Watcher interface {
	// Compare asks the upstream for its definitions again. It is told the tools in force.
	Compare(context.Context, ...*config.Tool) error
	// Quarantine says why a tool must not be called, by the latest answer, or returns nil. It never waits.
	Quarantine(*config.Tool) *action.Reason
}

// Progress is how far an upstream says it has got. Total is zero if it does not say.
type Progress struct{ Done, Total float64 }

type progressKey struct{}

// WithProgress returns a context for Send in which progress goes to a channel, as far as that has room.
func WithProgress(ctx context.Context, to chan<- Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, to)
}

// ProgressIn returns that channel, or nil.
func ProgressIn(ctx context.Context) chan<- Progress {
	to, _ := ctx.Value(progressKey{}).(chan<- Progress)
	return to
}
