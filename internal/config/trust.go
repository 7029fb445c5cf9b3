package config

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/strict"
)

// trust is what the configuration vouches for.
type trust struct {
	lists  []string
	fields bool
}

// trusts counts a list as trusted if it says so or an on_list allows by it. Any other might be a list of what is forbidden.
func (c *compiler) trusts() {
	for name, list := range c.doc.Lists {
		if list.Trusted {
			c.trust.lists = append(c.trust.lists, name)
		}
	}
	for name, tool := range c.Tools {
		for _, check := range tool.OnList {
			c.trust.lists = append(c.trust.lists, check.List)
		}
		c.trust.fields = c.trust.fields || c.doc.Tools[name].Trust != nil
	}
	slices.Sort(c.trust.lists)
	c.trust.lists = slices.Compact(c.trust.lists)
	c.checkSources()
}

// checkSources refuses a rule that gives trusted() a source which could never vouch, or a name that means two.
func (c *compiler) checkSources() {
	sources := append([]string{string(provenance.Instruction)}, c.trust.lists...)
	for name, spec := range c.doc.Tools {
		if spec.Trust != nil {
			sources = append(sources, name)
		}
	}
	for name, tool := range sorted(c.Tools) {
		for i, rule := range tool.Rules {
			at := c.root.At("tools", name, "rules").Item(i).At("when")
			for _, source := range rule.Condition.Sources() {
				if first := slices.Index(sources, source); first < 0 {
					at.Errorf("%q vouches for nothing; name the instruction, a trusted list or a tool that has trust: %s", source, strict.Choices(sources))
				} else if slices.Contains(sources[first+1:], source) {
					at.Errorf("%q is the name of two sources; rename the tool or the list", source)
				}
			}
		}
	}
}

// TrustedLists names the lists whose entries are trusted values.
func (c *Config) TrustedLists() []string { return c.trust.lists }

// TrustsFields reports whether any tool's result has a trusted field.
func (c *Config) TrustsFields() bool { return c.trust.fields }

// Traces reports whether deciding on a call of the tool, or warning of it, needs the origins of its values.
func (t *Tool) Traces() bool {
	return t.Connector == builtin.Name && t.OperationName == builtin.ListAdd || slices.ContainsFunc(t.Rules, func(r Rule) bool { return r.Condition.Traces() })
}

// TracesArgument is Traces for one argument.
func (t *Tool) TracesArgument(name string) bool {
	return t.Connector == builtin.Name && t.OperationName == builtin.ListAdd || slices.ContainsFunc(t.Rules, func(r Rule) bool { return r.Condition.TracesArgument(name) })
}
