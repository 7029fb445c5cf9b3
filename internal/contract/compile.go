package contract

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxSubschemas bounds the work of compiling a schema that an upstream supplies.
const maxSubschemas = 5000

// A SchemaError is one fault in a schema.
type SchemaError struct {
	Pointer string // JSON pointer into the schema; empty for the whole of it
	Message string
}

func (e *SchemaError) Error() string {
	if e.Pointer == "" {
		return e.Message
	}
	return e.Pointer + ": " + e.Message
}

// Compile reads the JSON Schema of a tool's arguments. No schema means no
// arguments. Its error joins one *SchemaError for each fault.
func Compile(schema jsontext.Value) (*Contract, error) {
	if isBlank(schema) {
		schema = jsontext.Value("{}")
	}
	source, refusal := parse(schema)
	if refusal != nil {
		return nil, errors.Join(&SchemaError{Message: refusal.Message})
	}
	return newCompiler().compile(source)
}

func newCompiler() *compiler {
	return &compiler{targets: map[string]*node{}, shapes: map[string]*Shape{}, faulty: map[*value]bool{}}
}

func (c *compiler) compile(source *value) (*Contract, error) {
	root := c.schema(source)
	if source.kind == Boolean || !root.types.Has(Object) {
		c.fail(source, `arguments are an object; start the schema with "type": "object"`)
	}
	if len(c.nodes) > maxSubschemas {
		c.fail(source, "the schema has more than %d parts; simplify it", maxSubschemas)
		return nil, errors.Join(c.faults...)
	}
	c.compileAssertions()
	c.link()
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	if !root.admits.Has(Object) {
		c.fail(source, "arguments are an object, and no object can pass this schema; describe one")
	}
	anObject := &node{types: Object, admits: Object}
	contract := &Contract{nodes: c.nodes, shape: c.shapeOf([]*node{root, anObject}, []*node{root})}
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	keepTestsOpen(c.nodes)
	contract.shown = contract.show()
	return contract, nil
}

type compiler struct {
	nodes   []*node
	targets map[string]*node // by what follows the # of a $ref
	shapes  map[string]*Shape
	faults  []error
	faulty  map[*value]bool
	adopted bool // the schema is an upstream's
}

// fail records a fault, unless its place already has one.
func (c *compiler) fail(at *value, format string, args ...any) {
	if !c.faulty[at] {
		c.faulty[at] = true
		c.faults = append(c.faults, &SchemaError{string(at.pointer()), fmt.Sprintf(format, args...)})
	}
}

// link follows each $ref, then works out each node's branches and types.
func (c *compiler) link() {
	for _, n := range c.nodes {
		if ref := n.source.member("$ref"); ref != nil {
			n.allOf = appendPresent(n.allOf, c.target(ref))
		}
		n.branches = appendPresent(slices.Concat(n.allOf, n.anyOf, n.oneOf), n.when, n.then, n.orElse)
		for _, d := range n.dependents {
			n.branches = appendPresent(n.branches, d.schema)
		}
	}
	finished := map[*node]bool{}
	for _, n := range c.nodes {
		c.narrow(n, finished)
	}
}

func (c *compiler) target(ref *value) *node {
	escaped, local := strings.CutPrefix(ref.text, "#")
	fragment, err := url.PathUnescape(escaped)
	switch {
	case !local:
		c.fail(ref, `%s is outside this schema, and nothing is ever fetched; copy it under "$defs"`, quote(ref.text))
	case err != nil || c.targets[fragment] == nil:
		c.fail(ref, `%s names no part of this schema; write it like "#/$defs/name"`, quote(ref.text))
	default:
		return c.targets[fragment]
	}
	return nil
}

// narrow sets n.admits. finished is false for the nodes that it is still inside.
func (c *compiler) narrow(n *node, finished map[*node]bool) {
	if done, seen := finished[n]; seen {
		if !done {
			c.fail(n.source, "this schema refers to itself without end; put the $ref under a property or an item")
		}
		return
	}
	finished[n] = false
	for _, branch := range appendPresent(slices.Clone(n.branches), n.not) {
		c.narrow(branch, finished)
	}
	finished[n] = true

	n.admits = n.types & admittedByAll(n.allOf)
	for _, alternatives := range [][]*node{n.anyOf, n.oneOf} {
		if len(alternatives) > 0 {
			n.admits &= admittedByAny(alternatives)
		}
	}
	for _, choice := range n.choices {
		var listed Types
		for _, v := range choice.values {
			listed |= v.kind
		}
		n.admits &= listed
	}
}

func admittedByAll(nodes []*node) Types {
	types := anyType
	for _, n := range nodes {
		types &= n.admits
	}
	return types
}

func admittedByAny(nodes []*node) (types Types) {
	for _, n := range nodes {
		types |= n.admits
	}
	return types
}
