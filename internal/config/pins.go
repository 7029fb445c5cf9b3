package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Pins returns the definitions that a connector's upstream offers, by name. It is
// called at most once for a connector, and only if one of its tools has no pin.
type Pins func(connector string, upstream op.Catalog) (map[string]jsontext.Value, error)

// Pins is the Pins that asks no upstream, and knows what this configuration has pinned.
func (c *Config) Pins(connector string, _ op.Catalog) (map[string]jsontext.Value, error) {
	pinned := map[string]jsontext.Value{}
	for name, tool := range sorted(c.Tools) {
		if tool.Connector == connector {
			pinned[tool.OperationName] = c.Document.Tools[name].Pin
		}
	}
	return pinned, nil
}

const notOffered = "the upstream offers no tool "

// OnlyUnpinned reports whether all that is wrong with a file is tools for which no pin was found.
func OnlyUnpinned(problems strict.Problems) bool {
	return !slices.ContainsFunc(problems, func(p strict.Problem) bool { return !strings.HasPrefix(p.Message, notOffered) })
}

// findPin fills in spec's pin, or reports why it cannot.
func (c *compiler) findPin(at strict.Place, spec *ToolSpec) bool {
	connector, operation, _ := strings.Cut(spec.Use, ".")
	if c.pins == nil {
		at.At("pin").Errorf("the upstream's definition of this tool is missing; `countersign apply` fetches it")
		return false
	}
	offered, asked := c.offered[connector]
	if upstream := c.root.At("connectors", connector); !asked && !upstream.Failed() {
		var err error
		if offered, err = c.pins(connector, c.Connectors[connector].(op.Catalog)); err != nil {
			upstream.Errorf("its tools could not be listed: %v. Mend that, or give each tool the pin that `countersign config show` prints", err)
		}
		c.offered[connector] = offered
	}
	if spec.Pin = offered[operation]; spec.Pin == nil && offered != nil {
		at.At("use").Errorf("%s%q; %s", notOffered, operation, choices(offered))
	}
	return spec.Pin != nil
}

// pinnedContract is the upstream's schema, closed, or else the operator's, which must fit inside it.
func (c *compiler) pinnedContract(at strict.Place, t *Tool, spec *ToolSpec) *contract.Contract {
	pinned := t.Operation.Pinned
	upstream, err := contract.Adopt(pinned.Input, pinned.Fixed...)
	if spec.Input == nil {
		if err != nil {
			at.At("input").Errorf("the upstream's schema cannot be a contract (%s); write one here", op.Abbreviate(strings.ReplaceAll(err.Error(), "\n", "; "), 300))
			return nil
		}
		for _, path := range upstream.EmptyObjects() {
			c.Warnings = append(c.Warnings, fmt.Sprintf("tools.%s: the upstream does not say which fields %q has, so an object there can have none; "+
				"to let some in, give the tool an input that lists them or says additionalProperties: true", t.Name, path))
		}
		return upstream
	}
	narrower := contractOf(at.At("input"), t, spec)
	if narrower == nil || upstream == nil {
		return narrower
	}
	for _, name := range narrower.Names() {
		if upstream.Shape().Field(name) == nil {
			at.At("input", "properties", name).Errorf("the upstream takes no such argument, or it is fixed under with; %s", strict.Choices(upstream.Names()))
		}
	}
	for _, name := range upstream.Names() {
		if upstream.Requires(name) && !narrower.Requires(name) {
			at.At("input", "required").Errorf("the upstream requires %q; require it here, or fix it under with", name)
		}
	}
	return narrower
}
