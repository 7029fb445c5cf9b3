package contract

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// structural keywords say which fields exist. Without one of them a contract would refuse what its schema describes.
var structural = []string{"properties", "additionalProperties", "items", "prefixItems", "$ref", "$defs", "definitions", "allOf", "anyOf", "oneOf"}

// Adopt is Compile for a schema that an upstream wrote, and that the operator cannot mend. A keyword
// that the gate cannot check, such as a pattern that looks ahead, is shown and left to the upstream.
// The contract is closed all the same. The named arguments are taken out of it.
func Adopt(schema jsontext.Value, without ...string) (*Contract, error) {
	source, refusal := parse(schema)
	if refusal != nil {
		return nil, errors.Join(&SchemaError{Message: refusal.Message})
	}
	for _, name := range without {
		source.undeclare(name)
	}
	setAside := map[*value]string{}
	// One fault can hide the next, but only from stage to stage of compiling.
	for stagesLeft := 8; ; stagesLeft-- {
		c := newCompiler()
		c.adopted = true
		contract, err := c.compile(source)
		if err == nil {
			contract.setAside = setAside
			contract.shown = contract.show()
			return contract, nil
		}
		if stagesLeft == 0 || !c.setFaultsAside(setAside) {
			return nil, err
		}
	}
}

func (v *value) undeclare(name string) {
	if properties := v.member("properties"); properties != nil {
		properties.remove(name)
	}
	if required := v.member("required"); required != nil {
		required.children = slices.DeleteFunc(required.children, func(item *value) bool { return item.text == name })
	}
}

// setFaultsAside turns each keyword at fault into one that tests nothing, and reports whether there was any.
func (c *compiler) setFaultsAside(setAside map[*value]string) (found bool) {
	schemas := map[*value]bool{}
	for _, n := range c.nodes {
		schemas[n.source] = true
	}
	for keyword := range c.faulty {
		for keyword.parent != nil && !schemas[keyword.parent] {
			keyword = keyword.parent
		}
		switch _, done := setAside[keyword]; {
		case done || keyword.parent == nil:
		case keyword.kind == Null: // some encoders write a null for what is absent
			keyword.parent.remove(keyword.name)
			found = true
		case !slices.Contains(structural, keyword.name):
			setAside[keyword], keyword.name, found = keyword.name, "x-unchecked-"+keyword.name, true
		}
	}
	return found
}

// EmptyObjects returns the paths of the arguments that can be an object, and then only one with nothing in it.
func (c *Contract) EmptyObjects() (paths []string) {
	seen := map[*Shape]bool{}
	var visit func(s *Shape, path string)
	visit = func(s *Shape, path string) {
		if s == nil || seen[s] {
			return
		}
		if seen[s] = true; s.Types.Has(Object) && len(s.Names) == 0 && s.Other == nil && path != "" {
			paths = append(paths, path[1:])
		}
		for _, name := range s.Names {
			visit(s.Fields[name], path+"."+name)
		}
		visit(s.Items, path)
	}
	visit(c.shape, "")
	return paths
}
