package door

import (
	"context"
	"iter"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/state"
)

// Payments returns to a person the settled payments, oldest proposal first, a page at a time.
// It reads the first page at once, so that a refusal comes before any of the answer is written.
func Payments(ctx context.Context, g *gate.Gate, who state.Principal, pick payables.Selection) (iter.Seq2[payables.Payment, error], error) {
	if err := pick.Check(); err != nil {
		return nil, err
	}
	filter := ledger.Filter{Payments: true, States: pick.States(), OldestFirst: true, Limit: 200}
	page, err := g.Actions(ctx, who, filter)
	return func(yield func(payables.Payment, error) bool) {
		for len(page) > 0 {
			for _, a := range page {
				if row, err := payables.PaymentOf(&g.View().Head, a); (err != nil || pick.Covers(row)) && !yield(row, err) {
					return
				}
			}
			filter.After = page[len(page)-1].ID
			if page, err = g.Actions(ctx, who, filter); err != nil {
				yield(payables.Payment{}, err)
				return
			}
		}
	}, err
}
