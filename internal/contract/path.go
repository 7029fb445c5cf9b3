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
	if isBlank(args) || args.Kind() == 'n' {
		return nil, true
	}
	dec := Decode(args)
	defer dec.Release()
	if args.Kind() != '{' || !dec.collectAt(path, &values) {
		return nil, false
	}
	return values, true
}

func (d *Decoder) collectAt(path string, values *[]string) bool {
	switch token, _ := d.ReadToken(); token.Kind() { // an error leaves it with no kind
	case '[':
		return d.until(']', func() bool { return d.collectAt(path, values) })
	case '{':
		return d.until('}', func() bool {
			token, err := d.ReadToken()
			if err != nil {
				return false
			}
			name := token.String()
			switch rest, inside := below(path, name); {
			case name == path:
				return d.collect(values)
			case inside:
				return d.collectAt(rest, values)
			}
			return d.SkipValue() == nil
		})
	}
	return false
}

func (d *Decoder) collect(values *[]string) bool {
	switch token, _ := d.ReadToken(); token.Kind() {
	case '[':
		return d.until(']', func() bool { return d.collect(values) })
	case '"', '0', 't', 'f':
		*values = append(*values, token.String())
		return true
	}
	return false
}

// until reads the rest of an array or object with next, for as long as that is content.
func (d *Decoder) until(end jsontext.Kind, next func() bool) bool {
	for d.PeekKind() != end {
		if !next() {
			return false
		}
	}
	_, err := d.ReadToken()
	return err == nil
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
