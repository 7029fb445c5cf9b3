package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Usage is how much of a limit is taken. Quantities are minor units of the
// limit's currency, or calls. For a limit on each payment only Left is set, to the cap.
type Usage struct {
	config.Limit
	// Supplier says whose share this is, for a limit by supplier.
	Supplier string
	// Spent has left the gate, settled or not. Held waits for signatures.
	Spent, Held, Left int64
}

// Room returns the use of each limit that binds an action. While it is unfinished, it is counted in them.
func (g *Gate) Room(ctx context.Context, b Briefing) (room []Usage, err error) {
	tool := g.View().Config.Tools[b.Proposed.Tool]
	if tool == nil || b.Request == nil {
		return nil, nil
	}
	currency := b.Proposed.Amount.Currency()
	for _, limit := range tool.Limits {
		if limit.Count > 0 || limit.Each.Currency() == currency || limit.Total.Currency() == currency {
			usage, err := g.usage(ctx, limit, b.Task, b.Request)
			if err != nil {
				return nil, err
			}
			room = append(room, usage)
		}
	}
	return room, nil
}

func (g *Gate) usage(ctx context.Context, limit config.Limit, task *state.Task, request *op.Request) (Usage, error) {
	u := Usage{Limit: limit, Left: limit.Cap()}
	if limit.Per == 0 {
		return u, nil
	}
	if limit.By == config.BySupplier && request.Payment != nil {
		u.Supplier = request.Payment.Supplier
	}
	now := g.Now()
	readings, err := g.ledger.Readings(ctx, g.View().MeterKey(limit, task, request), now.Add(-time.Duration(limit.Per)), now)
	if err != nil {
		return u, g.unavailable(err)
	}
	u.Held, u.Spent = readings[1].Waiting, readings[1].Sent()-readings[0].Spent
	u.Left = max(0, u.Left-u.Held-u.Spent)
	return u, nil
}

// A Gauge is one limit, as a page of limits shows it.
type Gauge struct {
	config.Limit
	// Uses has one usage for an overall limit, and the ten fullest among recent
	// suppliers for a limit by supplier. It is empty for a limit by task or by argument.
	Uses []Usage
	// Days is what left the gate on each of the last 30 days in UTC, today last. Only an overall window has it.
	Days []Day
}

// A Day is a quantity, as in Usage.
type Day struct {
	Date time.Time
	Sent int64
}

// Gauges returns to a person the limits of a page of scopes, in their order. last is the scope after which the next page begins, if there is one.
func (g *Gate) Gauges(ctx context.Context, who state.Principal, after string, scopes int) (gauges []Gauge, last string, err error) {
	recent, err := g.Actions(ctx, who, ledger.Filter{Payments: true, Limit: 200})
	if err != nil {
		return nil, "", err
	}
	suppliers := map[action.Hash]*op.Request{}
	for _, a := range recent {
		if request, err := a.Request(); err == nil && request.Payment != nil {
			suppliers[a.Proposed.Supplier] = request
		}
	}
	tools, byScope, movesMoney := g.View().Config.Tools, map[string][]config.Limit{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		for _, limit := range tools[name].Limits {
			if limit.Scope > after && !slices.Contains(byScope[limit.Scope], limit) {
				byScope[limit.Scope], movesMoney[limit.Scope] = append(byScope[limit.Scope], limit), tools[name].Account != ""
			}
		}
	}
	page := slices.Sorted(maps.Keys(byScope))
	if len(page) > scopes {
		page, last = page[:scopes], page[scopes-1]
	}
	for _, scope := range page {
		for _, limit := range byScope[scope] {
			gauge, err := g.gauge(ctx, limit, movesMoney[scope], suppliers)
			if err != nil {
				return nil, "", err
			}
			gauges = append(gauges, gauge)
		}
	}
	return gauges, last, nil
}

func (g *Gate) gauge(ctx context.Context, limit config.Limit, movesMoney bool, suppliers map[action.Hash]*op.Request) (gauge Gauge, err error) {
	gauge.Limit = limit
	var requests []*op.Request
	switch {
	case limit.By == "":
		requests = []*op.Request{nil}
	case limit.By == config.BySupplier && movesMoney:
		requests = slices.Collect(maps.Values(suppliers))
	}
	for _, request := range requests {
		u, err := g.usage(ctx, limit, nil, request)
		if err != nil {
			return gauge, err
		}
		if request == nil || u.Left < limit.Cap() {
			gauge.Uses = append(gauge.Uses, u)
		}
	}
	slices.SortFunc(gauge.Uses, func(a, b Usage) int { return cmp.Or(cmp.Compare(a.Left, b.Left), cmp.Compare(a.Supplier, b.Supplier)) })
	gauge.Uses = gauge.Uses[:min(len(gauge.Uses), 10)]
	if limit.By == "" && limit.Per > 0 {
		gauge.Days, err = g.days(ctx, limit)
	}
	return gauge, err
}

func (g *Gate) days(ctx context.Context, limit config.Limit) (days []Day, err error) {
	const count, day = 30, 24 * time.Hour
	midnights := make([]time.Time, count+1)
	for i := range midnights {
		midnights[i] = g.Now().UTC().Truncate(day).Add(time.Duration(i+1-count) * day)
	}
	readings, err := g.ledger.Readings(ctx, g.View().MeterKey(limit, nil, nil), midnights...)
	if err != nil {
		return nil, g.unavailable(err)
	}
	for i := range count {
		days = append(days, Day{midnights[i], max(0, readings[i+1].Sent()-readings[i].Sent())})
	}
	return days, nil
}
