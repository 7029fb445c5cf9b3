package contract

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// A value is parsed JSON that has kept its digits and knows where it stands.
type value struct {
	kind     Types
	depth    uint8
	index    int32  // in the parent, if that is an array
	name     string // in the parent, if that is an object
	text     string // a string's contents, or another scalar as written
	parent   *value
	children []*value
}

func parse(raw []byte) (*value, *action.Reason) {
	var root, open, named *value
	var spare []value // made a few at a time
	refusal := scan(raw, func(token jsontext.Token) {
		kind := token.Kind()
		if kind == '}' || kind == ']' {
			open = open.parent
			return
		}
		v := named
		if named = nil; v == nil {
			if len(spare) == 0 {
				spare = make([]value, 6)
			}
			v, spare = &spare[0], spare[1:]
			if v.parent = open; open == nil {
				root = v
			} else {
				v.depth, v.index = open.depth+1, int32(len(open.children))
				open.children = append(open.children, v)
				if open.kind == Object {
					v.name, named = token.String(), v
					return
				}
			}
		}
		if v.read(token); v.kind.Has(container) {
			open = v
		}
	})
	return root, refusal
}

func (v *value) read(token jsontext.Token) {
	switch token.Kind() {
	case '{':
		v.kind = Object
	case '[':
		v.kind = Array
	case '"':
		v.kind, v.text = String, token.String()
	case '0':
		v.text = token.String()
		v.kind = DecimalOf(v.text).Type()
	case 'n':
		v.kind, v.text = Null, "null"
	default:
		v.kind, v.text = Boolean, token.String()
	}
}

// member returns the named member of an object, or nil.
func (v *value) member(name string) *value {
	for _, child := range v.children {
		if child.name == name && v.kind == Object {
			return child
		}
	}
	return nil
}

// remove takes the named member out of an object and returns it, or nil.
func (v *value) remove(name string) *value {
	removed := v.member(name)
	v.children = slices.DeleteFunc(v.children, func(child *value) bool { return child == removed })
	return removed
}

func (v *value) sortMembers() {
	if v.kind == Object {
		slices.SortFunc(v.children, func(a, b *value) int { return strings.Compare(a.name, b.name) })
	}
	for _, child := range v.children {
		child.sortMembers()
	}
}

func (v *value) appendJSON(out []byte) []byte {
	if v.kind == String {
		return appendQuoted(out, v.text)
	}
	if !v.kind.Has(container) {
		return append(out, v.text...)
	}
	brackets := "[]"
	if v.kind == Object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range v.children {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == Object {
			out = append(appendQuoted(out, child.name), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // fails only on invalid UTF-8, which scan refuses
	return out
}

// pointer returns the JSON pointer to v.
func (v *value) pointer() jsontext.Pointer {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.kind == Array:
		return v.parent.pointer().AppendToken(strconv.Itoa(int(v.index)))
	}
	return v.parent.pointer().AppendToken(v.name)
}

// An identity is the same for two values exactly when JSON Schema calls them equal.
type identity struct {
	kind Types
	text string
}

// identities remembers those of arrays and objects, so that each is hashed once.
type identities map[*value]identity

func (known *identities) of(v *value) identity {
	switch {
	case v.kind.Has(Number):
		return identity{v.kind, DecimalOf(v.text).String()}
	case len(v.children) == 0:
		return identity{v.kind, v.text}
	}
	if id, ok := (*known)[v]; ok {
		return id
	}
	parts := make([]string, len(v.children))
	for i, child := range v.children {
		id := known.of(child)
		parts[i] = fmt.Sprintf("%d:%s%c%d:%s", len(child.name), child.name, rune(id.kind), len(id.text), id.text)
	}
	if v.kind == Object {
		slices.Sort(parts)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "")))
	if *known == nil {
		*known = identities{}
	}
	(*known)[v] = identity{v.kind, string(sum[:])}
	return (*known)[v]
}
