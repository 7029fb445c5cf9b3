package mcp

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A Pin is the part of a tool's definition that says what it does. Icons and the like are neither kept nor shown.
type Pin struct {
	Title       string         `json:"title,omitzero"`
	Description string         `json:"description,omitzero"`
	Input       jsontext.Value `json:"inputSchema,omitzero"`
	Output      jsontext.Value `json:"outputSchema,omitzero"`
	// Annotations are the upstream's hints. Nothing is decided by them, but a change in them is news.
	Annotations jsontext.Value `json:"annotations,omitzero"`
}

func readPin(definition jsontext.Value) (*op.Pinned, error) {
	var pin Pin
	if json.Unmarshal(definition, &pin) != nil || pin.Input.Kind() != '{' {
		return nil, errors.New("this is not a tool's definition, with an inputSchema; remove the pin to have it fetched")
	}
	if pin.Output.Kind() != '{' {
		pin.Output = nil
	}
	kept, err := op.Encode(pin)
	sorted := kept.Clone()
	err = errors.Join(err, sorted.Format(jsontext.ReorderRawObjects(true)))
	return &op.Pinned{Definition: kept, Digest: action.Sum(sorted), Title: pin.Title, Description: pin.Description, Input: pin.Input, Output: pin.Output}, err
}

// details is the call as it is sent.
type details struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}

// Bind implements op.Settings. A tool's `with` has arguments that the agent can neither see nor replace.
func (*Settings) Bind(at strict.Place, t op.Tool) *op.Operation {
	pinned, err := readPin(t.Pin)
	if err != nil {
		at.At("pin").Errorf("%v", err)
		return nil
	}
	var fixed map[string]jsontext.Value
	at.At("with").Decode(t.With, &fixed)
	pinned.Fixed = slices.Sorted(maps.Keys(fixed))
	if len(fixed) > 0 {
		// A misspelt name would leave the real argument to the agent.
		upstream, err := contract.Adopt(pinned.Input)
		for _, name := range pinned.Fixed {
			if err == nil && upstream.Shape().Field(name) == nil {
				at.At("with", name).Errorf("the upstream takes no such argument; %s", strict.Choices(upstream.Names()))
			}
		}
	}
	return &op.Operation{Description: pinned.Description, Pinned: pinned, NoInputs: true, Prepare: func(args jsontext.Value, _ op.Inputs) (*op.Request, error) {
		sent, err := withFixed(args, fixed)
		if err != nil {
			return nil, err
		}
		return op.NewRequest(args, details{t.Operation, sent})
	}}
}

func withFixed(args jsontext.Value, fixed map[string]jsontext.Value) (jsontext.Value, error) {
	if len(fixed) == 0 {
		return args, nil
	}
	all := maps.Clone(fixed)
	for _, arg := range contract.Members(args) {
		for name := range fixed {
			if strings.EqualFold(name, arg.Name) {
				return nil, op.Invalid(fmt.Sprintf("%.64q", arg.Name), errors.New("is fixed by the tool, and cannot be given"))
			}
		}
		all[arg.Name] = arg.Value
	}
	return op.Encode(all)
}
