package policy

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// harden replaces the steps of a program that in plain CEL could round, lose an
// error, depend on the machine or run long before their cost is counted.
func harden(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if literal, ok := step.(interpreter.InterpretableConstructor); ok && literal.Type() == types.MapType {
		return orderedMapLiteral{step}, nil
	}
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	run, err := replacement(call)
	if run == nil {
		return step, err
	}
	function := call.Function()
	return interpreter.NewCall(call.ID(), function, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		if price(function, args) > costLimit {
			return types.WrapErr(errTooCostly)
		}
		return run(args...)
	}), nil
}

// replacement returns what to run for a call, or nil to leave it as it is.
func replacement(call interpreter.InterpretableCall) (functions.FunctionOp, error) {
	function := call.Function()
	if holds := orderings[function]; holds != nil {
		return func(args ...ref.Val) ref.Val { return order(args[0], args[1], holds) }, nil
	}
	switch function {
	case operators.Equals:
		return func(args ...ref.Val) ref.Val { return equal(args[0], args[1]) }, nil
	case operators.NotEquals:
		return func(args ...ref.Val) ref.Val { return negate(equal(args[0], args[1])) }, nil
	case operators.In:
		return func(args ...ref.Val) ref.Val { return contains(args[1], args[0]) }, nil
	case overloads.TypeConvertDouble:
		return func(args ...ref.Val) ref.Val { return toDouble(args[0]) }, nil
	case "indexOf", "lastIndexOf", "replace", "join", "format":
		return builtin(function)
	}
	if !slices.Contains(zonedFunctions, function) || len(call.Args()) != 2 {
		return nil, nil
	}
	name, ok := call.Args()[1].(interpreter.InterpretableConst)
	if !ok {
		return nil, fmt.Errorf("the time zone of %s is not a literal", function)
	}
	zone, err := loadZone(keyText(name.Value()))
	if err != nil {
		return nil, err
	}
	get, err := builtin(function)
	if err != nil {
		return nil, err
	}
	return inZone(zone, get), nil
}

// builtin returns CEL's own implementation of a function.
func builtin(function string) (functions.FunctionOp, error) {
	base, err := baseEnv()
	if err != nil {
		return nil, err
	}
	bindings, err := base.Functions()[function].Bindings()
	if err != nil {
		return nil, err
	}
	for _, binding := range bindings {
		if binding.Operator == function && binding.Function != nil {
			return binding.Function, nil
		}
	}
	return nil, fmt.Errorf("CEL has no implementation of %s", function)
}

type orderedMapLiteral struct{ interpreter.InterpretableV2 }

func (l orderedMapLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := l.InterpretableV2.Exec(frame)
	if entries, ok := result.(traits.Mapper); ok {
		return &orderedMap{Mapper: entries}
	}
	return result
}

func (l orderedMapLiteral) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, l.Exec)
}
