package policy

import (
	"errors"
	"fmt"
	"iter"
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
	rewrite := func(function string, count int) cel.Macro {
		return cel.GlobalMacro(function[len(typePrefix):], count, func(e cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
			return e.NewCall(function, append([]ast.Expr{e.NewIdent(tracerName)}, args...)...), nil
		})
	}
	takes, texts := []*cel.Type{tracerType, cel.DynType}, cel.ListType(cel.StringType)
	return []cel.EnvOption{
		cel.Variable(tracerName, tracerType),
		cel.Macros(rewrite(originFunction, 1), rewrite(trustedFunction, 1), rewrite(trustedFunction, 2)),
		cel.Function(originFunction, cel.Overload("origin", takes, cel.StringType, cel.BinaryBinding(func(t, v ref.Val) ref.Val { return t.(tracer).origin(v) }))),
		cel.Function(trustedFunction,
			cel.Overload("trusted", takes, cel.BoolType, cel.BinaryBinding(func(t, v ref.Val) ref.Val { return t.(tracer).trusted(v, nil) })),
			cel.Overload("trusted_from", []*cel.Type{tracerType, cel.DynType, texts}, cel.BoolType, cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				sources := []string{}
				for source := range leaves(args[2]) {
					sources = append(sources, string(source.(types.String)))
				}
				return args[0].(tracer).trusted(args[1], sources)
			}))),
		cel.Function("links", cel.Overload("links", []*cel.Type{cel.DynType}, texts, cel.UnaryBinding(links))),
	}
}

// leaves yields a value, or the items of a list at any depth. What is absent, null or empty carries nothing.
func leaves(v ref.Val) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) { eachLeaf(v, yield) }
}

func eachLeaf(v ref.Val, yield func(ref.Val) bool) bool {
	switch value := v.(type) {
	case *types.Optional:
		return !value.HasValue() || eachLeaf(value.GetValue(), yield)
	case traits.Lister:
		for items := value.Iterator(); items.HasNext() == types.True; {
			if !eachLeaf(items.Next(), yield) {
				return false
			}
		}
		return true
	}
	return v == types.NullValue || v == types.String("") || yield(v)
}

func links(v ref.Val) ref.Val {
	var found []string
	for leaf := range leaves(v) {
		text, isText := leaf.(types.String)
		if !isText {
			return types.NewErr("links() takes text or a list of texts")
		}
		found = append(found, provenance.Links(string(text))...)
	}
	return types.NewStringList(types.DefaultTypeAdapter, found)
}

// A tracer is an Input's Origin and Accepts as a CEL value.
type tracer struct{ in *Input }

func written(v ref.Val) (text string, ok bool) {
	switch value := v.(type) {
	case types.String:
		return string(value), true
	case types.Int:
		return strconv.FormatInt(int64(value), 10), true
	case types.Double:
		return strconv.FormatFloat(float64(value), 'f', -1, 64), true
	}
	return "", false
}

func (t tracer) kind(text string) provenance.Kind {
	if t.in.Origin == nil {
		return provenance.Nowhere
	}
	return t.in.Origin(text)
}

func (t tracer) origin(v ref.Val) ref.Val {
	text, ok := written(v)
	if !ok {
		return types.NewErr("origin() takes text or a number; for a list or null, use trusted()")
	}
	return types.String(t.kind(text))
}

// trusted asks of every item of a list, so that a signer is told of each. With nil sources, any will do.
func (t tracer) trusted(v ref.Val, sources []string) ref.Val {
	all, values := true, slices.Collect(leaves(v))
	if len(values) > provenance.Most {
		return types.NewErr("trusted() takes at most %d values; send fewer", provenance.Most)
	}
	for _, leaf := range values {
		switch text, ok := written(leaf); {
		case !ok:
			return types.NewErr("trusted() takes text, a number or a list of them")
		case sources == nil:
			all = t.kind(text).Trusted() && all
		default:
			all = t.in.Accepts != nil && t.in.Accepts(text, sources) && all
		}
	}
	return types.Bool(all)
}

func (tracer) Type() ref.Type                            { return tracerType }
func (tracer) Value() any                                { return nil }
func (tracer) Equal(ref.Val) ref.Val                     { return types.False }
func (tracer) ConvertToType(ref.Type) ref.Val            { return types.NewErr("not a value") }
func (tracer) ConvertToNative(reflect.Type) (any, error) { return nil, errors.New("not a value") }

// Sources returns the names that the condition gives to trusted(), for the configuration to check.
func (c *Condition) Sources() []string { return slices.Clone(c.reads.sources) }

// noteSources takes the list that trusted() is given, if there is one.
func (r *reads) noteSources(lists []ast.Expr) error {
	errUnwritten := errors.New(`write the sources in the rule, like ["instruction", "search_files"]`)
	for _, list := range lists {
		if list.Kind() != ast.ListKind {
			return errUnwritten
		}
		for _, item := range list.AsList().Elements() {
			name, literal := item.AsLiteral().(types.String)
			if !literal {
				return errUnwritten
			}
			r.sources = append(r.sources, string(name))
		}
	}
	return nil
}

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
