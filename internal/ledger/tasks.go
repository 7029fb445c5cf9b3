package ledger

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// A taskCache spares the doors a query on every request. The writer does not rely on it.
type taskCache struct {
	known *lru.Cache[action.ID, *state.Task]
	mu    sync.Mutex
	// drops keeps out a task that was read before a commit and would be added after it.
	drops uint64
}

// Task returns a task, or nil.
func (l *Ledger) Task(ctx context.Context, id action.ID) (*state.Task, error) {
	c := &l.tasks
	if task, ok := c.known.Get(id); ok {
		return task, nil
	}
	c.mu.Lock()
	before := c.drops
	c.mu.Unlock()
	task, err := l.task(ctx, id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if task != nil && c.drops == before {
		c.known.Add(id, task)
	}
	return task, err
}

func (c *taskCache) drop(ids []action.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		c.drops++
		c.known.Remove(id)
	}
}

func (c *taskCache) dropAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drops++
	c.known.Purge()
}
