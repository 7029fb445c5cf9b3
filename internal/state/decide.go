package state

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/policy"
)

// A verdict is a yes, and what it costs.
type verdict struct {
	// Panel has a quorum of zero if nobody need sign.
	Panel
	because []string
	// keys, if set, are the only ones that the upstream takes.
	keys []string
	// tracer is set if a rule can ask where a value came from.
	tracer *tracer
	entry.Charges
}

// decide is the policy. It runs when an action is proposed, at each signature
// and before dispatch; self is then the action, which must not stand in its own way.
// known has what was recorded with the proposal, such as what its source states.
func (s *State) decide(tool *config.Tool, task *Task, request *op.Request, known *entry.Payload, self *Action) (v verdict, reason *action.Reason) {
	if tool.Effect.NeedsSignature() {
		v.Panel = s.panel(tool, request.Change)
	}
	if request.Change != nil && s.IsRail() {
		// Changes can reach a rail in a burst, long after they were made. Their limits were the gate's to keep.
		reason = s.rules(&v, tool, task, request, known)
		return v, reason
	}
	if request.Payment != nil {
		s.separateDuties(&v, tool, request.Payment)
	}
	if reason = withinBindings(task, tool, request); reason != nil {
		return v, reason
	}
	if reason = s.onLists(tool, request); reason != nil {
		return v, reason
	}
	if reason = s.unique(&v, tool, request, known.Source, self); reason != nil {
		return v, reason
	}
	if reason = known.Source.Forbids(request.Payment); reason != nil {
		return v, reason
	}
	if reason = s.withinLimits(&v, tool, task, request, self); reason != nil {
		return v, reason
	}
	reason = s.rules(&v, tool, task, request, known)
	return v, reason
}

// StoppedByFreeze lets through only the gate's own tools, which people need to mend things.
func (h *Head) StoppedByFreeze(tool *config.Tool) *action.Reason {
	if h.Freeze.IsZero() || tool != nil && tool.Own {
		return nil
	}
	if h.IsRail() {
		return action.Because(action.Frozen, "the rail is frozen; nothing is paid until people sign `countersign unfreeze --rail %s` at the gate", h.Freeze)
	}
	return action.Because(action.Frozen, "the gate is frozen; nothing runs until people sign `countersign unfreeze`")
}

// appliesAtOnce reports whether a change can only take access away, and comes from someone who governs.
func (s *State) appliesAtOnce(tool *config.Tool, request *op.Request, by entry.Caller) bool {
	tightens := tool.Tightens || request.Change != nil && request.Change.Config != nil && request.Change.Config.Tightens
	return tightens && (s.Governs(by) || s.followed(by))
}

// separateDuties keeps whoever alone signed an account onto the list from alone signing its first payment.
func (s *State) separateDuties(v *verdict, tool *config.Tool, payment *op.Payment) {
	e := s.payeeEntry(tool, payment)
	if e == nil || len(tool.Signers) < 2 || !slices.Contains(tool.Signers, e.SoleSigner) {
		return
	}
	if paid := s.store.Claim(s.payeeKey(payment)); paid == nil {
		v.NotAlone = e.SoleSigner
		v.because = append(v.because, e.SoleSigner+" alone signed this account onto the list, so cannot alone sign its first payment")
	}
}

func (s *State) payeeKey(payment *op.Payment) action.Hash { return s.keyed("payee", payment.To) }

// PaymentKeys returns the claims that a payment takes.
func (h *Head) PaymentKeys(payment *op.Payment) []action.Hash {
	bySupplier, byAccount := payment.BusinessKeys()
	return []action.Hash{h.key(bySupplier...), h.key(byAccount...)}
}

