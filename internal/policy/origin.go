package policy

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/countersign-gate/countersign/internal/provenance"
)

// A CEL function cannot see the call that it is asked about, so origin(x) and
// trusted(x) are rewritten to take a variable that no rule can name.
const (
	tracerName      = typePrefix + "tracer"
	originFunction  = typePrefix + "origin"
	trustedFunction = typePrefix + "trusted"
)

var tracerType = types.NewOpaqueType(tracerName)

func originFunctions() []cel.EnvOption {
	rewrite := func(function string) cel.Macro {
		return cel.GlobalMacro(function[len(typePrefix):], 1, func(e cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
			return e.NewCall(function, e.NewIdent(tracerName), args[0]), nil
		})
	}
	takes := []*cel.Type{tracerType, cel.DynType}
	return []cel.EnvOption{
		cel.Variable(tracerName, tracerType),
		cel.Macros(rewrite(originFunction), rewrite(trustedFunction)),
		cel.Function(originFunction, cel.Overload("origin", takes, cel.StringType, cel.BinaryBinding(func(t, v ref.Val) ref.Val { return t.(tracer).origin(v) }))),
		cel.Function(trustedFunction, cel.Overload("trusted", takes, cel.BoolType, cel.BinaryBinding(func(t, v ref.Val) ref.Val { return t.(tracer).trusted(v) }))),
		cel.Function("links", cel.Overload("links", []*cel.Type{cel.DynType}, cel.ListType(cel.StringType), cel.UnaryBinding(links))),
	}
}

func links(text ref.Val) ref.Val {
	if _, isText := text.(types.String); !isText && text != types.NullValue {
		return types.NewErr("links() takes text")
	}
	written, _ := text.Value().(string)
	return types.NewStringList(types.DefaultTypeAdapter, provenance.Links(written))
}

// A tracer is Input.Origin as a CEL value.
type tracer struct{ of func(string) provenance.Kind }

func (t tracer) origin(v ref.Val) ref.Val {
	var text string
	switch value := v.(type) {
	case types.String:
		text = string(value)
	case types.Int:
		text = strconv.FormatInt(int64(value), 10)
	case types.Double:
		text = strconv.FormatFloat(float64(value), 'f', -1, 64)
	default:
		return types.NewErr("origin() takes text or a number; for a list or null, use trusted()")
	}
	if t.of == nil {
		return types.String(provenance.Nowhere)
	}
	return types.String(t.of(text))
}

// trusted asks of every item of a list, so that a signer is told of each. What is absent or empty carries nothing.
func (t tracer) trusted(v ref.Val) ref.Val {
	switch value := v.(type) {
	case *types.Optional:
		if !value.HasValue() {
			return types.True
		}
		return t.trusted(value.GetValue())
	case traits.Lister:
		all := types.True
		for items := value.Iterator(); items.HasNext() == types.True; {
			one := t.trusted(items.Next())
			if types.IsError(one) {
				return one
			}
			all = all && one.(types.Bool)
		}
		return all
	}
	if v == types.NullValue || v == types.String("") {
		return types.True
	}
	kind, ok := t.origin(v).(types.String)
	if !ok {
		return types.NewErr("trusted() takes text, a number or a list of them")
	}
	return types.Bool(provenance.Kind(kind).Trusted())
}

func (tracer) Type() ref.Type                            { return tracerType }
func (tracer) Value() any                                { return nil }
func (tracer) Equal(ref.Val) ref.Val                     { return types.False }
func (tracer) ConvertToType(ref.Type) ref.Val            { return types.NewErr("not a value") }
func (tracer) ConvertToNative(reflect.Type) (any, error) { return nil, errors.New("not a value") }

// checkOrigin refuses to compare origin() with a word that it never gives, since that rule would never hold.
func checkOrigin(call ast.NavigableExpr) error {
	use, ok := call.Parent()
	if !ok || use.Kind() != ast.CallKind || !slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, use.AsCall().FunctionName()) {
		return nil
	}
	for _, side := range use.AsCall().Args() {
		words := []ast.Expr{side}
		if side.Kind() == ast.ListKind {
			words = side.AsList().Elements()
		}
		for _, word := range words {
			if text, literal := word.AsLiteral().(types.String); literal && !slices.Contains(provenance.Kinds, provenance.Kind(text)) {
				return fmt.Errorf("origin() never gives %q; it gives one of %q, and trusted() is true for the first three", string(text), provenance.Kinds)
			}
		}
	}
	return nil
}
