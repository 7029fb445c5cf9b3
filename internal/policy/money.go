package policy

import (
	"fmt"
	"reflect"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/countersign-gate/countersign/internal/money"
)

var moneyType = types.NewOpaqueType("money").WithTraits(traits.ComparerType)

func moneyFunctions() []cel.EnvOption {
	options := []cel.EnvOption{
		cel.Function("money", cel.Overload("money_string", []*cel.Type{cel.StringType}, moneyType, cel.UnaryBinding(parseMoney))),
	}
	for operator := range orderings {
		options = append(options, cel.Function(operator, cel.Overload("money"+operator, []*cel.Type{moneyType, moneyType}, cel.BoolType)))
	}
	return options
}

func parseMoney(text ref.Val) ref.Val {
	parsed, err := money.ParseText(keyText(text))
	if err != nil {
		return types.WrapErr(err)
	}
	return amount{parsed}
}

// amount is money as a CEL value.
type amount struct{ money.Amount }

func (a amount) Type() ref.Type { return moneyType }

func (a amount) Value() any { return a.Amount }

func (a amount) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(a)) }

func (a amount) Compare(other ref.Val) ref.Val {
	b, ok := other.(amount)
	switch {
	case !ok:
		return types.NewErr(`an amount compares only with another; write it like money("100.00 EUR")`)
	case a.Currency() != b.Currency():
		return types.NewErr("%s and %s are in different currencies, so neither is larger; test the currency first", a, b)
	}
	return types.Int(a.Amount.Compare(b.Amount))
}

func (a amount) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return moneyType
	}
	return types.NewErr("an amount cannot become a %s", to.TypeName())
}

func (a amount) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("an amount cannot become a %s", to)
}
