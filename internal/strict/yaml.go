package strict

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on a YAML document. Aliases count at their full size.
const (
	MaxBytes = 8 << 20
	maxDepth = 100
)

// FromYAML turns one YAML document into JSON, with every number's digits kept,
// and teaches the report where each value stood. It returns nil if the text is not YAML.
func (r *Report) FromYAML(source []byte) jsontext.Value {
	root := r.Root()
	r.positions = map[jsontext.Pointer]position{"": {1, 1}}
	if len(source) > MaxBytes {
		root.Errorf("the file is larger than the limit of %d MiB", MaxBytes>>20)
		return nil
	}
	source, readable := r.text(source)
	if !readable {
		return nil
	}
	tokens := lexer.Tokenize(string(source))
	if !r.checkTokens(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		at := syntax.GetToken().Position
		r.positions[""] = position{at.Line, at.Column}
		if err = errors.New(syntax.GetMessage()); strings.Contains(syntax.GetMessage(), "'\t'") {
			err = errors.New("this line is indented with a tab; use spaces")
		}
	}
	if err != nil {
		root.Errorf("not valid YAML: %v", err)
		return nil
	}
	var bodies []ast.Node
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body != nil && !directive {
			bodies = append(bodies, doc.Body)
		}
	}
	if len(bodies) == 0 {
		root.Errorf("the file is empty, or has only comments")
		return nil
	}
	if len(bodies) > 1 {
		root.Errorf("expected one YAML document, found %d", len(bodies))
		return nil
	}
	c := converter{anchors: map[string][]byte{}}
	c.value(root, bodies[0], 0)
	return c.out
}

type converter struct {
	out     []byte
	anchors map[string][]byte
}

func (c *converter) value(at Place, node ast.Node, depth int) {
	if depth > maxDepth || len(c.out) > MaxBytes {
		c.refuse(at, "the document is nested deeper than 100 levels, or its aliases make it larger than 8 MiB")
		return
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		c.mapping(at, n.Values, depth)
	case *ast.MappingValueNode:
		c.mapping(at, []*ast.MappingValueNode{n}, depth)
	case *ast.SequenceNode:
		c.out = append(c.out, '[')
		for i, item := range n.Values {
			if i > 0 {
				c.out = append(c.out, ',')
			}
			mark(at.Item(i), item)
			c.value(at.Item(i), item, depth+1)
		}
		c.out = append(c.out, ']')
	case *ast.AnchorNode:
		start := len(c.out)
		c.value(at, n.Value, depth)
		c.anchors[n.Name.GetToken().Value] = c.out[start:]
	case *ast.AliasNode:
		if anchored, ok := c.anchors[n.Value.GetToken().Value]; ok {
			c.out = append(c.out, anchored...)
		} else {
			c.refuse(at, "no anchor of this name stands before the alias")
		}
	case *ast.NullNode:
		c.out = append(c.out, "null"...)
	case *ast.BoolNode:
		c.out = append(c.out, jsontext.Bool(n.Value).String()...)
	case *ast.LiteralNode:
		c.quote(n.Value.Value)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode:
		// Only JSON's spelling is a number, so a postcode such as 01234 is not read as octal.
		scalar := n.GetToken()
		if raw := jsontext.Value(scalar.Value); scalar.Indicator != token.QuotedScalarIndicator && raw.Kind() == '0' && raw.IsValid() {
			c.out = append(c.out, raw...)
		} else {
			c.quote(scalar.Value)
		}
	default:
		c.refuse(at, "YAML tags and special numbers are not supported; write a plain or quoted value")
	}
}

func (c *converter) mapping(at Place, pairs []*ast.MappingValueNode, depth int) {
	c.out = append(c.out, '{')
	seen := map[string]bool{}
	for _, pair := range pairs {
		key := pair.Key.GetToken().Value
		mark(at.At(key), pair.Key)
		_, scalar := pair.Key.(ast.ScalarNode)
		if decorated := pair.Key.GetToken().Indicator == token.NodePropertyIndicator; !scalar || decorated || pair.Key.IsMergeKey() {
			at.At(key).Errorf("merged, tagged, anchored and complex keys are not supported; write each key out")
			continue
		}
		if seen[key] {
			at.At(key).Errorf("this key is written twice; keep one")
			continue
		}
		if len(seen) > 0 {
			c.out = append(c.out, ',')
		}
		seen[key] = true
		c.quote(key)
		c.out = append(c.out, ':')
		c.value(at.At(key), pair.Value, depth+1)
	}
	c.out = append(c.out, '}')
}

func (c *converter) quote(text string) {
	c.out, _ = jsontext.AppendQuote(c.out, text) // invalid UTF-8 is replaced
}

func (c *converter) refuse(at Place, why string) {
	at.Errorf("%s", why)
	c.out = append(c.out, "null"...)
}

func mark(at Place, node ast.Node) {
	if mapping, ok := node.(*ast.MappingNode); ok && len(mapping.Values) > 0 && !mapping.IsFlowStyle {
		node = mapping.Values[0].Key // a block mapping's own token is its first colon
	}
	p := node.GetToken().Position
	at.report.positions[at.pointer] = position{p.Line, p.Column}
}
