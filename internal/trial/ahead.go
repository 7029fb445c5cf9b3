package trial

import (
	"iter"
	"sync"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A step is a recorded entry, with all the work done on it that needs no state.
type step struct {
	*entry.Entry
	altered bool
	// calls has an agent's call as each world has checked it, unless it cannot be read.
	calls *[2]state.Call
	// recorded is the request that the gate made of it, and holds says how much of that work each world takes over.
	recorded *op.Request
	holds    [2]holding
}

type page struct {
	steps []step
	err   error
}

// pages gives the period's entries in order. They are read, checked and decided side by side, each a page ahead of the next.
func (r *replaying) pages() iter.Seq[page] { return ahead(r.checked(ahead(r.read))) }

func (r *replaying) read(yield func(page) bool) {
	const pageSize = 1000
	for next := r.start; next < r.Head.Size; {
		end := min(next+pageSize, r.Head.Size)
		entries, altered, err := r.Page(r.ctx, next, end)
		steps := make([]step, len(entries))
		next = end
		for i, e := range entries {
			steps[i], next = step{Entry: e, altered: altered[e.Index]}, e.Index+1
		}
		if !yield(page{steps, err}) || err != nil {
			return
		}
	}
}

func (r *replaying) checked(pages iter.Seq[page]) iter.Seq[page] {
	return func(yield func(page) bool) {
		checker := checker{kinds: r.Kinds, configs: [2]*config.Config{r.Head.Config, r.Next}, eras: r.eras}
		pages(func(p page) bool {
			for i := range p.steps {
				if s := &p.steps[i]; !s.altered && s.Facts.Proposed != nil && s.Facts.Proposed.By.IsAgent() {
					checker.check(s)
				}
			}
			return yield(p)
		})
	}
}

// ahead makes the next item in a goroutine of its own while the last is used. A panic there becomes the user's.
func ahead[T any](items iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		made, done := make(chan T, 1), make(chan struct{})
		var maker sync.WaitGroup
		var bug any
		defer maker.Wait()
		defer close(done)
		maker.Go(func() {
			defer close(made)
			defer func() { bug = recover() }()
			items(func(item T) bool {
				select {
				case made <- item:
					return true
				case <-done:
					return false
				}
			})
		})
		for item := range made {
			if !yield(item) {
				return
			}
		}
		if bug != nil {
			panic(bug)
		}
	}
}
