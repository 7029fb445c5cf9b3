package state

import (
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Meter measures one thing that limits can cap, such as the euros paid from
// an account to a supplier. Spent only grows, so the sum over a window is the
// difference of two readings, however many actions the window holds.
type Meter struct {
	// Open is what unfinished actions have reserved. It never ages out.
	Open  int64
	Spent int64
}

// withinLimits checks every limit, and names the meters that the action will count on.
func (s *State) withinLimits(v *verdict, tool *config.Tool, task *Task, request *op.Request, self *Action) *action.Reason {
	meterOf := func(scope, by, unit string) action.Hash {
		key := s.keyed("meter", scope, by, groupOf(by, task, request), unit)
		meters := &v.sums
		if unit == "" {
			meters = &v.counts
		}
		if !slices.Contains(*meters, key) {
			*meters = append(*meters, key)
		}
		return key
	}
	var currency string
	var amount int64
	if payment := request.Payment; payment != nil {
		currency, amount = payment.Amount.Currency(), payment.Amount.Minor()
		account := config.AccountScope(payment.From)
		if !slices.ContainsFunc(tool.Limits, func(l config.Limit) bool { return l.Scope == account && l.By == "" && l.Total.Currency() == currency }) {
			return action.Because(action.LimitExceeded, "currency: the account has no total limit in %s, so nothing is paid in it", currency)
		}
		// Measured even without a limit, so that one added later knows the past.
		meterOf(account, config.BySupplier, currency)
	}
	for _, limit := range tool.Limits {
		var exceeded bool
		switch {
		case limit.Count > 0:
			exceeded = s.wouldUse(meterOf(limit.Scope, limit.By, ""), limit.Per, 1, self) > int64(limit.Count)
		case limit.Total.Currency() == currency:
			exceeded = s.wouldUse(meterOf(limit.Scope, limit.By, currency), limit.Per, amount, self) > limit.Total.Minor()
		case limit.Each.Currency() == currency:
			exceeded = amount > limit.Each.Minor()
		}
		if exceeded {
			return action.Because(action.LimitExceeded, "this would pass the limit of %s", limit)
		}
	}
	return nil
}

func groupOf(by string, task *Task, request *op.Request) string {
	switch {
	case by == "":
		return ""
	case by == config.ByTask && task != nil:
		return task.Task.String()
	case by == config.BySupplier && request.Payment != nil:
		return op.FoldName(request.Payment.Supplier)
	}
	return foldArgument(request.Args, by)
}

// wouldUse returns what a window holds once the action is counted in it.
func (s *State) wouldUse(key action.Hash, window op.Duration, quantity int64, self *Action) int64 {
	if self != nil && (slices.Contains(self.Proposed.Sums, key) || slices.Contains(self.Proposed.Counts, key)) {
		quantity = 0
	}
	now := s.store.Meter(key)
	return quantity + now.Open + now.Spent - s.log.MeterAt(key, s.Now.Add(-time.Duration(window))).Spent
}

// meter reserves an action's share when it begins, and spends or returns it when it ends.
func (s *State) meter(before, a *Action) {
	wasOpen, isOpen := before != nil && before.State.Unfinished(), a.State.Unfinished()
	var reserve, spendSum, spendCount int64
	switch {
	case wasOpen == isOpen && (before != nil || a.State != action.Allowed):
		return
	case isOpen:
		reserve = 1
	case wasOpen:
		reserve = -1
	}
	if a.State == action.Succeeded || a.State == action.Allowed {
		spendSum = 1
	}
	// A call that reached the upstream and failed moved no money, but it was a call.
	if !isOpen && a.KeepsKeys {
		spendCount = 1
	}
	add := func(keys []action.Hash, open, spent int64) {
		for _, key := range keys {
			m := s.store.Meter(key)
			s.store.SaveMeter(key, Meter{m.Open + open, m.Spent + spent})
		}
	}
	amount := a.Proposed.Amount.Minor()
	add(a.Proposed.Sums, reserve*amount, spendSum*amount)
	add(a.Proposed.Counts, reserve, spendCount)
}
