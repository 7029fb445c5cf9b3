package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/ledger"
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

// standingOf implements connector.Env.Standing.
func (g *Gate) standingOf(ctx context.Context, bill connector.Bill) (standing connector.Standing, err error) {
	view := g.View()
	claims := func(keys ...action.Hash) (found []*state.Claim) {
		for _, key := range keys {
			claim, failure := g.ledger.Claim(ctx, key)
			if err = cmp.Or(err, failure); claim != nil {
				found = append(found, claim)
			}
		}
		return found
	}
	// The payments that named the file say who is paid, however the invoice spells the seller.
	named, err := g.ledger.Actions(ctx, ledger.Filter{Mark: view.SourceKey(bill.SHA256), Limit: 10})
	payments := g.possiblePayments(bill.Number, bill.Seller, bill.IBANs)
	for _, a := range named {
		if request, err := a.Request(); err == nil {
			payments = append(payments, request.Payment)
		}
	}
	stateOf := func(part int) action.State {
		var all []*state.Claim
		for _, payment := range payments {
			payment.Part = part
			if all = append(all, claims(view.PaymentKeys(payment)...)...); part == 0 {
				all = append(all, claims(view.PaidKey(payment.From, payment.Supplier, payment.Invoice), view.PaidKey(payment.From, payment.To, payment.Invoice))...)
			}
		}
		i := slices.IndexFunc(all, func(claim *state.Claim) bool { return !claim.Free })
		if all != nil && (i < 0 || all[i].State == action.Returned) { // had it been paid twice, the other payment would stand
			for _, payment := range payments {
				gone := []action.State{action.Submitted, action.Unknown, action.Succeeded}
				others, failure := g.ledger.Actions(ctx, ledger.Filter{Mark: view.ReferenceMark(payment.Reference()), States: gone, Limit: 1})
				if err = cmp.Or(err, failure); len(others) > 0 {
					return others[0].State
				}
			}
		}
		if i >= 0 {
			return all[i].State
		}
		if len(all) > 0 && slices.MaxFunc(all, func(a, b *state.Claim) int { return cmp.Compare(a.Action.Index(), b.Action.Index()) }).State == action.Refused {
			return action.Refused
		}
		return ""
	}
	standing.State = stateOf(0)
	for _, payment := range payments {
		if allowed := claims(view.PartsKeys(*payment)...); allowed != nil {
			for i, amount := range allowed[0].Parts {
				standing.Parts = append(standing.Parts, connector.Part{Amount: amount, State: stateOf(i + 1)})
			}
			break
		}
	}
	return standing, g.unavailable(err)
}

func (g *Gate) possiblePayments(invoice, seller string, accounts []string) (payments []*op.Payment) {
	if invoice == "" {
		return nil
	}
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
