package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/policy"
)

func (au *Auditor) neverErased(f entry.Facts) bool {
	ofChange := func(id action.ID) bool {
		a := au.s.store.Action(id)
		return a != nil && a.Proposed.Governs
	}
	return f.Founded != nil || f.Restored != nil || f.Proposed != nil && f.Proposed.Governs || slices.ContainsFunc(f.Actions(), ofChange)
}

// checkErasure demands that people signed for these very entries, or that each was due by its age.
func (au *Auditor) checkErasure(e *entry.Entry) error {
	s, erased := au.s, e.Facts.Erased
	if !erased.Action.IsZero() {
		// Which entries can be named was decided again as the erasure ran.
		if erasure := au.running(erased.Action).Erase; erasure == nil || !slices.Equal(erasure.Entries, erased.Entries) {
			return errors.New("nobody signed for these entries to be erased")
		}
		return nil
	}
	by := s.ErasedBefore()
	for _, index := range erased.Entries {
		if index < 1 || index >= e.Index {
			continue // Apply refuses it
		}
		switch old := au.past.Entry(index); {
		case au.neverErased(old.Facts):
			return fmt.Errorf("it erases entry %d, and a change to the gate is never erased", index)
		case !old.Time.Before(by):
			return fmt.Errorf("it erases entry %d, which neither a signature nor the retention had made due", index)
		case old.Facts.Kept == nil && !s.done(old, by):
			return fmt.Errorf("it erases entry %d, whose action or task had not finished long enough before", index)
		}
	}
	return nil
}

func (au *Auditor) accountKey(payee action.Hash) action.Hash {
	return au.s.keyed("account of", string(payee[:]))
}

// noteAccounts lets a listed account be found by the hash that a payment's facts have of it.
func (au *Auditor) noteAccounts(added *op.ListChange) {
	for _, row := range added.Rows {
		au.s.store.SaveClaim(au.accountKey(au.s.payeeKey(&op.Payment{To: row.Key})), &Claim{Accounts: []string{row.Key}})
	}
}

// remains returns what facts and lists still tell of an erased request: of a payment, its accounts, names and amount.
func (au *Auditor) remains(p *entry.Proposed, tool *config.Tool) (*op.Request, error) {
	s := au.s
	if tool.Connector == builtin.Name && tool.Operation.Effect != action.Read {
		return nil, errors.New("changes the gate, and such an action is never erased")
	}
	if tool.Account == "" {
		return new(op.Request), nil
	}
	payment := &op.Payment{From: tool.Account, Amount: p.Amount}
	if known := s.store.Claim(au.accountKey(p.Payee)); known != nil && len(known.Accounts) == 1 {
		payment.To = known.Accounts[0]
	}
	_, list, _ := s.funding(tool.Connector) // the tool of a payment has a connector that pays
	switch payee := s.payeeEntry(tool, payment); {
	case payee == nil:
		return nil, fmt.Errorf("should have been denied: its payee is not on the list %s", list)
	case s.Now.Before(s.UsableFrom(list, payee)):
		return nil, fmt.Errorf("should have been denied: its payee could not be paid before %s", s.UsableFrom(list, payee).Format(time.RFC3339))
	case p.Amount.Minor() <= 0:
		return nil, errors.New("is a payment with no amount")
	default:
		payment.Name, payment.Supplier = payee.Fields["name"], payee.Fields["supplier"]
	}
	return &op.Request{Payment: payment}, nil
}

// decide is the gate's, less what erasure has put out of reach.
func (au *Auditor) decide(proposal *entry.Entry, tool *config.Tool, task *Task, request *op.Request, self *Action) (v verdict, reason *action.Reason) {
	s := au.s
	if reason = au.firstInDisguise(request.Payment); reason != nil {
		return v, reason
	}
	tool = au.withoutLostRules(tool, proposal, task)
	if !proposal.Erased {
		return s.decide(tool, task, request, &proposal.Payload, self)
	}
	charges := proposal.Facts.Proposed.Charges
	if self != nil {
		charges = self.Charges
	}
	if tool.Effect.NeedsSignature() {
		v.Panel = s.panel(tool, nil)
	}
	keys := min(len(tool.Unique), 1)
	if request.Payment != nil {
		keys += len(s.PaymentKeys(request.Payment))
		s.separateDuties(&v, tool, request.Payment)
	}
	if self == nil && len(charges.Keys) < keys || !distinct(charges) {
		return v, action.Because(action.Duplicate, "it does not take each of its business keys and meters once")
	}
	if reason = au.free(charges.Keys, self); reason != nil {
		return v, reason
	}
	if reason = au.withinLimits(&v, tool, task, request, charges, self); reason != nil {
		return v, reason
	}
	more := charges.Minus(v.Charges)
	v.Charges = v.Plus(more)
	reason = s.rules(&v, tool, task, request, &proposal.Payload)
	return v, reason
}

