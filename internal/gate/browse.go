package gate

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// TasksBefore returns to a person the newest tasks that began before the given one. The zero ID starts from the newest of all.
func (g *Gate) TasksBefore(ctx context.Context, who state.Principal, before action.ID, limit int) ([]*state.Task, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	index := before.Index()
	if before.IsZero() {
		index = g.View().Size
	}
	tasks, err := g.ledger.TasksBefore(ctx, index, limit)
	return tasks, g.unavailable(err)
}

// ListEntry returns to a person the entry of a list that has this key, or nil.
func (g *Gate) ListEntry(ctx context.Context, who state.Principal, list, key string) (*op.ListEntry, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	e, err := g.ledger.ListEntry(ctx, list, key)
	return e, g.unavailable(err)
}
