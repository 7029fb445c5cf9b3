package ledger

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/entry"
)

// MovedSince returns the indexes of the actions that were dispatched or moved by the entries from an index on, however far those go.
func (r Reader) MovedSince(ctx context.Context, index int64) (moved []int64, err error) {
	var raw []byte
	err = r.each(ctx, `SELECT facts FROM entries WHERE idx >= $1 ORDER BY idx`, []any{index}, []any{&raw}, func() error {
		var facts struct {
			Dispatched entry.Dispatched `json:"dispatched"`
			Moved      *entry.Moved     `json:"moved"`
		}
		err := json.Unmarshal(raw, &facts)
		for _, id := range facts.Dispatched.Actions {
			moved = append(moved, id.Index())
		}
		if facts.Moved != nil {
			moved = append(moved, facts.Moved.Action.Index())
		}
		return err
	})
	return moved, err
}
