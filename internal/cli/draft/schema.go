package draft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/op"
)

// mostParts keeps a contract small enough for a model to read.
const mostParts = 1000

var (
	errRecursive = errors.New("it contains itself")
	errFreeForm  = errors.New("it takes any fields at all, so no closed contract describes it")
	errTooLarge  = fmt.Errorf("its schema has more than %d parts", mostParts)

	// copied keywords mean in a contract what they mean in OpenAPI.
	copied         = strings.Fields("type enum const default minLength maxLength minimum maximum multipleOf minItems maxItems uniqueItems minProperties maxProperties")
	checkedFormats = strings.Fields("date date-time time duration email hostname ipv4 ipv6 uri uri-reference iri iri-reference uuid")
)

// A converter turns OpenAPI's schemas into closed contracts with no $ref.
type converter struct {
	doc            *document
	deepest, parts int
	// inside has the $refs of the schemas around this one, and merged has its own.
	inside, merged []string
	notes          []string
}

func (c *converter) leaveOut(what string, why error) {
	if note := fmt.Sprintf("Left out %s: %v.", op.Abbreviate(what, 100), why); !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

func short(description string) string { return op.Abbreviate(strings.TrimSpace(description), 300) }

func typesOf(schema object) []string {
	if single := schema.text("type"); single != "" {
		return []string{single}
	}
	return schema.texts("type")
}

// merge adds to into a schema, what it refers to, and the parts of its allOf.
func (c *converter) merge(into *object, raw jsontext.Value) error {
	if c.parts++; c.parts > mostParts {
		return errTooLarge
	}
	if raw.Kind() == 'f' {
		return errors.New("no value is allowed")
	}
	source := readObject(raw)
	for _, m := range source {
		switch earlier := into.get(m.Name); {
		case earlier == nil:
			*into = append(*into, m)
		case m.Name == "required":
			into.set(m.Name, slices.Concat(into.texts(m.Name), source.texts(m.Name)))
		case m.Name == "properties":
			all := readObject(earlier)
			for _, field := range readObject(m.Value) {
				if twin := all.get(field.Name); twin != nil && string(twin) != string(field.Value) {
					field.Value = encode(map[string][]jsontext.Value{"allOf": {field.Value, twin}})
				}
				all.set(field.Name, field.Value)
			}
			into.set(m.Name, all)
		}
	}
	parts := source.list("allOf")
	if ref := source.text("$ref"); ref != "" {
		target := c.doc.at(ref)
		if target == nil {
			return errNoTarget(ref)
		}
		if slices.Contains(c.inside, ref) {
			return errRecursive
		}
		if !slices.Contains(c.merged, ref) { // two parts of one allOf may refer to the same schema
			parts, c.merged = append(parts, target), append(c.merged, ref)
		}
	}
	for _, part := range parts {
		if err := c.merge(into, part); err != nil {
			return err
		}
	}
	return nil
}

// errReadOnly is for a field that only answers have, and needs no note.
var errReadOnly = errors.New("it is read-only")

func (c *converter) convert(raw jsontext.Value, path string, depth int) (schema object, err error) {
	var source object
	c.merged = nil
	if err := c.merge(&source, raw); err != nil {
		return nil, err
	}
	defer func(outer []string) { c.inside = outer }(c.inside)
	c.inside = slices.Concat(c.inside, c.merged)
	switch {
	case source.is("readOnly"):
		return nil, errReadOnly
	case source.text("format") == "binary":
		return nil, errors.New("it is a file")
	}
	for _, keyword := range copied {
		if value := source.get(keyword); value != nil && value.Kind() != 'n' {
			schema.set(keyword, value)
		}
	}
	c.assertions(&schema, source, path)
	if description := source.text("description"); description != "" {
		schema.set("description", short(description))
	}
	if err := c.inner(&schema, source, path, depth); err != nil {
		return nil, err
	}
	if source.is("nullable") {
		allowNull(&schema)
	}
	return schema, nil
}

func (c *converter) assertions(schema *object, source object, path string) {
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if value := source.get(bound[0]); value.Kind() == '0' {
			schema.set(bound[0], value)
		} else if i := schema.index(bound[1]); i >= 0 && source.is(bound[0]) { // as OpenAPI 3.0 writes it
			(*schema)[i].Name = bound[0]
		}
	}
	if format := source.text("format"); slices.Contains(checkedFormats, format) {
		schema.set("format", format)
	} else if format == "url" {
		schema.set("format", "uri")
	}
	if pattern := source.text("pattern"); pattern != "" {
		if _, err := regexp.Compile(pattern); err == nil {
			schema.set("pattern", pattern)
		} else {
			c.leaveOut("the pattern of "+path, errors.New("it is not RE2, so only the upstream checks it"))
		}
	}
	for _, keyword := range []string{"not", "if", "patternProperties", "prefixItems", "contains", "dependentRequired", "dependentSchemas", "propertyNames"} {
		if source.get(keyword) != nil {
			c.leaveOut(strings.TrimSuffix(keyword+" of "+path, " of "), errors.New("a draft does not carry this keyword over"))
		}
	}
}

