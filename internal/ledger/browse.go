package ledger

import (
	"context"

	"github.com/countersign-gate/countersign/internal/state"
)

// TasksBefore returns the newest tasks that began before an index of the log.
func (r Reader) TasksBefore(ctx context.Context, index int64, limit int) ([]*state.Task, error) {
	return r.tasksWhere(ctx, `t.idx < $1 ORDER BY t.idx DESC LIMIT $2`, index, limit)
}
