package contract

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// markClosable notes which of the schemas at one place declare all that the place accepts.
func markClosable(shape *Shape, possible []*node) {
	for _, n := range possible {
		if n.source == nil {
			continue
		}
		othersOpen := slices.ContainsFunc(possible, func(other *node) bool {
			return other != n && slices.ContainsFunc(other.appendUndeclared(nil), allowed)
		})
		declaresAll := !slices.ContainsFunc(shape.Names, func(name string) bool { return n.properties[name] == nil })
		if declaresAll && !othersOpen {
			n.closable = true
		} else {
			n.unclosable = true
		}
	}
}

// keepTestsOpen spares the schemas whose failing can let a value in: shown
// closed, they would seem to accept more.
func keepTestsOpen(nodes []*node) {
	var tests []*node
	for _, n := range nodes {
		tests = appendPresent(tests, n.not, n.when, n.contains)
		rivals := slices.DeleteFunc(slices.Clone(n.oneOf), func(branch *node) bool { return !branch.admits.Has(container) })
		if len(rivals) > 1 {
			tests = append(tests, rivals...)
		}
	}
	for _, n := range reach(tests, (*node).subschemas) {
		if n.source != nil {
			n.unclosable = true
		}
	}
}

func (n *node) subschemas() []*node {
	all := n.appendForItems(n.appendUndeclared(slices.Clone(n.branches)))
	for _, name := range n.names {
		all = append(all, n.properties[name])
	}
	return all
}

func (n *node) shownClosed() bool {
	return n.closable && !n.unclosable && n.admits.Has(Object) && n.additional == nil && n.unevaluatedProperties == nil
}

// show writes the schema as it was given, with what the contract adds to it.
func (c *Contract) show() jsontext.Value {
	copies := map[*value]*value{}
	root := c.nodes[0].source.clone(copies)
	for keyword, name := range c.setAside {
		if shown := copies[keyword]; shown != nil {
			shown.name = name
		}
	}
	if root.member("type") == nil {
		root.children = slices.Insert(root.children, 0, &value{name: "type"})
	}
	*root.member("type") = value{name: "type", kind: String, text: "object"}
	root.ensureObject("properties") // some clients refuse a tool without it
	for _, n := range c.nodes {
		if shown := copies[n.source]; n.shownClosed() {
			shown.kind = Object // from true
			shown.children = append(shown.children, &value{name: "additionalProperties", kind: Boolean, text: "false"})
		}
	}
	if c.takesNote {
		for _, n := range reach(c.nodes[:1], (*node).possibly) {
			if shown := copies[n.source]; shown == root || shown.member("additionalProperties") != nil || n.unevaluatedProperties != nil {
				properties := shown.ensureObject("properties")
				properties.children = append(properties.children, noteSchema)
			}
		}
	}
	return root.appendJSON(nil)
}

// clone copies v, and records in copies the copy of each value in it.
func (v *value) clone(copies map[*value]*value) *value {
	twin := &value{kind: v.kind, name: v.name, text: v.text}
	for _, child := range v.children {
		twin.children = append(twin.children, child.clone(copies))
	}
	copies[v] = twin
	return twin
}

func (v *value) ensureObject(name string) *value {
	if v.member(name) == nil {
		v.children = append(v.children, &value{name: name, kind: Object})
	}
	return v.member(name)
}
