// Package policy compiles and evaluates the CEL conditions of rules. A condition
// is type-checked against its tool's contract, and the same input always gives
// it the same answer or the same error.
package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/countersign-gate/countersign/internal/contract"
)

// maxMessage is in characters. An error can quote what an agent sent.
const maxMessage = 240

// A Scope is what a rule can see.
type Scope struct {
	Contract   *contract.Contract // nil for a tool with no arguments
	MovesMoney bool
	// Currencies are those that the tool pays in. A rule can name no other token.
	Currencies []string
	Lists      []string
}

// A Condition is a compiled rule. It is safe for concurrent use with different Inputs.
type Condition struct {
	program cel.Program
	shape   *contract.Shape
	reads   reads
}

// baseEnv holds the functions, which are costly to declare and the same for every tool.
var baseEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append(slices.Concat(moneyFunctions(), originFunctions(), thoroughFunctions()),
		ext.Strings(ext.StringsVersion(4), ext.StringsMaxPrecision(100)), // version 5 adds prices that would override ours
		cel.OptionalTypes(),
		cel.EnableIdentifierEscapeSyntax(),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.Variable("now", cel.TimestampType),
		cel.EagerlyValidateDeclarations(true),
	)...)
})

// Compile type-checks a condition. Its error is one line, and starts with the
// position of the first fault in expr.
func Compile(expr string, s Scope) (*Condition, error) {
	if strings.TrimSpace(expr) == "" {
		return nil, errors.New(`the condition is empty; write one, such as args.count > 10`)
	}
	base, err := baseEnv()
	if err != nil {
		return nil, err
	}
	c := &Condition{shape: &contract.Shape{Types: contract.Object}}
	if s.Contract != nil {
		c.shape = s.Contract.Shape()
	}
	env, err := base.Extend(declare(base, c.shape, s)...)
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expr)
	if issues.Err() == nil {
		issues = c.reads.inspect(checked, s)
	}
	if issues.Err() != nil {
		return nil, firstFault(issues, s)
	}
	askAll(checked.NativeRep(), checked.NativeRep().Expr(), byBeingTrue)
	c.program, err = env.Program(checked,
		cel.CustomDecoratorV2(harden),
		cel.OptimizeRegex(interpreter.MatchesRegexOptimization),
		cel.CostTracking(pricing{}),
		cel.CostLimit(costLimit),
	)
	if err != nil {
		return nil, errors.New(oneLine(err.Error()))
	}
	return c, nil
}

func firstFault(issues *cel.Issues, s Scope) error {
	fault := issues.Errors()[0]
	text := strings.NewReplacer(" (in container '')", "", "@in", "in", typePrefix, "").Replace(fault.Message)
	if !s.MovesMoney && strings.HasPrefix(text, "undeclared reference to 'amount'") {
		text = "this tool moves no money, so it has no amount; use a field of args"
	}
	if strings.HasSuffix(text, "), null)'") {
		text += "; to test a list or map for null, write dyn(x) == null"
	}
	position := fmt.Sprintf("column %d", max(fault.Location.Column(), 0)+1)
	if line := fault.Location.Line(); line > 1 {
		position = fmt.Sprintf("line %d, %s", line, position)
	}
	return fmt.Errorf("%s: %s", position, oneLine(text))
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%.*s", maxMessage, text)), " ")
}

// Holds reports whether the condition is true of in. On an error the caller must deny.
func (c *Condition) Holds(in *Input) (bool, error) {
	result, _, err := c.program.Eval(&variables{in, c.shape})
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return false, errTooCostly
	}
	if err != nil {
		return false, errors.New(oneLine(err.Error()))
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the condition gave a value of type %s; it must give true or false", result.Type().TypeName())
	}
	return bool(holds), nil
}

// Lists returns the names of the lists that the condition reads, sorted.
func (c *Condition) Lists() []string { return slices.Clone(c.reads.lists) }

// Traces reports whether the condition asks where a value came from.
func (c *Condition) Traces() bool { return c.reads.origins }

// TracesArgument reports whether that value can be in the argument of this name.
func (c *Condition) TracesArgument(name string) bool {
	return c.reads.origins && (slices.Contains(c.reads.arguments, name) || slices.Contains(c.reads.arguments, ""))
}

// ReadsBindings reports whether the answer can depend on the task's bindings.
func (c *Condition) ReadsBindings() bool { return c.reads.bindings }
