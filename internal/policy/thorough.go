package policy

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Signers are told only of the values that a rule asks about, and CEL stops at the first reason for which it holds.
// So that a decoy cannot hide the next value, || and && have twins that give the same answer from both sides.
const (
	eitherFunction = "@either"
	bothFunction   = "@both"
)

func thoroughFunctions() (options []cel.EnvOption) {
	for name, decisive := range map[string]types.Bool{eitherFunction: true, bothFunction: false} {
		options = append(options, cel.Function(name, cel.Overload(name+"_bool", []*cel.Type{cel.DynType, cel.DynType}, cel.BoolType, cel.OverloadIsNonStrict(),
			cel.BinaryBinding(func(a, b ref.Val) ref.Val {
				switch {
				case a == decisive || b == decisive:
					return decisive
				case a != !decisive:
					return types.MaybeNoSuchOverloadErr(a)
				case b != !decisive:
					return types.MaybeNoSuchOverloadErr(b)
				}
				return !decisive
			}))))
	}
	return options
}

// A sense is the value by which a part of a condition helps the whole to hold.
type sense int

const (
	byBeingFalse sense = iota - 1
	eitherWay
	byBeingTrue
)

// askAll rewrites e to try every reason that asks about a value. A guard, as in has(x) && !trusted(x), still guards.
func askAll(tree *ast.AST, e ast.Expr, s sense) {
	if !asks(tree, e) {
		return
	}
	factory := ast.NewExprFactory()
	switch call, loop := e.AsCall(), e.AsComprehension(); {
	case e.Kind() == ast.ComprehensionKind:
		askAll(tree, loop.IterRange(), eitherWay)
		askAll(tree, loop.LoopStep(), s)
		if step := loop.LoopStep().AsCall().FunctionName(); step == eitherFunction || step == bothFunction { // exists or all
			loop.LoopCondition().SetKindCase(factory.NewLiteral(0, types.True))
		}
	case call.FunctionName() == operators.LogicalNot:
		askAll(tree, call.Args()[0], -s)
	case call.FunctionName() == operators.LogicalOr || call.FunctionName() == operators.LogicalAnd:
		twin, guards := eitherFunction, byBeingFalse
		if call.FunctionName() == operators.LogicalAnd {
			twin, guards = bothFunction, byBeingTrue
		}
		sides := call.Args()
		askAll(tree, sides[0], s)
		askAll(tree, sides[1], s)
		if s != guards && asks(tree, sides[1]) {
			e.SetKindCase(factory.NewCall(e.ID(), twin, sides...))
			tree.SetReference(e.ID(), ast.NewFunctionReference(twin+"_bool"))
		}
	default:
		for _, part := range ast.NavigateExpr(tree, e).Children() {
			askAll(tree, part, eitherWay)
		}
	}
}

func asks(tree *ast.AST, e ast.Expr) bool {
	return slices.ContainsFunc(ast.MatchDescendants(ast.NavigateExpr(tree, e), ast.KindMatcher(ast.IdentKind)), func(name ast.NavigableExpr) bool { return name.AsIdent() == tracerName })
}
