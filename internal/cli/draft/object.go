package draft

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
)

// An object is a JSON object, in its own order and with its own digits.
type object []member

type member = contract.Member

func readObject(raw jsontext.Value) object { return contract.Members(raw) }

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.Name == name })
}

func (o object) get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

func (o object) text(name string) (text string) {
	_ = json.Unmarshal(o.get(name), &text) // anything else says nothing
	return text
}

func (o object) list(name string) (items []jsontext.Value) {
	_ = json.Unmarshal(o.get(name), &items) // anything else has none
	return items
}

func (o object) texts(name string) (texts []string) {
	_ = json.Unmarshal(o.get(name), &texts) // anything else has none
	return texts
}

func (o object) is(name string) bool { return o.get(name).Kind() == 't' }

func (o *object) set(name string, value any) {
	if i := o.index(name); i >= 0 {
		(*o)[i].Value = encode(value)
	} else {
		*o = append(*o, member{Name: name, Value: encode(value)})
	}
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = string(encode(m.Name)) + ":" + string(m.Value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// A document is JSON that refers to its own parts.
type document struct {
	root   jsontext.Value
	opened map[jsontext.Pointer]map[string]jsontext.Value
}

func newDocument(root jsontext.Value) *document {
	return &document{root, map[jsontext.Pointer]map[string]jsontext.Value{}}
}

// at returns the part that a $ref names, or nil. Nothing is ever fetched.
func (d *document) at(ref string) jsontext.Value {
	fragment, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(fragment)
	if !local || err != nil {
		return nil
	}
	value, path := d.root, jsontext.Pointer("")
	for token := range jsontext.Pointer(pointer).Tokens() {
		parts, opened := d.opened[path]
		if !opened {
			parts = map[string]jsontext.Value{}
			var items []jsontext.Value
			if json.Unmarshal(value, &items) != nil {
				_ = json.Unmarshal(value, &parts) // a scalar has no parts
			}
			for i, item := range items {
				parts[strconv.Itoa(i)] = item
			}
			d.opened[path] = parts
		}
		value, path = parts[token], path.AppendToken(token)
	}
	return value
}

// follow returns an object, or the one that it refers to, after the members that stand beside the $ref.
func (d *document) follow(raw jsontext.Value) (found object, err error) {
	for range 32 {
		next := readObject(raw)
		for _, m := range next {
			if m.Name != "$ref" && found.index(m.Name) < 0 {
				found = append(found, m)
			}
		}
		ref := next.text("$ref")
		if ref == "" {
			return found, nil
		}
		if raw = d.at(ref); raw == nil {
			return nil, errNoTarget(ref)
		}
	}
	return nil, errRecursive
}

func errNoTarget(ref string) error {
	return fmt.Errorf("it refers to %.80q, which is not in this file, and nothing is fetched", ref)
}
