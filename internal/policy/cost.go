package policy

import (
	"errors"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	// costLimit is counted in steps, never in time. It is room to read the
	// largest string a dozen times, or to take 200 steps for each of 10,000 items.
	costLimit = 2_000_000
	// bytesPerStep is how much text one step pays for.
	bytesPerStep = 16
)

var errTooCostly = errors.New("the rule reached its cost limit; send less data, or simplify the rule")

// pricing charges a call for the data that it touches. CEL's own prices miss
// calls on untyped values, and take size() of any string to be one step.
type pricing struct{}

func (pricing) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	cost := price(function, args) + textWeight(result)
	if function == "split" || function == "links" {
		cost += weight(result)
	}
	if function == "links" && isCollection(args[0]) {
		cost += weight(args[0])
	}
	return &cost
}

// price is what a call costs, as far as is known before it runs.
func price(function string, args []ref.Val) uint64 {
	cost := uint64(1)
	for _, arg := range args {
		cost += textWeight(arg)
	}
	if len(args) < 2 && function != "join" {
		return cost
	}
	switch function {
	case operators.Equals, operators.NotEquals:
		if isCollection(args[0]) && isCollection(args[1]) {
			return cost + weight(args[0]) + weight(args[1])
		}
		return 1 + min(textWeight(args[0]), textWeight(args[1]))
	case overloads.StartsWith, overloads.EndsWith:
		return 1 + textWeight(args[1])
	case trustedFunction, originFunction:
		return cost + 20*weight(args[1]) // a value is looked for in the instruction and on lists
	case operators.In:
		if _, ok := args[1].(traits.Lister); ok {
			return cost + weight(args[1])
		}
	case overloads.Matches:
		return cost * (4 + length(args[1])/32)
	case "indexOf", "lastIndexOf": // these compare at every position
		return cost + length(args[0])*length(args[1])/(4*bytesPerStep)
	case "replace":
		return cost + uint64(strings.Count(text(args[0]), text(args[1])))*length(args[2])/bytesPerStep
	case "join":
		return cost + weight(args[0]) + count(args[0])*length(args[len(args)-1])/bytesPerStep
	case "format":
		return cost + weight(args[1])
	}
	return cost
}

func text(v ref.Val) string {
	s, _ := v.(types.String)
	return string(s)
}

func length(v ref.Val) uint64 {
	b, _ := v.(types.Bytes)
	return uint64(len(text(v)) + len(b))
}

func textWeight(v ref.Val) uint64 { return length(v) / bytesPerStep }

func count(v ref.Val) uint64 {
	if list, ok := v.(traits.Lister); ok {
		size, _ := list.Size().(types.Int)
		return uint64(size)
	}
	return 0
}

func isCollection(v ref.Val) bool {
	switch v.(type) {
	case traits.Iterable, *types.Optional:
		return true
	}
	return false
}

// weight is the cost of reading all of v. It stops counting once past the limit.
func weight(v ref.Val) uint64 {
	if optional, ok := v.(*types.Optional); ok && optional.HasValue() {
		return weight(optional.GetValue())
	}
	total := 1 + textWeight(v)
	if collection, ok := v.(traits.Iterable); ok {
		entries, isMap := v.(traits.Mapper)
		for it := collection.Iterator(); total <= costLimit && it.HasNext() == types.True; {
			next := it.Next()
			if total += weight(next); isMap {
				total += weight(entries.Get(next))
			}
		}
	}
	return total
}
