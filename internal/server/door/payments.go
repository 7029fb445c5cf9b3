package door

import (
	"context"
	"iter"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/state"
)

// Payments returns to a person the settled payments, oldest proposal first.
func Payments(ctx context.Context, g *gate.Gate, who state.Principal, pick payables.Selection) (iter.Seq2[payables.Payment, error], error) {
	if err := pick.Check(); err != nil {
		return nil, err
	}
	var found iter.Seq2[*state.Action, error]
	var err error
	if filter := (ledger.Filter{Payments: true, States: pick.States(), OldestFirst: true}); pick.From+pick.To == "" {
		found, err = Actions(ctx, g, who, filter)
	} else {
		found, err = g.MovedOn(ctx, who, filter, pick.Covers)
	}
	rows := Each(found, func(a *state.Action) (payables.Payment, error) { return payables.PaymentOf(&g.View().Head, a) })
	return func(yield func(payables.Payment, error) bool) {
		rows(func(row payables.Payment, err error) bool {
			return err == nil && !pick.Covers(row.Settled) || yield(row, err)
		})
	}, err
}
