package gate

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// findOnList carries out gate.list_find. A search can scan a whole list, so it runs outside the writer.
func (g *Gate) findOnList(ctx context.Context, order *state.Order) op.Outcome {
	const most = 50
	var search builtin.Search
	var entries []*op.ListEntry
	err := json.Unmarshal(order.Request.Details, &search)
	if err == nil && search.Key == "" {
		entries, err = g.ledger.ListEntries(ctx, search.List, search.Name, "", most+1)
	} else if err == nil {
		var e *op.ListEntry
		if e, err = g.ledger.ListEntry(ctx, search.List, search.Key); e != nil {
			entries = append(entries, e)
		}
	}
	if err != nil {
		return connector.NotSent("%v", g.unavailable(err))
	}
	type match struct {
		Fields     map[string]string `json:"fields"`
		Usable     bool              `json:"usable"`
		UsableFrom time.Time         `json:"usable_from"`
	}
	var result struct {
		Entries []match `json:"entries"`
	}
	for _, e := range entries[:min(len(entries), most)] {
		from := g.View().UsableFrom(search.List, e)
		result.Entries = append(result.Entries, match{e.Fields, !g.Now().Before(from), from})
	}
	outcome := connector.Succeeded(result)
	if len(entries) > most {
		outcome.Warnings = []string{"more entries match than are shown; search for more of the name"}
	}
	return outcome
}

// paymentState implements connector.Env.PaymentState, over every funding account.
func (g *Gate) paymentState(ctx context.Context, invoice, seller string, accounts []string) (action.State, error) {
	view := g.View()
	var latest *state.Claim
	for _, payment := range g.possiblePayments(invoice, seller, accounts) {
		for _, key := range view.PaymentKeys(payment) {
			claim, err := g.ledger.Claim(ctx, key)
			if err != nil {
				return "", g.unavailable(err)
			}
			if claim != nil && !claim.Free {
				return claim.State, nil
			}
			if claim != nil && (latest == nil || claim.Action.Index() > latest.Action.Index()) {
				latest = claim
			}
		}
	}
	if latest == nil {
		return "", nil
	}
	return latest.State, nil
}

func (g *Gate) possiblePayments(invoice, seller string, accounts []string) (payments []*op.Payment) {
	if len(accounts) == 0 {
		accounts = []string{""}
	}
	for _, settings := range g.View().Config.Connectors {
		if funded, ok := settings.(op.Funded); ok {
			for _, account := range accounts {
				payments = append(payments, &op.Payment{From: funded.Account(), To: account, Supplier: seller, Invoice: invoice})
			}
		}
	}
	return payments
}
