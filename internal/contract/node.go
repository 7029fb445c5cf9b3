package contract

import (
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A node is one schema or sub-schema.
type node struct {
	source *value
	types  Types // what its type keyword allows; nothing for the schema false
	admits Types // what can pass, given also its choices and its branches

	choices    []choice
	assertions *jsonschema.Schema // bounds, pattern and format

	names                 []string // of properties, in order
	properties            map[string]*node
	patterns              []patternProperty
	additional            *node
	unevaluatedProperties *node
	propertyNames         *node
	required              []string
	dependents            []dependent

	prefixItems      []*node
	items            *node
	unevaluatedItems *node
	contains         *node

	allOf, anyOf, oneOf     []*node // allOf includes the target of $ref
	not, when, then, orElse *node
	branches                []*node // all that may describe the same value as this node

	// Whether "additionalProperties": false would say what the contract does,
	// at some place where the node applies, and would not, at some other.
	closable, unclosable bool
}

// A choice is an enum or a const.
type choice struct {
	values  []*value
	allowed map[identity]bool
}

type patternProperty struct {
	pattern *regexp.Regexp
	schema  *node
}

// A dependent is what must also hold when an object has a member named like its source.
type dependent struct {
	source   *value
	required []string
	schema   *node
}

var (
	// untyped stands for a value that no schema describes. An object there holds nothing.
	untyped = &node{types: anyType, admits: anyType}
	// freeForm is what "additionalProperties": true allows: any JSON, to any depth.
	freeForm = func() *node {
		n := &node{types: anyType, admits: anyType}
		n.additional, n.items = n, n
		return n
	}()
)

func (n *node) forbidden() bool { return n.types == 0 }

// spelledOut reports whether n lists the very arrays or objects that it allows.
func (n *node) spelledOut() bool { return len(n.choices) > 0 && n.admits.Has(container) }

func (n *node) always() []*node { return n.allOf }

func (n *node) possibly() []*node { return n.branches }

// appendForMember appends the schemas that n itself gives to the named member.
func (n *node) appendForMember(out []*node, name string) []*node {
	before := len(out)
	out = appendPresent(out, n.properties[name])
	for _, p := range n.patterns {
		if p.pattern.MatchString(name) {
			out = append(out, p.schema)
		}
	}
	if len(out) == before {
		out = appendPresent(out, n.additional)
	}
	return out
}

// appendFor appends the schemas that n itself gives to a member or an item.
func (n *node) appendFor(out []*node, child *value) []*node {
	switch {
	case child.parent.kind == Object:
		return n.appendForMember(out, child.name)
	case int(child.index) < len(n.prefixItems):
		return append(out, n.prefixItems[child.index])
	}
	return appendPresent(out, n.items)
}

// unevaluated returns the schema for the children of v that no other schema describes.
func (n *node) unevaluated(v *value) *node {
	if v.kind == Object {
		return n.unevaluatedProperties
	}
	return n.unevaluatedItems
}

// appendUndeclared appends the schemas that n may give to a member that it does not name.
func (n *node) appendUndeclared(out []*node) []*node {
	for _, p := range n.patterns {
		out = append(out, p.schema)
	}
	return appendPresent(out, n.additional, n.unevaluatedProperties)
}

// appendForItems appends the schemas that n may give to some item.
func (n *node) appendForItems(out []*node) []*node {
	return appendPresent(append(out, n.prefixItems...), n.items, n.unevaluatedItems, n.contains)
}

func appendPresent(out []*node, nodes ...*node) []*node {
	for _, n := range nodes {
		if n != nil {
			out = append(out, n)
		}
	}
	return out
}

func allowed(n *node) bool { return !n.forbidden() }

// reach returns from and every node that next leads to, each once.
func reach(from []*node, next func(*node) []*node) []*node {
	var found []*node
	add := func(nodes []*node) {
		for _, n := range nodes {
			if !slices.Contains(found, n) {
				found = append(found, n)
			}
		}
	}
	add(from)
	for i := 0; i < len(found); i++ {
		add(next(found[i]))
	}
	return found
}
