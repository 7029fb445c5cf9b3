package config

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/op"
)

// MayBecome refuses the few changes that no signature could make sound.
func (c *Config) MayBecome(next *Config) error {
	if next.Document.Name != c.Document.Name {
		return fmt.Errorf("name: the log is named %s for good, since its key and checkpoints are; for another name make another gate", c.Document.Name)
	}
	for name, list := range sorted(c.Document.Lists) {
		// Its entries stay in the log, and would come back to life under a list of the same name.
		if next.Document.Lists[name].Key != list.Key {
			return fmt.Errorf("lists.%s: a list stays, with the key %s; leave it unused, and add another if you need one", name, list.Key)
		}
	}
	return nil
}

// TightenedBy reports whether all that next does is to lower or add limits,
// shorten lifetimes, add rules and take tools from roles. It undoes each such
// step and then demands the old document exactly, so whatever it does not know of counts as widening.
func (c *Config) TightenedBy(next *Config) bool {
	was, undone := c.Document, next.Document
	undone.Connectors, undone.Tools, undone.Roles = maps.Clone(undone.Connectors), maps.Clone(undone.Tools), maps.Clone(undone.Roles)
	for name, spec := range undone.Connectors {
		if old, ok := was.Connectors[name]; ok && implies(spec.Limits, old.Limits) && opensNoCurrency(spec.Limits, old.Limits) {
			spec.Limits = old.Limits
		}
		undone.Connectors[name] = spec
	}
	for name, spec := range undone.Tools {
		old, ok := was.Tools[name]
		if ok && implies(spec.Limits, old.Limits) {
			spec.Limits = old.Limits
		}
		if ok && containsAll(spec.Rules, old.Rules) {
			spec.Rules = old.Rules
		}
		if ok && *spec.SignWithin < *old.SignWithin {
			spec.SignWithin = old.SignWithin
		}
		undone.Tools[name] = spec
	}
	for name, spec := range undone.Roles {
		old, ok := was.Roles[name]
		if ok && containsAll(old.Tools, spec.Tools) {
			spec.Tools = old.Tools
		}
		if ok && *spec.TTL < *old.TTL {
			spec.TTL = old.TTL
		}
		undone.Roles[name] = spec
	}
	return same(undone, was)
}

func implies(limits, old []op.Limit) bool {
	return !slices.ContainsFunc(old, func(o op.Limit) bool {
		return !slices.ContainsFunc(limits, func(l op.Limit) bool { return l.Implies(o) })
	})
}

// A currency with no total is denied, so the first total in a currency lets money out.
func opensNoCurrency(limits, old []op.Limit) bool {
	return !slices.ContainsFunc(limits, func(l op.Limit) bool {
		return !l.Total.IsZero() && l.By == "" && !slices.ContainsFunc(old, l.Measures)
	})
}

func containsAll[T comparable](all, some []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

func same(a, b any) bool {
	first, errA := op.Encode(a)
	second, errB := op.Encode(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// AffectedBy returns the higher quorums that next could weaken or lead round.
func (c *Config) AffectedBy(next *Config) []op.Quorum {
	was, is := &c.Document, &next.Document
	// Whoever can change who counts, who is told or what is kept, can reach every tool.
	everything := was.URL != is.URL || !same(was.People, is.People) || !same(was.Governance, is.Governance) || !same(was.Notify, is.Notify) || !same(was.Audit, is.Audit)
	// A new tool or connector of the same type may reach the same upstream under laxer terms.
	types := map[string]bool{}
	for _, docs := range [][2]*Config{{c, next}, {next, c}} {
		from, to := docs[0], docs[1]
		for name, spec := range from.Document.Connectors {
			types[spec.Type] = types[spec.Type] || !same(spec, to.Document.Connectors[name])
		}
		for name, tool := range from.Tools {
			if other := to.Tools[name]; !tool.Own && (other == nil || !same(from.surroundings(tool), to.surroundings(other))) {
				types[from.Document.Connectors[tool.Connector].Type] = true
			}
		}
	}
	return c.affects(func(t *Tool) bool { return everything || types[was.Connectors[t.Connector].Type] })
}

// surroundings is what bears on a tool, beside its connector and the people.
func (c *Config) surroundings(t *Tool) any {
	around := struct {
		Spec      ToolSpec
		Lists     map[string]op.List
		Roles     map[string]RoleSpec
		Workloads map[string]WorkloadSpec
	}{c.Document.Tools[t.Name], map[string]op.List{}, map[string]RoleSpec{}, map[string]WorkloadSpec{}}
	for _, check := range t.OnList {
		around.Lists[check.List] = c.Document.Lists[check.List]
	}
	for _, rule := range t.Rules {
		for _, list := range rule.Condition.Lists() {
			around.Lists[list] = c.Document.Lists[list]
		}
	}
	for name, role := range c.Roles {
		if role.Tools[t.Name] == nil {
			continue
		}
		spec := c.Document.Roles[name]
		spec.Tools = nil
		around.Roles[name] = spec
		for _, starter := range role.Starters {
			around.Workloads[starter] = c.Document.Workloads[starter]
		}
	}
	return around
}

// AffectedByKeyOf returns the higher quorums that a new key for this person would count toward.
func (c *Config) AffectedByKeyOf(person string) []op.Quorum {
	governs := slices.Contains(c.Governors, person)
	return c.affects(func(t *Tool) bool { return governs || slices.Contains(t.Signers, person) })
}

// affects returns nil where governance's own quorum is the highest. Each quorum keeps its own
// signers, or those of one tool could stand in for another's.
func (c *Config) affects(affected func(*Tool) bool) (quorums []op.Quorum) {
	for _, tool := range sorted(c.Tools) {
		if tool.highestQuorum() <= c.Document.Governance.Quorum || !affected(tool) {
			continue
		}
		q := op.Quorum{Of: tool.highestQuorum(), Signers: slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Governors, tool.Signers))))}
		if !slices.ContainsFunc(quorums, func(other op.Quorum) bool { return same(q, other) }) {
			quorums = append(quorums, q)
		}
	}
	return quorums
}

// WithLimit returns the stored form of the configuration in which one limit that binds a tool is raised.
func (c *Config) WithLimit(tool *Tool, old, raised op.Limit) (jsontext.Value, error) {
	replace := func(limits []op.Limit) []op.Limit {
		limits = slices.Clone(limits)
		for i, l := range limits {
			if l == old {
				limits[i] = raised
			}
		}
		return limits
	}
	doc := c.Document
	doc.Connectors, doc.Tools = maps.Clone(doc.Connectors), maps.Clone(doc.Tools)
	for name, spec := range doc.Connectors {
		if funded, ok := c.Connectors[name].(op.Funded); name == tool.Connector || ok && funded.Account() == tool.Account {
			spec.Limits = replace(spec.Limits)
			doc.Connectors[name] = spec
		}
	}
	spec := doc.Tools[tool.Name]
	spec.Limits = replace(spec.Limits)
	doc.Tools[tool.Name] = spec
	return op.Encode(doc)
}
