package contract

import (
	"fmt"
	"slices"
	"strings"
)

// maxShapes bounds the combinations of sub-schemas, which can be exponential.
const maxShapes = 2 * maxSubschemas

// A Shape says what can stand at one place in accepted arguments, whichever
// branches of the schema they take. A recursive schema gives a cycle of shapes.
type Shape struct {
	Types  Types
	Names  []string          // of Fields, in the schema's order
	Fields map[string]*Shape // the members that an object declares
	Other  *Shape            // its other members; nil if it is closed
	Items  *Shape            // an array's items; nil if Types has no Array
}

// Field returns the shape of the named member, or nil if none can have that name.
func (s *Shape) Field(name string) *Shape {
	if field := s.Fields[name]; field != nil || s.nameLike(name) != "" {
		return field
	}
	return s.Other
}

// nameLike returns a declared name that equals name but for letter case, or "".
func (s *Shape) nameLike(name string) string {
	for _, declared := range s.Names {
		if strings.EqualFold(declared, name) {
			return declared
		}
	}
	return ""
}

// shapeOf describes a place where all of certain apply, and at least one of possible.
func (c *compiler) shapeOf(certain, possible []*node) *Shape {
	types := admittedByAll(certain) & admittedByAny(possible)
	certain, possible = reach(certain, (*node).always), reach(possible, (*node).possibly)
	if slices.ContainsFunc(possible, (*node).spelledOut) {
		possible = append(possible, freeForm)
	}
	key := fmt.Sprint(uint8(types), addresses(certain), addresses(possible))
	if known := c.shapes[key]; known != nil {
		return known
	}
	shape := &Shape{Types: types}
	if len(c.shapes) >= maxShapes {
		c.fail(c.nodes[0].source, "the schema's branches combine in more than %d ways; simplify it", maxShapes)
		return shape
	}
	c.shapes[key] = shape
	if types.Has(Object) {
		c.describeMembers(shape, certain, possible)
		markClosable(shape, possible)
		for _, n := range possible {
			c.checkRequirable(n, shape, possible)
		}
	}
	if types.Has(Array) {
		shape.Items = c.shapeOfItems(certain, possible)
	}
	return shape
}

func addresses(nodes []*node) []string {
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = fmt.Sprintf("%p", n)
	}
	slices.Sort(out)
	return out
}

func (c *compiler) describeMembers(shape *Shape, certain, possible []*node) {
	shape.Fields = map[string]*Shape{}
	var undeclared []*node
	for _, n := range possible {
		undeclared = n.appendUndeclared(undeclared)
		for _, name := range n.names {
			if shape.Fields[name] != nil || n.properties[name].forbidden() {
				continue
			}
			var always []*node
			for _, m := range certain {
				always = m.appendForMember(always, name)
			}
			shape.Names = append(shape.Names, name)
			shape.Fields[name] = c.shapeOf(always, possibleForMember(possible, name))
		}
	}
	if slices.ContainsFunc(undeclared, allowed) {
		shape.Other = c.shapeOf(nil, undeclared)
	}
}

func possibleForMember(possible []*node, name string) (schemas []*node) {
	for _, n := range possible {
		before := len(schemas)
		if schemas = n.appendForMember(schemas, name); len(schemas) == before {
			schemas = appendPresent(schemas, n.unevaluatedProperties)
		}
	}
	return schemas
}

func (c *compiler) shapeOfItems(certain, possible []*node) *Shape {
	var always, sometimes []*node
	for _, n := range certain {
		if len(n.prefixItems) == 0 {
			always = appendPresent(always, n.items)
		}
	}
	for _, n := range possible {
		sometimes = n.appendForItems(sometimes)
		leavesItemsToBranches := len(n.allOf)+len(n.anyOf)+len(n.oneOf) > 0
		if n.admits.Has(Array) && n.items == nil && !leavesItemsToBranches {
			sometimes = append(sometimes, untyped)
		}
	}
	return c.shapeOf(always, sometimes)
}

// checkRequirable refuses a demand for a field that would be refused if it came.
func (c *compiler) checkRequirable(n *node, shape *Shape, possible []*node) {
	check := func(name string, at *value) {
		if shape.Field(name) == nil || !slices.ContainsFunc(possibleForMember(possible, name), allowed) ||
			slices.ContainsFunc(n.appendForMember(nil, name), (*node).forbidden) {
			c.fail(at, `%s is not a field that this object accepts; correct it, or declare it under "properties"`, quote(name))
		}
	}
	for i, name := range n.required {
		check(name, n.source.member("required").children[i])
	}
	for _, d := range n.dependents {
		check(d.source.name, d.source)
		for i, name := range d.required {
			check(name, d.source.children[i])
		}
	}
}
