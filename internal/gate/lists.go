package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// ListEntries returns to a person the entries of a list that follow the given key, and whose name contains the given one.
func (g *Gate) ListEntries(ctx context.Context, who state.Principal, list, name, after string, limit int) ([]*op.ListEntry, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	lists := g.View().Config.Document.Lists
	if _, known := lists[list]; !known {
		return nil, action.Because(action.NotFound, "no list is named %.64q; %s", list, strict.Choices(slices.Collect(maps.Keys(lists))))
	}
	entries, err := g.ledger.ListEntries(ctx, list, name, after, limit)
	return entries, g.unavailable(err)
}

// ListEntry returns to a person the entry of a list that has this key, or nil.
func (g *Gate) ListEntry(ctx context.Context, who state.Principal, list, key string) (*op.ListEntry, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	e, err := g.ledger.ListEntry(ctx, list, key)
	return e, g.unavailable(err)
}
