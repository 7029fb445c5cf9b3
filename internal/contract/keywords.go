package contract

import (
	"regexp"
	"slices"
	"strings"
)

// annotations are keywords that test nothing. Any other unknown keyword is a
// fault, because a misspelt one would silently test nothing too.
var annotations = []string{
	"$schema", "$comment", "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly",
	"contentEncoding", "contentMediaType", "contentSchema",
	"example", "nullable", "discriminator", "externalDocs", "xml", "enumNames", "enumDescriptions", "markdownDescription",
}

// needs maps a keyword to the one without which it tests nothing.
var needs = map[string]string{"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}

func (c *compiler) schema(source *value) *node {
	n := &node{source: source, types: anyType}
	c.nodes = append(c.nodes, n)
	c.targets[string(source.pointer())] = n
	switch {
	case source.kind == Object:
		for _, keyword := range source.children {
			if other, ok := needs[keyword.name]; ok && source.member(other) == nil {
				c.fail(keyword, "%q does nothing without %q; add that or remove this", keyword.name, other)
			}
			if !c.objectKeyword(n, keyword) && !c.arrayKeyword(n, keyword) && !c.generalKeyword(n, keyword) {
				c.fail(keyword, `%s is not a schema keyword that the gate knows; check its spelling, or start it with "x-"`, quote(keyword.name))
			}
		}
	case source.kind != Boolean:
		c.fail(source, `a schema is an object such as {"type": "string"}, not %s`, source.kind)
	case source.text == "false":
		n.types = 0
	}
	return n
}

func (c *compiler) generalKeyword(n *node, keyword *value) (known bool) {
	switch keyword.name {
	case "type":
		n.types = c.typesNamed(keyword)
		if nullable := n.source.member("nullable"); c.adopted && nullable != nil && nullable.text == "true" {
			n.types |= Null
		}
	case "const":
		n.choices = append(n.choices, newChoice([]*value{keyword}))
	case "enum":
		n.choices = append(n.choices, newChoice(c.inside(keyword, Array)))
	case "pattern":
		c.pattern(keyword, keyword.text)
	case "allOf":
		n.allOf = c.schemas(keyword)
	case "anyOf":
		n.anyOf = c.schemas(keyword)
	case "oneOf":
		n.oneOf = c.schemas(keyword)
	case "not":
		n.not = c.schema(keyword)
	case "if":
		n.when = c.schema(keyword)
	case "then":
		n.then = c.schema(keyword)
	case "else":
		n.orElse = c.schema(keyword)
	case "$defs", "definitions":
		for _, definition := range c.inside(keyword, Object) {
			c.schema(definition)
		}
	case "$anchor":
		if keyword.text == "" || keyword.text[0] == '/' || c.targets[keyword.text] != nil {
			c.fail(keyword, "an anchor needs a plain name of its own; rename it")
		}
		c.targets[keyword.text] = n
	case "$id":
		if n.source.parent != nil && !strings.HasPrefix(keyword.text, "#") {
			c.fail(keyword, `"$id" below the root would change what a "$ref" means; remove it`)
		}
	default:
		return keyword.name == "$ref" || strings.HasPrefix(keyword.name, "x-") ||
			slices.Contains(annotations, keyword.name) || demands[keyword.name] != ""
	}
	return true
}

func (c *compiler) objectKeyword(n *node, keyword *value) (known bool) {
	switch keyword.name {
	case "properties":
		n.properties = map[string]*node{}
		for _, property := range c.inside(keyword, Object) {
			n.names = append(n.names, property.name)
			n.properties[property.name] = c.schema(property)
		}
	case "patternProperties":
		for _, property := range c.inside(keyword, Object) {
			n.patterns = append(n.patterns, patternProperty{c.pattern(property, property.name), c.schema(property)})
		}
	case "additionalProperties":
		n.additional = c.opening(keyword)
	case "unevaluatedProperties":
		n.unevaluatedProperties = c.opening(keyword)
	case "propertyNames":
		n.propertyNames = c.schema(keyword)
	case "required":
		n.required = c.fieldNames(keyword)
	case "dependentRequired", "dependentSchemas", "dependencies":
		for _, entry := range c.inside(keyword, Object) {
			if keyword.name == "dependentRequired" || keyword.name == "dependencies" && entry.kind == Array {
				n.dependents = append(n.dependents, dependent{source: entry, required: c.fieldNames(entry)})
			} else {
				n.dependents = append(n.dependents, dependent{source: entry, schema: c.schema(entry)})
			}
		}
	default:
		return false
	}
	return true
}

func (c *compiler) arrayKeyword(n *node, keyword *value) (known bool) {
	// Before the 2020 draft, prefixItems and items were spelt items and additionalItems.
	oldTuple := func() bool {
		items := n.source.member("items")
		return items != nil && items.kind == Array && n.source.member("prefixItems") == nil
	}
	switch name := keyword.name; {
	case name == "prefixItems", name == "items" && oldTuple():
		n.prefixItems = c.schemas(keyword)
	case name == "items", name == "additionalItems" && oldTuple():
		n.items = c.schema(keyword)
	case name == "additionalItems":
		c.fail(keyword, `"additionalItems" does nothing unless "items" is an array; remove it`)
	case name == "unevaluatedItems":
		n.unevaluatedItems = c.schema(keyword)
	case name == "contains":
		n.contains = c.schema(keyword)
	default:
		return false
	}
	return true
}

// inside returns the children of a keyword's value, which must be of the given kind.
func (c *compiler) inside(keyword *value, kind Types) []*value {
	if keyword.kind != kind {
		c.fail(keyword, "%s must be %s, not %s", quote(keyword.name), kind, keyword.kind)
		return nil
	}
	return keyword.children
}

func (c *compiler) schemas(keyword *value) (nodes []*node) {
	for _, source := range c.inside(keyword, Array) {
		nodes = append(nodes, c.schema(source))
	}
	if len(nodes) == 0 {
		c.fail(keyword, "%q is empty; list a schema or remove it", keyword.name)
	}
	return nodes
}

// opening reads the schema of the members that an object does not declare.
func (c *compiler) opening(keyword *value) *node {
	n := c.schema(keyword)
	if allowed(n) && len(keyword.children) == 0 {
		return freeForm
	}
	return n
}

func (c *compiler) fieldNames(keyword *value) (names []string) {
	for _, name := range c.inside(keyword, Array) {
		if name.kind != String {
			c.fail(name, "a field's name is a string; put it in quotes")
		}
		names = append(names, name.text)
	}
	return names
}

func (c *compiler) typesNamed(keyword *value) (types Types) {
	names := []*value{keyword}
	if keyword.kind == Array && len(keyword.children) > 0 {
		names = keyword.children
	}
	for _, name := range names {
		if name.kind != String || typesByName[name.text] == 0 {
			c.fail(name, `%s is not a type; use string, integer, number, boolean, array, object or "null" in quotes`, name.excerpt())
			return anyType
		}
		types |= typesByName[name.text]
	}
	return types
}

func (c *compiler) pattern(at *value, text string) *regexp.Regexp {
	pattern, err := regexp.Compile(text)
	if err != nil {
		c.fail(at, "%.200s; use RE2 syntax", err)
	}
	return pattern
}

func newChoice(values []*value) choice {
	var known identities
	allowed := map[identity]bool{}
	for _, v := range values {
		allowed[known.of(v)] = true
	}
	return choice{values, allowed}
}
