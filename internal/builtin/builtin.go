// Package builtin is the connector named gate: the operations that read or
// change the gate itself. They take the same road as any other action.
package builtin

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Name is the connector's name and type.
const Name = "gate"

// The operations.
const (
	ListAdd    = "list_add"
	ListRemove = "list_remove"
	ListFind   = "list_find"
	Freeze     = "freeze"
	Unfreeze   = "unfreeze"
	Settle     = "settle"
)

// Settings has nothing to configure. It knows the lists.
type Settings struct {
	Lists map[string]op.List `json:"-"`
}

// Resolve implements op.Settings.
func (*Settings) Resolve(strict.Place, string) {}

// Operations lists what a role may be given. The others are for people alone.
func (*Settings) Operations() []string { return []string{ListAdd, ListRemove, ListFind} }

// Bind implements op.Settings.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	switch tool.Operation {
	case Freeze:
		return &op.Operation{
			Description: "Stop every action that is not yet running.",
			Effect:      action.Reversible,
			Input:       jsontext.Value(`{"type":"object","properties":{"because":{"type":"string","maxLength":1000}}}`),
			Prepare:     prepareFreeze,
		}
	case Unfreeze:
		return &op.Operation{
			Description: "End the freeze.",
			Effect:      action.Widening,
			Input:       jsontext.Value(`{"type":"object"}`),
			Prepare:     prepareUnfreeze,
		}
	case Settle:
		return &op.Operation{
			Description: "Record what became of submitted or unknown actions. A failure frees their business keys.",
			Effect:      action.Widening,
			Input: jsontext.Value(`{"type":"object","required":["actions","outcome"],"properties":{
				"actions":{"type":"array","minItems":1,"maxItems":1000,"items":{"type":"string"}},
				"outcome":{"type":"string","enum":["succeeded","failed"]}}}`),
			Prepare: prepareSettle,
		}
	}
	return s.bindList(at, tool)
}

func changing(args any, change op.Change) (*op.Request, error) {
	request, err := op.NewRequest(args, nil)
	request.Change = &change
	return request, err
}

func prepareFreeze(args jsontext.Value, _ op.Inputs) (*op.Request, error) {
	var freeze op.Freeze
	if err := json.Unmarshal(args, &freeze); err != nil {
		return nil, err
	}
	return changing(args, op.Change{Freeze: &freeze})
}

func prepareUnfreeze(args jsontext.Value, in op.Inputs) (*op.Request, error) {
	if in.Freeze().IsZero() {
		return nil, action.Because(action.WrongState, "the gate is not frozen")
	}
	return changing(args, op.Change{Unfreeze: &op.Unfreeze{Freeze: in.Freeze()}})
}

func prepareSettle(raw jsontext.Value, in op.Inputs) (*op.Request, error) {
	var args struct {
		Actions []string     `json:"actions"`
		Outcome action.State `json:"outcome"`
	}
	if err := json.Unmarshal(raw, &args); err != nil {
		return nil, err
	}
	settlement := op.Settlement{Outcome: args.Outcome}
	seen := map[action.ID]bool{}
	for _, text := range args.Actions {
		id, err := action.ParseID(text)
		if err == nil && seen[id] {
			err = errors.New(text + " is named twice")
		}
		if err != nil {
			return nil, op.Invalid("actions", err)
		}
		seen[id] = true
		title, err := in.Unsettled(id, args.Outcome)
		if err != nil {
			return nil, fmt.Errorf("actions: %w", err)
		}
		settlement.Actions = append(settlement.Actions, op.Titled{ID: id, Title: title})
	}
	return changing(args, op.Change{Settle: &settlement})
}
