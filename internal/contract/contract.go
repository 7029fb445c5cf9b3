// Package contract checks a tool's arguments against a JSON Schema that is
// closed at every depth: a field that no schema declares is refused.
//
// Closing is a second test beside the schema's own, never a rewrite of the
// schema, so it cannot make a schema accept more.
package contract

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Contract says which arguments a tool takes. It is safe for concurrent use.
type Contract struct {
	nodes     []*node // every sub-schema, the root first
	shape     *Shape
	shown     jsontext.Value
	takesNote bool
	setAside  map[*value]string // keywords that are shown and not checked, with their own names
}

// Check returns the arguments in canonical form, or why they are refused. The
// canonical form is compact, with members in the byte order of their names,
// strings minimally escaped and numbers as written. No input, or null, means {}.
func (c *Contract) Check(raw []byte) (canonical jsontext.Value, refusal *action.Reason) {
	defer func() {
		if recover() != nil {
			canonical, refusal = nil, action.Because(action.MalformedRequest, "the arguments could not be checked; send simpler values")
		}
	}()
	args, refusal := parseArguments(raw)
	if refusal != nil {
		return nil, refusal
	}
	args.sortMembers()
	canonical = args.appendJSON(make([]byte, 0, len(raw)))

	var note *value
	if c.takesNote {
		note = args.remove(noteField)
	}
	var r run
	broken := r.check(c.nodes[0], args)
	search := straySearch{run: &r, takesNote: c.takesNote, alreadyRefused: broken != nil}
	search.visit(c.nodes[:1], c.shape, args)
	switch {
	case search.count > 0:
		return nil, search.reason()
	case broken != nil:
		return nil, broken.reason()
	case note != nil:
		if broken := checkNote(note); broken != nil {
			return nil, broken.reason()
		}
	}
	return canonical, nil
}

func parseArguments(raw []byte) (*value, *action.Reason) {
	if len(raw) <= MaxBytes && isBlank(raw) {
		return &value{kind: Object}, nil
	}
	args, refusal := parse(raw)
	switch {
	case refusal != nil:
		return nil, refusal
	case args.kind == Null:
		return &value{kind: Object}, nil
	case args.kind != Object:
		return nil, action.Because(action.MalformedRequest, "the arguments must be a JSON object, not %s", args.kind)
	}
	return args, nil
}

func isBlank(raw []byte) bool { return len(bytes.TrimLeft(raw, " \t\r\n")) == 0 }

// Schema returns the schema to show to agents.
func (c *Contract) Schema() jsontext.Value { return c.shown.Clone() }

// Shape describes the arguments, less the note. The caller must not change it.
func (c *Contract) Shape() *Shape { return c.shape }

// Names returns the arguments that the schema declares, in its order, less the note.
func (c *Contract) Names() []string { return slices.Clone(c.shape.Names) }

// Requires reports whether every call must have the named argument.
func (c *Contract) Requires(name string) bool {
	return slices.ContainsFunc(reach(c.nodes[:1], (*node).always), func(n *node) bool {
		return slices.Contains(n.required, name)
	})
}
