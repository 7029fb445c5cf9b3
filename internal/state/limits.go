package state

import (
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Meter measures one thing that limits can cap, such as the euros paid from
// an account to a supplier. Spent only grows, so the sum over a window is the
// difference of two readings, however many actions the window holds.
type Meter struct {
	// Open is what unfinished actions have reserved. It never ages out.
	Open int64
	// Waiting is the part of Open that has not left the gate.
	Waiting int64
	Spent   int64
}

// Sent is all that has ever left the gate and is not known to have failed.
func (m Meter) Sent() int64 { return m.Spent + m.Open - m.Waiting }

// MeterKey returns the meter on which a limit measures a request. A limit with no By needs neither task nor request.
func (h *Head) MeterKey(limit config.Limit, task *Task, request *op.Request) action.Hash {
	return h.key(meterName(limit, task, request)...)
}

func meterName(limit config.Limit, task *Task, request *op.Request) []string {
	var group string
	switch by := limit.By; {
	case by == "":
	case by == config.ByTask && task != nil:
		group = task.Task.String()
	case by == config.BySupplier && request.Payment != nil:
		group = op.FoldName(request.Payment.Supplier)
	default:
		group = foldArgument(request.Args, by)
	}
	return []string{"meter", limit.Scope, limit.By, group, limit.Total.Currency()}
}

// withinLimits checks every limit, and names the meters that the action will count on.
func (s *State) withinLimits(v *verdict, tool *config.Tool, task *Task, request *op.Request, self *Action) *action.Reason {
	meterOf := func(limit config.Limit) action.Hash {
		key, meters := s.keyed(meterName(limit, task, request)...), &v.Sums
		if limit.Count > 0 {
			meters = &v.Counts
		}
		if !slices.Contains(*meters, key) {
			*meters = append(*meters, key)
		}
		return key
	}
	var amount money.Amount
	if payment := request.Payment; payment != nil {
		amount = payment.Amount
		overall := config.Limit{Scope: config.AccountScope(payment.From), Limit: op.Limit{Total: amount}}
		if !slices.ContainsFunc(tool.Limits, func(l config.Limit) bool { return l.Scope == overall.Scope && l.Measures(overall.Limit) }) {
			return action.Because(action.LimitExceeded, "currency: the account has no total limit in %s, so nothing is paid in it", amount.Currency())
		}
		// Measured even without a limit, so that one added later knows the past.
		overall.By = config.BySupplier
		meterOf(overall)
	}
	for _, limit := range tool.Limits {
		var use, unfinished int64
		switch {
		case limit.Count > 0:
			use, unfinished = s.wouldUse(meterOf(limit), limit.Per, 1, self)
		case limit.Total.Currency() == amount.Currency():
			use, unfinished = s.wouldUse(meterOf(limit), limit.Per, amount.Minor(), self)
		case limit.Each.Currency() == amount.Currency():
			use = amount.Minor()
		}
		switch {
		case use-unfinished > limit.Cap():
			return action.Because(action.LimitExceeded, "this would pass the limit of %s", limit)
		case use > limit.Cap():
			return action.Because(action.LimitExceeded, "this would pass the limit of %s, in which actions that are held or not yet settled count however old they are", limit)
		}
	}
	return nil
}

// wouldUse returns what a window holds once the action is counted in it, and how much of that never ages out.
func (s *State) wouldUse(key action.Hash, window op.Duration, quantity int64, self *Action) (use, unfinished int64) {
	if self != nil && (slices.Contains(self.Sums, key) || slices.Contains(self.Counts, key)) {
		quantity = 0
	}
	now := s.store.Meter(key)
	return quantity + now.Open + now.Spent - s.store.MeterAt(key, s.Now.Add(-time.Duration(window))).Spent, now.Open
}

// meter moves an action's share of each of its meters from what it was to what it is.
func (s *State) meter(before, a *Action) {
	var had entry.Charges
	if before != nil {
		had = before.Charges
	}
	add := func(keys, earlier []action.Hash, quantity int64, counting bool) {
		for _, key := range keys {
			was, is := Meter{}, share(a, counting)
			if slices.Contains(earlier, key) {
				was = share(before, counting)
			}
			if was != is {
				m := s.store.Meter(key)
				s.store.SaveMeter(key, Meter{
					m.Open + quantity*(is.Open-was.Open), m.Waiting + quantity*(is.Waiting-was.Waiting),
					m.Spent + quantity*max(0, is.Spent-was.Spent), // what has been spent stays spent
				})
			}
		}
	}
	add(a.Sums, had.Sums, a.Proposed.Amount.Minor(), false)
	add(a.Counts, had.Counts, 1, true)
}

// share says where one unit of an action stands on a meter.
func share(a *Action, counting bool) Meter {
	switch {
	case a.State.Waiting():
		return Meter{Open: 1, Waiting: 1}
	case a.State.Unfinished():
		return Meter{Open: 1}
	// A call that reached the upstream and failed moved no money, but it was a call.
	case a.State == action.Succeeded || a.State == action.Allowed || counting && a.KeepsKeys:
		return Meter{Spent: 1}
	}
	return Meter{}
}
