package contract

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Declares reports whether the schema names the field at a dotted path, such as
// "payee.iban". The path goes through arrays without mentioning them.
func (c *Contract) Declares(path string) bool {
	return c.shape.declares(path, map[pathFrom]bool{})
}

type pathFrom struct {
	shape *Shape
	path  string
}

func (s *Shape) declares(path string, tried map[pathFrom]bool) bool {
	if s == nil || tried[pathFrom{s, path}] {
		return false
	}
	tried[pathFrom{s, path}] = true
	for name, field := range s.Fields {
		if rest, inside := below(path, name); name == path || inside && field.declares(rest, tried) {
			return true
		}
	}
	return s.Items.declares(path, tried)
}

// below returns what is left of a path that starts with name. The name may have dots of its own.
func below(path, name string) (rest string, ok bool) {
	if rest, ok = strings.CutPrefix(path, name); ok {
		return strings.CutPrefix(rest, ".")
	}
	return "", false
}

// Values returns every scalar at a dotted path, through arrays at any level:
// strings unquoted, numbers and booleans as written. An absent field gives none.
// It is not ok, since a value would go unseen, if the path ends at an object or
// null, or meets a scalar or null on its way.
func Values(args jsontext.Value, path string) (values []string, ok bool) {
	root, refusal := parseArguments(args)
	if refusal != nil || !root.collectAt(path, &values) {
		return nil, false
	}
	return values, true
}

func (v *value) collectAt(path string, values *[]string) bool {
	for _, child := range v.children {
		ok := true
		switch rest, inside := below(path, child.name); {
		case v.kind == Array:
			ok = child.collectAt(path, values)
		case child.name == path:
			ok = child.collect(values)
		case inside:
			ok = child.collectAt(rest, values)
		}
		if !ok {
			return false
		}
	}
	return v.kind.Has(container)
}

func (v *value) collect(values *[]string) bool {
	if v.kind.Has(Object | Null) {
		return false
	}
	if v.kind != Array {
		*values = append(*values, v.text)
	}
	for _, item := range v.children {
		if !item.collect(values) {
			return false
		}
	}
	return true
}

// A Member is one name and value of a JSON object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// Members returns an object's members in order, or nil for anything but a valid
// object. Their values share the object's memory.
func Members(object jsontext.Value) []Member {
	dec := Decode(object)
	defer dec.Release()
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	var members []Member
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil
		}
		if token.Kind() == '}' {
			return members
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return nil
		}
		end := int(dec.InputOffset())
		members = append(members, Member{name, object[end-len(value) : end : end]})
	}
}
