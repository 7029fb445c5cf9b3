package contract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
)

// straysNamed is how many unexpected fields a message names.
const straysNamed = 3

// A straySearch closes the contract: it finds the fields that no schema
// describing their object declares or opens the object to.
type straySearch struct {
	*run
	takesNote      bool
	alreadyRefused bool

	count  int
	first  []*value
	advice string // about the first
}

// visit searches v, to which schemas apply. Its shape is nil where nothing may stand.
func (s *straySearch) visit(schemas []*node, shape *Shape, v *value) {
	if shape == nil {
		shape = &Shape{}
	}
	if s.alreadyRefused && !shape.Types.Has(v.kind) {
		return // the wrong type is the better explanation
	}
	describing := s.describing(schemas, v)
	if slices.ContainsFunc(describing, (*node).spelledOut) {
		return
	}
	var own []*node
	for _, child := range v.children {
		if v.kind == Array && len(child.children) == 0 {
			continue
		}
		own = s.schemasOf(child, describing, own[:0])
		inner := shape.Items
		if v.kind == Object {
			if meant := s.differentCase(shape, child); meant != "" || len(own) == 0 {
				s.found(child, meant, describing)
				continue
			}
			inner = shape.Field(child.name)
		}
		if len(child.children) > 0 {
			s.visit(own, inner, child)
		}
	}
}

// schemasOf returns the schemas that let a child in, reusing the space of buffer.
func (s *straySearch) schemasOf(child *value, describing, buffer []*node) []*node {
	own := s.appendEvaluating(buffer, describing, child)
	if len(own) == 0 {
		for _, n := range describing {
			own = appendPresent(own, n.unevaluated(child.parent))
		}
	}
	own = slices.DeleteFunc(own, (*node).forbidden)
	// One schema's openness does not open a field that another has described.
	if slices.ContainsFunc(own, func(n *node) bool { return n != freeForm }) {
		own = slices.DeleteFunc(own, func(n *node) bool { return n == freeForm })
	}
	return own
}

// differentCase returns the declared name that an upstream which ignores letter
// case would take the member for, or "".
func (s *straySearch) differentCase(shape *Shape, member *value) string {
	if shape.Fields[member.name] != nil {
		return ""
	}
	if s.notesBeside(member) && strings.EqualFold(member.name, noteField) {
		return noteField
	}
	return shape.nameLike(member.name)
}

func (s *straySearch) notesBeside(member *value) bool { return s.takesNote && member.depth == 1 }

func (s *straySearch) found(stray *value, meant string, describing []*node) {
	if s.count++; s.count <= straysNamed {
		s.first = append(s.first, stray)
	}
	if s.count > 1 {
		return
	}
	if meant != "" {
		s.advice = fmt.Sprintf("letter case matters: write %s", quote(meant))
		return
	}
	var accepted []string
	accept := func(words string) {
		if !slices.Contains(accepted, words) {
			accepted = append(accepted, words)
		}
	}
	for _, n := range describing {
		for _, name := range n.names {
			if allowed(n.properties[name]) {
				accept(quote(name))
			}
		}
		for _, p := range n.patterns {
			if allowed(p.schema) {
				accept("names matching " + quote(p.pattern.String()))
			}
		}
	}
	if s.notesBeside(stray) {
		accept(quote(noteField))
	}
	place := ""
	if stray.depth > 1 {
		place = " in " + stray.parent.subject()
	}
	if s.advice = "no field is accepted" + place; len(accepted) > 0 {
		s.advice = "the fields accepted" + place + " are " + list(accepted)
	}
}

func (s *straySearch) reason() *action.Reason {
	noun, names := "field", make([]string, len(s.first))
	for i, stray := range s.first {
		names[i] = stray.subject()
	}
	if s.count > 1 {
		noun = "fields"
	}
	return action.Because(action.UnexpectedField, "unexpected %s %s%s; %s", noun, strings.Join(names, ", "), andMore(s.count-len(names)), s.advice)
}