func (s *State) unique(v *verdict, tool *config.Tool, request *op.Request, source *op.Source, self *Action) *action.Reason {
	take := func(key action.Hash, what string) *action.Reason {
		v.Keys = append(v.Keys, key)
		claim := s.store.Claim(key)
		if claim == nil || claim.Free || self != nil && claim.Action == self.ID {
			return nil
		}
		return action.Because(action.Duplicate, "%s belongs to an earlier action, which is %s; do not send it again", what, claim.State)
	}
	if payment := request.Payment; payment != nil {
		if reason := cmp.Or(s.withinOverride(payment), s.notPaidBefore(tool, payment), s.notLost(payment)); reason != nil {
			return reason
		}
		keys := s.PaymentKeys(payment)
		if source != nil && source.Stated != nil { // or one that states no account could be paid to two suppliers
			keys = append(keys, s.keyed("e-invoice", payment.From, source.SHA256.String(), strconv.Itoa(payment.Part)))
		}
		for _, key := range keys {
			if reason := take(key, fmt.Sprintf("invoice: %q of %s", payment.Invoice, payment.Supplier)); reason != nil {
				return reason
			}
		}
	}
	if len(tool.Unique) == 0 {
		return nil
	}
	parts := []string{"unique", cmp.Or(tool.Account, tool.Name)}
	for _, name := range slices.Sorted(slices.Values(tool.Unique)) {
		parts = append(parts, name, foldArgument(request.Args, name))
	}
	return take(s.keyed(parts...), strings.Join(tool.Unique, ", ")+": this value")
}

// foldArgument gives one spelling to the ways of writing a value, so that 7.0
// is no way round a key or limit on 7, nor " Ab" round one on "ab".
func foldArgument(args jsontext.Value, name string) string {
	for _, member := range contract.Members(args) {
		if member.Name != name {
			continue
		}
		var text string
		if member.Value.Kind() == '0' {
			if number, ok := new(big.Rat).SetString(string(member.Value)); ok {
				return number.RatString()
			}
		} else if json.Unmarshal(member.Value, &text) == nil {
			return op.FoldText(text)
		}
		return string(member.Value)
	}
	return ""
}

func (s *State) rules(v *verdict, tool *config.Tool, task *Task, request *op.Request, known *entry.Payload) *action.Reason {
	if len(tool.Rules) == 0 {
		return nil
	}
	// A list can allow or forbid, so an entry that is cooling off is tried both
	// ways: it forbids at once, and allows only later.
	var sawCooling, hideCooling bool
	in := &policy.Input{Args: request.Args, Now: s.Now, Lists: func(list, key string) (map[string]string, bool) {
		e := s.listed(list, key)
		if e == nil {
			return nil, false
		}
		cooling := s.Now.Before(s.UsableFrom(list, e))
		sawCooling = sawCooling || cooling
		return e.Fields, !cooling || !hideCooling
	}}
	if tool.Traces() {
		v.tracer = s.newTracer(task, known.Origins)
		in.Origin, in.Accepts = v.tracer.ask, v.tracer.accepts
	}
	if request.Payment != nil {
		in.Amount = request.Payment.Amount
	}
	if task != nil {
		in.Task = policy.Task{ID: task.Task.String(), Role: task.Role, Starter: task.By.Name, Instruction: task.Instruction, Bindings: task.Bindings}
	}
	for i, rule := range tool.Rules {
		sawCooling, hideCooling = false, false
		holds, err := rule.Condition.Holds(in)
		if hideCooling = true; err == nil && !holds && sawCooling {
			holds, err = rule.Condition.Holds(in)
		}
		because := cmp.Or(rule.Because, rule.When)
		switch {
		case err != nil:
			return action.Because(action.Rule, "rule %d of %s (%s) could not be evaluated, which counts as a no: %.200s", i+1, tool.Name, because, err)
		case holds && rule.Then == config.ThenDeny:
			return action.Because(action.Rule, "rule %d of %s forbids this: %s", i+1, tool.Name, because)
		case holds:
			v.Panel, v.because = v.and(Panel{Quorum: max(tool.Quorum, rule.Quorum), DeviceBound: rule.DeviceBound}), append(v.because, because)
		}
	}
	return nil
}
