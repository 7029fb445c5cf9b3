package contract

import (
	"fmt"
	"slices"
)

// A run is one validation. It stops at the first violation and remembers each
// branch's verdict, so its cost is bounded by schema size times argument size.
type run struct {
	verdicts   map[trial]*violation
	identities identities
}

type trial struct {
	schema *node
	value  *value
}

// check applies the schema as JSON Schema defines it, with no closing.
func (r *run) check(n *node, v *value) *violation {
	switch {
	case n == freeForm:
		return nil
	case n.forbidden():
		return forbidden(v)
	case !n.types.Has(v.kind):
		return wrongType(v, n.types)
	}
	for _, choice := range n.choices {
		if !choice.allowed[r.identities.of(v)] {
			return notAChoice(v, choice)
		}
	}
	if n.admits != 0 && !n.admits.Has(v.kind) {
		return wrongType(v, n.admits)
	}
	var broken *violation
	switch v.kind {
	case Object:
		broken = r.checkObject(n, v)
	case Array:
		broken = r.checkArray(n, v)
	default:
		broken = n.checkScalar(v)
	}
	if broken == nil {
		broken = r.checkBranches(n, v)
	}
	if broken == nil && n.unevaluated(v) != nil {
		broken = r.checkUnevaluated(n, v)
	}
	return broken
}

// checkOnce is check for a schema that may be asked about the same value again.
func (r *run) checkOnce(n *node, v *value) *violation {
	if !n.admits.Has(v.kind) && n.admits != 0 || len(v.children) == 0 && len(n.branches) == 0 && n.not == nil {
		return r.check(n, v) // cheaper than remembering
	}
	broken, known := r.verdicts[trial{n, v}]
	if !known {
		broken = r.check(n, v)
		if r.verdicts == nil {
			r.verdicts = map[trial]*violation{}
		}
		r.verdicts[trial{n, v}] = broken
	}
	return broken
}

func (r *run) passes(n *node, v *value) bool { return n.admits.Has(v.kind) && r.checkOnce(n, v) == nil }

func (r *run) checkObject(n *node, v *value) *violation {
	// A field with a fixed value tells the forms of an anyOf apart, so it goes first.
	for _, member := range v.children {
		if p := n.properties[member.name]; p != nil && len(p.choices) > 0 && !member.kind.Has(container) {
			if broken := r.check(p, member); broken != nil {
				return broken
			}
		}
	}
	if broken := checkRequired(v, n.required); broken != nil {
		return broken
	}
	for _, d := range n.dependents {
		if v.member(d.source.name) != nil {
			if broken := checkRequired(v, d.required); broken != nil {
				return broken
			}
		}
	}
	if n.propertyNames != nil {
		for _, member := range v.children {
			if broken := r.check(n.propertyNames, &value{kind: String, text: member.name}); broken != nil {
				return &violation{at: member, cause: func() string { return "has a name that " + broken.cause() }}
			}
		}
	}
	if broken := n.checkCount(v, len(v.children), n.assertions.MinProperties, n.assertions.MaxProperties, "Properties"); broken != nil {
		return broken
	}
	return r.checkChildren(n, v)
}

func checkRequired(v *value, names []string) *violation {
	for _, name := range names {
		if v.member(name) == nil {
			return &violation{at: &value{parent: v, name: name, depth: v.depth}, cause: func() string { return "is required; add it" }}
		}
	}
	return nil
}

func (r *run) checkArray(n *node, v *value) *violation {
	if broken := n.checkCount(v, len(v.children), n.assertions.MinItems, n.assertions.MaxItems, "Items"); broken != nil {
		return broken
	}
	if broken := r.checkChildren(n, v); broken != nil {
		return broken
	}
	if n.assertions.UniqueItems {
		seen := map[identity]int{}
		for i, item := range v.children {
			id := r.identities.of(item)
			if first, repeated := seen[id]; repeated {
				return &violation{at: v, cause: func() string {
					return fmt.Sprintf("%s, and items %d and %d are the same", demands["uniqueItems"], first, i)
				}}
			}
			seen[id] = i
		}
	}
	if n.contains == nil {
		return nil
	}
	matches := 0
	for _, item := range v.children {
		if r.passes(n.contains, item) {
			matches++
		}
	}
	if matches == 0 && n.assertions.MinContains == nil {
		return &violation{at: v, cause: func() string { return "must have an item like " + n.contains.source.excerpt() }}
	}
	return n.checkCount(v, matches, n.assertions.MinContains, n.assertions.MaxContains, "Contains")
}

