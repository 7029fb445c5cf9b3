package door

import (
	"context"
	"iter"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// atOnce is how many actions a listing holds in memory. Each can be megabytes.
const atOnce = 32

// Actions returns to a person the actions that match, up to the filter's limit if it has one.
// It reads the first few at once, so that a refusal comes before any of the answer is written.
func Actions(ctx context.Context, g *gate.Gate, who state.Principal, f ledger.Filter) (iter.Seq2[*state.Action, error], error) {
	limit, given := f.Limit, 0
	read := func() ([]*state.Action, error) {
		if f.Limit = atOnce; limit > 0 {
			f.Limit = min(atOnce, limit-given)
		}
		return g.Actions(ctx, who, f)
	}
	some, err := read()
	return func(yield func(*state.Action, error) bool) {
		for {
			for _, a := range some {
				if !yield(a, nil) {
					return
				}
			}
			if given += len(some); len(some) < f.Limit || given == limit {
				return
			}
			if last := some[len(some)-1].ID; f.OldestFirst {
				f.After = last
			} else {
				f.Before = last
			}
			if some, err = read(); err != nil {
				yield(nil, err)
				return
			}
		}
	}, err
}

// Each gives what present makes of each item, until there is an error.
func Each[From, To any](items iter.Seq2[From, error], present func(From) (To, error)) iter.Seq2[To, error] {
	return func(yield func(To, error) bool) {
		for item, err := range items {
			var made To
			if err == nil {
				made, err = present(item)
			}
			if !yield(made, err) || err != nil {
				return
			}
		}
	}
}