// inner converts what a schema has inside it.
func (c *converter) inner(schema *object, source object, path string, depth int) error {
	types, forms := typesOf(source), slices.Concat(source.list("anyOf"), source.list("oneOf"))
	isObject := slices.Contains(types, "object") || source.get("properties") != nil
	if (isObject || slices.Contains(types, "array")) && depth >= c.deepest {
		return errors.New("it is nested too deep")
	}
	if items := source.get("items"); items != nil {
		converted, err := c.convert(items, path, depth+1)
		if err != nil {
			return err
		}
		schema.set("items", converted)
	}
	var kept []object
	var fault error
	for _, form := range forms {
		if converted, err := c.convert(form, path, depth); err != nil {
			fault = err
		} else if len(converted) > 0 {
			kept = append(kept, converted)
		}
	}
	switch described := source.get("properties") != nil; {
	case kept != nil && fault != nil:
		c.leaveOut(strings.TrimSuffix("one form of "+path, " of "), fault)
		fallthrough
	case kept != nil:
		schema.set("anyOf", kept) // with keywords left out, a value could fit two forms of a oneOf
	case fault != nil && !described:
		return fault
	}
	if !isObject {
		return nil
	}
	if types == nil && forms == nil && source.get("items") == nil { // specs leave it unsaid, and a contract would then take anything else too
		schema.set("type", "object")
	}
	if err := c.fields(schema, source, path, depth); err != nil {
		return err
	}
	if schema.get("properties") == nil && schema.get("additionalProperties") == nil && kept == nil && source.get("additionalProperties").Kind() != 'f' {
		return errFreeForm
	}
	return nil
}

func (c *converter) fields(schema *object, source object, path string, depth int) error {
	var fields object
	var required []string
	for _, field := range readObject(source.get("properties")) {
		at, needed := strings.TrimPrefix(path+"."+field.Name, "."), slices.Contains(source.texts("required"), field.Name)
		switch converted, err := c.convert(field.Value, at, depth+1); {
		case c.parts > mostParts:
			return errTooLarge
		case errors.Is(err, errReadOnly):
		case err != nil && needed:
			return fmt.Errorf("the required field %.60q: %w", field.Name, err)
		case err != nil:
			c.leaveOut(at, err)
		default:
			if fields.set(field.Name, converted); needed {
				required = append(required, field.Name)
			}
		}
	}
	if required != nil {
		schema.set("required", required)
	}
	if fields != nil {
		schema.set("properties", fields)
	}
	// A map whose values have a type, such as labels, stays a map.
	if values := source.get("additionalProperties"); fields == nil && len(readObject(values)) > 0 {
		converted, err := c.convert(values, path, depth+1)
		if err != nil {
			return err
		}
		if converted.get("type") != nil || converted.get("anyOf") != nil {
			schema.set("additionalProperties", converted)
		}
	}
	return nil
}

func allowNull(schema *object) {
	if types := typesOf(*schema); types != nil && !slices.Contains(types, "null") {
		schema.set("type", append(types, "null"))
	}
	if values := schema.list("enum"); values != nil && !slices.ContainsFunc(values, func(v jsontext.Value) bool { return v.Kind() == 'n' }) {
		schema.set("enum", append(values, jsontext.Value("null")))
	}
	if forms := schema.list("anyOf"); forms != nil {
		schema.set("anyOf", append(forms, jsontext.Value(`{"type":"null"}`)))
	}
}
