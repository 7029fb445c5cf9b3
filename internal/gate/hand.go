package gate

import (
	"slices"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// inHand counts who in this process is working on each action. One that is
// approved or running and in nobody's hand is another replica's, or was left by a crash or a failed write.
type inHand struct {
	mu sync.Mutex
	// An id's random part is known before its entry is, so a call can be in hand from the start.
	holders map[action.Entropy]int
}

// take returns those of the actions that were in nobody's hand, and are now in the caller's.
func (h *inHand) take(ids []action.ID) []action.ID {
	h.mu.Lock()
	defer h.mu.Unlock()
	free := slices.DeleteFunc(slices.Clone(ids), func(id action.ID) bool { return h.holders[id.Entropy()] > 0 })
	h.add(free, 1)
	return free
}

// share adds a holder to actions that are in the caller's hand.
func (h *inHand) share(ids []action.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(ids, 1)
}

func (h *inHand) release(ids []action.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(ids, -1)
}

// wait returns once nobody has anything in hand.
func (h *inHand) wait() {
	for ; ; time.Sleep(5 * time.Millisecond) {
		h.mu.Lock()
		idle := len(h.holders) == 0
		h.mu.Unlock()
		if idle {
			return
		}
	}
}

func (h *inHand) add(ids []action.ID, n int) {
	if h.holders == nil {
		h.holders = map[action.Entropy]int{}
	}
	for _, id := range ids {
		if h.holders[id.Entropy()] += n; h.holders[id.Entropy()] == 0 {
			delete(h.holders, id.Entropy())
		}
	}
}
