package config

import (
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/policy"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A ListCheck says that an argument must be on a list.
type ListCheck struct{ Argument, List string }

// A Rule is a compiled RuleSpec.
type Rule struct {
	RuleSpec
	Condition *policy.Condition
}

// What a rule can do.
const (
	ThenDeny = "deny"
	ThenSign = "sign"
)

func (c *compiler) guards(at strict.Place, t *Tool, spec *ToolSpec) {
	for argument, list := range sorted(c.doc.Connectors[t.Connector].OnList) {
		if t.Contract.Declares(argument) {
			t.OnList = append(t.OnList, ListCheck{argument, list})
		}
	}
	for argument, list := range sorted(spec.OnList) {
		if !t.Contract.Declares(argument) {
			at.At("on_list", argument).Errorf("the tool has no such argument; %s", strict.Choices(t.Contract.Names()))
		}
		t.OnList = append(t.OnList, ListCheck{argument, list})
	}
	for i, argument := range spec.Unique {
		if !t.Contract.Requires(argument) {
			at.At("unique").Item(i).Errorf("a business key is made of required arguments, and %q is not one", argument)
		}
	}
	t.Limits = c.limitsOf(t, spec.Limits)
	scope := policy.Scope{Contract: t.Contract, MovesMoney: t.Account != "", Lists: slices.Sorted(maps.Keys(c.doc.Lists))}
	if funded, pays := t.Settings.(op.Funded); pays {
		scope.Currencies = funded.Currencies()
	}
	for i, rule := range spec.Rules {
		at := at.At("rules").Item(i)
		switch {
		case rule.Then != ThenDeny && rule.Then != ThenSign:
			at.At("then").Errorf("a rule can only tighten; use deny or sign")
		case rule.Then == ThenDeny && rule.Quorum != 0:
			at.At("quorum").Errorf("a quorum goes with then: sign")
		case rule.Then == ThenDeny && rule.DeviceBound:
			at.At("device_bound").Errorf("this goes with then: sign")
		}
		checkQuorum(at.At("quorum"), rule.Quorum, t.Signers)
		if condition, err := policy.Compile(rule.When, scope); err != nil {
			at.At("when").Errorf("%v", err)
		} else {
			t.Rules = append(t.Rules, Rule{rule, condition})
		}
	}
}
