package policy

import (
	"fmt"
	"math"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
)

// convertArgs gives each value the CEL type that its shape promised the type
// checker. A value that cannot have it becomes an error for whoever reads it.
func convertArgs(args jsontext.Value, shape *contract.Shape) ref.Val {
	if len(args) == 0 {
		return newObject(nil)
	}
	dec := contract.Decode(args)
	defer dec.Release()
	converted, err := convert(&dec.Decoder, shape)
	if err != nil {
		return types.NewErr("the arguments are not valid JSON")
	}
	return converted
}

func convert(dec *jsontext.Decoder, shape *contract.Shape) (ref.Val, error) {
	if shape == nil || !shape.Types.Has(typesOfKind[dec.PeekKind()]) {
		return outsideContract(), dec.SkipValue()
	}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return convertObject(dec, shape)
	case '[':
		return convertArray(dec, shape.Items)
	case '"':
		return types.String(token.String()), nil
	case '0':
		return convertNumber(token.String(), shape.Types), nil
	case 'n':
		return types.NullValue, nil
	}
	return types.Bool(token.Bool()), nil
}

var typesOfKind = [256]contract.Types{
	'{': contract.Object, '[': contract.Array, '"': contract.String, '0': contract.Number,
	't': contract.Boolean, 'f': contract.Boolean, 'n': contract.Null,
}

func outsideContract() ref.Val { return types.NewErr("an argument does not fit the tool's contract") }

func convertObject(dec *jsontext.Decoder, shape *contract.Shape) (ref.Val, error) {
	members := map[string]ref.Val{}
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		if token.Kind() == '}' {
			return newObject(members), nil
		}
		name := token.String()
		if members[name], err = convert(dec, shape.Field(name)); err != nil {
			return nil, err
		}
	}
}

func convertArray(dec *jsontext.Decoder, shape *contract.Shape) (ref.Val, error) {
	var items []ref.Val
	for dec.PeekKind() != ']' {
		item, err := convert(dec, shape)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := dec.ReadToken()
	return types.NewRefValList(types.DefaultTypeAdapter, items), err
}

func convertNumber(text string, allowed contract.Types) ref.Val {
	whole, fits := contract.DecimalOf(text).Int64()
	switch {
	case fits && !isDouble(allowed):
		return types.Int(whole)
	case allowed.Has(contract.Fraction):
		return exactDouble(text)
	}
	return types.NewErr("%.40s is not an integer of 64 bits, so a rule cannot compare it exactly", text)
}

// isDouble reports whether rules see every number of these types as a double.
func isDouble(t contract.Types) bool {
	return t.Has(contract.Fraction) && t&^(contract.Number|contract.Null) == 0
}

// exactDouble accepts a number only if it is the one that its double prints as.
// Two such numbers compare as their doubles do: 19.99 is one, 100.0000000000000001 is not.
func exactDouble(text string) ref.Val {
	double, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(double) || math.IsInf(double, 0) ||
		contract.DecimalOf(text) != contract.DecimalOf(strconv.FormatFloat(double, 'e', -1, 64)) {
		return types.WrapErr(fmt.Errorf("%.40q is not a number that a rule can compare exactly; use at most 15 digits", text))
	}
	return types.Double(double)
}
