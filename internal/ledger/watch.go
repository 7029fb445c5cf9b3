package ledger

import (
	"maps"
	"slices"
	"sync"

	"github.com/countersign-gate/countersign/internal/action"
)

type watchers struct {
	mu sync.Mutex
	of map[action.ID]map[chan struct{}]bool
	// next is closed by the next commit. It is nil while nobody waits.
	next chan struct{}
}

// NextCommit returns a channel that closes after the next commit. Take it before looking at the View.
func (l *Ledger) NextCommit() <-chan struct{} {
	w := &l.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next == nil {
		w.next = make(chan struct{})
	}
	return w.next
}

// Watch returns a channel that receives after a commit changes the action. Call stop when done.
func (l *Ledger) Watch(id action.ID) (changed <-chan struct{}, stop func()) {
	w, signal := &l.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.of == nil {
		w.of = map[action.ID]map[chan struct{}]bool{}
	}
	if w.of[id] == nil {
		w.of[id] = map[chan struct{}]bool{}
	}
	w.of[id][signal] = true
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.of[id], signal); len(w.of[id]) == 0 {
			delete(w.of, id)
		}
	}
}

func (w *watchers) wakeAll() {
	w.mu.Lock()
	all := slices.Collect(maps.Keys(w.of))
	w.mu.Unlock()
	w.wake(all)
}

func (w *watchers) wake(changed []action.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next != nil {
		close(w.next)
		w.next = nil
	}
	for _, id := range changed {
		for signal := range w.of[id] {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}
}