func distinct(c entry.Charges) bool {
	all := map[action.Hash]bool{}
	for _, key := range slices.Concat(c.Keys, c.Sums, c.Counts) {
		all[key] = true
	}
	return len(all) == c.Len()
}

func (au *Auditor) free(keys []action.Hash, self *Action) *action.Reason {
	for _, key := range keys {
		if claim := au.s.store.Claim(key); claim != nil && !claim.Free && (self == nil || claim.Action != self.ID) {
			return action.Because(action.Duplicate, "a business key of it belongs to an earlier action, which is %s", claim.State)
		}
	}
	return nil
}

// withinLimits holds an erased request to each limit. Where the meter went by an argument, it takes the word of the facts for which it was.
func (au *Auditor) withinLimits(v *verdict, tool *config.Tool, task *Task, request *op.Request, charges entry.Charges, self *Action) *action.Reason {
	lost := func(l config.Limit) bool {
		return l.By != "" && (l.By != config.ByTask || task == nil) && (l.By != config.BySupplier || request.Payment == nil)
	}
	known := *tool
	known.Limits = slices.DeleteFunc(slices.Clone(tool.Limits), lost)
	if reason := au.s.withinLimits(v, &known, task, request, self); reason != nil || self != nil {
		return reason
	}
	others := charges.Minus(v.Charges)
	for _, limit := range tool.Limits {
		meters, quantity := others.Counts, int64(1)
		if limit.Count == 0 {
			if request.Payment == nil || limit.Total.Currency() != request.Payment.Amount.Currency() {
				continue
			}
			meters, quantity = others.Sums, request.Payment.Amount.Minor()
		}
		fits := func(key action.Hash) bool {
			use, _ := au.s.wouldUse(key, limit.Per, quantity, nil)
			return use <= limit.Cap()
		}
		if lost(limit) && !slices.ContainsFunc(meters, fits) {
			return action.Because(action.LimitExceeded, "this would pass the limit of %s", limit)
		}
	}
	return nil
}

// never stands in for a rule that can no longer be evaluated, so that the others keep their numbers.
var never = sync.OnceValue(func() *policy.Condition {
	condition, _ := policy.Compile("false", policy.Scope{}) // it is a constant
	return condition
})

// withoutLostRules returns the tool with only the rules whose inputs have outlived erasure.
func (au *Auditor) withoutLostRules(tool *config.Tool, proposal *entry.Entry, task *Task) *config.Tool {
	taskErased := false
	for above := range au.lineage(task) {
		taskErased = taskErased || above.Erased
	}
	if !taskErased && !proposal.Erased || len(tool.Rules) == 0 {
		return tool
	}
	lesser := *tool
	lesser.Rules = slices.Clone(tool.Rules)
	for i, rule := range tool.Rules {
		// A rail has the gate's word for the task in the proposal's payload.
		if lostRule(rule, proposal, task, proposal.Erased && task == nil) {
			lesser.Rules[i].Condition = never()
		}
	}
	return &lesser
}

// lostRule reports whether a rule reads what is missing, given that a payload of the proposal, its task or one above that is.
func lostRule(rule config.Rule, proposal *entry.Entry, task *Task, taskUnknown bool) bool {
	c := rule.Condition
	return c.Traces() || proposal.Erased && c.ReadsArguments() || taskUnknown && strings.Contains(rule.When, "task") ||
		task != nil && task.Erased && (c.ReadsBindings() || strings.Contains(rule.When, "instruction"))
}
