package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// demands says in words each keyword that the schema library compiles.
var demands = map[string]string{
	"minLength":        "must have at least %s characters",
	"maxLength":        "must have at most %s characters",
	"pattern":          "must match the pattern %s",
	"format":           "must have the format %s",
	"minimum":          "must be at least %s",
	"maximum":          "must be at most %s",
	"exclusiveMinimum": "must be above %s",
	"exclusiveMaximum": "must be below %s",
	"multipleOf":       "must be a multiple of %s",
	"minItems":         "must have at least %s items",
	"maxItems":         "must have at most %s items",
	"uniqueItems":      "must not repeat an item",
	"minContains":      "must have at least %s items of the required kind",
	"maxContains":      "must have at most %s items of the limited kind",
	"minProperties":    "must have at least %s fields",
	"maxProperties":    "must have at most %s fields",
}

// hintFormats are written by OpenAPI and schema generators, and test nothing.
var hintFormats = []string{
	"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64", "float", "double",
	"byte", "binary", "base64", "password", "path", "file-path", "directory-path",
}

// compileAssertions gives the schema library each node's own bounds, pattern
// and format, and no more. Never seeing a $ref, it has nothing to fetch. Nor
// does it walk arguments: on a recursive anyOf it would take exponential time.
func (c *compiler) compileAssertions() {
	parts := make([]any, len(c.nodes))
	for i, n := range c.nodes {
		part := map[string]any{}
		for _, keyword := range n.source.children {
			if demands[keyword.name] != "" {
				part[keyword.name] = keyword.scalar()
			}
		}
		if n.contains != nil {
			part["contains"] = true // or the library would skip minContains and maxContains
		}
		parts[i] = part
	}
	compiled, err := compileParts(parts)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			c.failAssertions(cause)
			return
		}
	}
	if err != nil {
		c.fail(c.nodes[0].source, "the schema is not valid: %.200s", err)
		return
	}
	for i, n := range c.nodes {
		s := compiled[i]
		n.assertions = s
		if format := n.source.member("format"); format != nil && s.Format == nil && !slices.Contains(hintFormats, format.text) {
			c.fail(format, `%s is not a format that the gate can check; correct it, or use "pattern"`, quote(format.text))
		}
	}
}

func compileParts(parts []any) ([]*jsonschema.Schema, error) {
	const name = "urn:countersign:contract"
	library := jsonschema.NewCompiler()
	library.DefaultDraft(jsonschema.Draft2020)
	library.AssertFormat()
	if err := library.AddResource(name, map[string]any{"prefixItems": parts}); err != nil {
		return nil, err
	}
	all, err := library.Compile(name)
	if err != nil {
		return nil, err
	}
	return all.PrefixItems, nil
}

func (c *compiler) failAssertions(err *jsonschema.ValidationError) {
	slices.SortStableFunc(err.Causes, func(a, b *jsonschema.ValidationError) int {
		return slices.Compare(a.InstanceLocation, b.InstanceLocation)
	})
	for _, cause := range err.Causes {
		c.failAssertions(cause)
	}
	if len(err.Causes) > 0 {
		return
	}
	at := c.nodes[0].source
	if place := err.InstanceLocation; len(place) >= 3 { // prefixItems, node, keyword
		i, _ := strconv.Atoi(place[1])
		at = c.nodes[i].source.member(place[2])
	}
	c.fail(at, "%q cannot be %s: %.200s", at.name, at.excerpt(), err.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
}

// scalar returns v as the schema library wants it. An array or object comes out empty.
func (v *value) scalar() any {
	switch v.kind {
	case String:
		return v.text
	case Integer, Fraction:
		return json.Number(v.text)
	case Boolean:
		return v.text == "true"
	case Array:
		return []any{}
	case Object:
		return map[string]any{}
	}
	return nil
}

// checkScalar applies what the library has compiled. Its own Validate costs more than all the rest of a check.
func (n *node) checkScalar(v *value) *violation {
	s := n.assertions
	switch {
	case s.Format != nil && s.Format.Validate(v.scalar()) != nil:
		return n.unmet("format", v)
	case v.kind.Has(Number):
		return n.checkBounds(v)
	case v.kind != String:
		return nil
	}
	broken := n.checkCount(v, utf8.RuneCountInString(v.text), s.MinLength, s.MaxLength, "Length")
	if broken == nil && s.Pattern != nil && !s.Pattern.MatchString(v.text) {
		return n.unmet("pattern", v)
	}
	return broken
}

func (n *node) checkBounds(v *value) *violation {
	s := n.assertions
	switch {
	case s.Minimum != nil && v.compare(s.Minimum) < 0:
		return n.unmet("minimum", v)
	case s.Maximum != nil && v.compare(s.Maximum) > 0:
		return n.unmet("maximum", v)
	case s.ExclusiveMinimum != nil && v.compare(s.ExclusiveMinimum) <= 0:
		return n.unmet("exclusiveMinimum", v)
	case s.ExclusiveMaximum != nil && v.compare(s.ExclusiveMaximum) >= 0:
		return n.unmet("exclusiveMaximum", v)
	case s.MultipleOf != nil && !new(big.Rat).Quo(v.exact(), s.MultipleOf).IsInt():
		return n.unmet("multipleOf", v)
	}
	return nil
}

func (v *value) compare(bound *big.Rat) int {
	if whole, err := strconv.ParseInt(v.text, 10, 64); err == nil && bound.IsInt() && bound.Num().IsInt64() {
		return cmp.Compare(whole, bound.Num().Int64())
	}
	return v.exact().Cmp(bound)
}

func (v *value) exact() *big.Rat {
	number, _ := new(big.Rat).SetString(v.text) // scan has bounded its length and exponent
	return number
}

// checkCount tests a count of things in v against the keywords min<things> and max<things>.
func (n *node) checkCount(v *value, count int, least, most *int, things string) *violation {
	switch {
	case least != nil && count < *least:
		return n.unmet("min"+things, v)
	case most != nil && count > *most:
		return n.unmet("max"+things, v)
	}
	return nil
}

func (n *node) unmet(keyword string, v *value) *violation {
	return &violation{at: v, cause: func() string {
		return fmt.Sprintf(demands[keyword], n.source.member(keyword).excerpt())
	}}
}