func (r *run) checkChildren(n *node, v *value) *violation {
	schemas := make([]*node, 0, 4)
	for _, child := range v.children {
		for _, schema := range n.appendFor(schemas, child) {
			if broken := r.check(schema, child); broken != nil {
				return broken
			}
		}
	}
	return nil
}

func (r *run) checkBranches(n *node, v *value) *violation {
	for _, branch := range r.binding(n, v) {
		if broken := r.checkOnce(branch, v); broken != nil {
			return broken
		}
	}
	passes := func(branch *node) bool { return r.passes(branch, v) }
	if len(n.anyOf) > 0 && !slices.ContainsFunc(n.anyOf, passes) {
		return r.nearestMiss(n.anyOf, v)
	}
	if len(n.oneOf) > 0 {
		first := slices.IndexFunc(n.oneOf, passes)
		if first < 0 {
			return r.nearestMiss(n.oneOf, v)
		}
		if slices.ContainsFunc(n.oneOf[first+1:], passes) {
			return &violation{at: v, cause: func() string { return "must fit exactly one of the allowed forms, not several" }}
		}
	}
	if n.not != nil && passes(n.not) {
		return &violation{at: v, cause: func() string { return "must not fit " + n.not.source.excerpt() }}
	}
	return nil
}

// binding returns the branches of n that v must pass.
func (r *run) binding(n *node, v *value) []*node {
	branches := slices.Clip(n.allOf)
	switch {
	case n.when == nil:
	case r.passes(n.when, v):
		branches = appendPresent(branches, n.when, n.then)
	default:
		branches = appendPresent(branches, n.orElse)
	}
	for _, d := range n.dependents {
		if v.member(d.source.name) != nil {
			branches = appendPresent(branches, d.schema)
		}
	}
	return branches
}

// describing returns schemas and those of their branches that describe v. Where
// v fits no alternative it is refused anyway, and all of them count.
func (r *run) describing(schemas []*node, v *value) []*node {
	if len(schemas) == 1 && len(schemas[0].branches) == 0 {
		return schemas
	}
	return reach(schemas, func(n *node) []*node {
		branches := r.binding(n, v)
		for _, alternatives := range [][]*node{n.anyOf, n.oneOf} {
			before := len(branches)
			for _, alternative := range alternatives {
				if r.passes(alternative, v) {
					branches = append(branches, alternative)
				}
			}
			if len(branches) == before {
				branches = append(branches, alternatives...)
			}
		}
		return branches
	})
}

// appendEvaluating appends the schemas that a child gets from those describing its parent.
func (r *run) appendEvaluating(out, describing []*node, child *value) []*node {
	for _, n := range describing {
		out = n.appendFor(out, child)
		if n.contains != nil && child.parent.kind == Array && r.passes(n.contains, child) {
			out = append(out, n.contains)
		}
	}
	return out
}

func (r *run) checkUnevaluated(n *node, v *value) *violation {
	describing := r.describing([]*node{n}, v)
	if slices.ContainsFunc(describing[1:], func(branch *node) bool { return branch.unevaluated(v) != nil }) {
		return nil // that branch has left nothing unevaluated
	}
	for _, child := range v.children {
		if len(r.appendEvaluating(nil, describing, child)) == 0 {
			if broken := r.check(n.unevaluated(v), child); broken != nil {
				return broken
			}
		}
	}
	return nil
}

// nearestMiss explains why v fits no alternative, by the one most likely meant.
func (r *run) nearestMiss(alternatives []*node, v *value) *violation {
	var nearest violation
	best, plausible := -1, 0
	for _, alternative := range alternatives {
		broken := r.checkOnce(alternative, v)
		score := 0
		switch {
		case !alternative.admits.Has(v.kind):
		case broken.wrongChoice && broken.at.depth <= v.depth+1:
			score = 1
		default:
			score = 2 + int(broken.at.depth)
			plausible++
		}
		if score > best {
			nearest, best = *broken, score
		}
	}
	nearest.oneOfSeveral = nearest.oneOfSeveral || plausible != 1
	return &nearest
}
