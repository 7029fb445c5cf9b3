package ledger

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
)

// HeldByStarter counts the held actions of each starter's tasks.
func (r Reader) HeldByStarter(ctx context.Context) (map[string]int64, error) {
	var starter string
	var n int64
	held := map[string]int64{}
	tables, where, args := Filter{States: []action.State{action.Held}}.where()
	query := `SELECT t.starter, sum(h.n) FROM (SELECT a.task, count(*) AS n FROM ` + tables + ` WHERE ` + where + ` GROUP BY a.task) h
		CROSS JOIN tasks t WHERE t.idx = h.task GROUP BY t.starter`
	return held, r.each(ctx, query, args, []any{&starter, &n}, func() error {
		held[starter] = n
		return nil
	})
}
