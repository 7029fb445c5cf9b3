package policy

import (
	"fmt"
	"math"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// maxExactInt is the integer up to which a double holds every one.
const maxExactInt = 1 << 53

var orderings = map[string]func(sign types.Int) bool{
	operators.Less:          func(sign types.Int) bool { return sign < 0 },
	operators.LessEquals:    func(sign types.Int) bool { return sign <= 0 },
	operators.Greater:       func(sign types.Int) bool { return sign > 0 },
	operators.GreaterEquals: func(sign types.Int) bool { return sign >= 0 },
}

// incomparable returns an error if comparing a with b could give a wrong answer, or else nil.
func incomparable(a, b ref.Val) ref.Val {
	for _, pair := range [2][2]ref.Val{{a, b}, {b, a}} {
		switch v := pair[0].(type) {
		case *types.Err:
			return v
		case types.Double:
			if math.IsNaN(float64(v)) {
				return types.NewErr("a calculation gave no number; check for a division by zero")
			}
			if roundsAsDouble(pair[1]) {
				return types.NewErr("%v is too large to compare exactly with a decimal number; compare it with an integer", pair[1])
			}
		}
	}
	return nil
}

func roundsAsDouble(v ref.Val) bool {
	switch n := v.(type) {
	case types.Int:
		return n > maxExactInt || n < -maxExactInt
	case types.Uint:
		return n > maxExactInt
	}
	return false
}

func toDouble(v ref.Val) ref.Val {
	switch v.(type) {
	case types.String, types.Int, types.Uint:
		return exactDouble(fmt.Sprint(v.Value()))
	}
	return v.ConvertToType(types.DoubleType)
}

func order(a, b ref.Val, holds func(types.Int) bool) ref.Val {
	if err := incomparable(a, b); err != nil {
		return err
	}
	comparer, ok := a.(traits.Comparer)
	if !ok {
		return types.NewErr("a value of type %s has no order", a.Type().TypeName())
	}
	result := comparer.Compare(b)
	if sign, ok := result.(types.Int); ok {
		return types.Bool(holds(sign))
	}
	return result
}

// equal is CEL's equality, except that an error inside a list or map is not dropped.
func equal(a, b ref.Val) ref.Val {
	if err := incomparable(a, b); err != nil {
		return err
	}
	switch a := a.(type) {
	case traits.Lister:
		if b, ok := b.(traits.Lister); ok {
			return equalLists(a, b)
		}
	case traits.Mapper:
		if b, ok := b.(traits.Mapper); ok {
			return equalMaps(a, b)
		}
	case *types.Optional:
		if b, ok := b.(*types.Optional); ok && a.HasValue() && b.HasValue() {
			return equal(a.GetValue(), b.GetValue())
		}
	}
	return types.Equal(a, b)
}

func equalLists(a, b traits.Lister) ref.Val {
	var same ref.Val = types.Bool(a.Size() == b.Size())
	for left, right := a.Iterator(), b.Iterator(); same == types.True && left.HasNext() == types.True; {
		same = equal(left.Next(), right.Next())
	}
	return same
}

func equalMaps(a, b traits.Mapper) ref.Val {
	var same ref.Val = types.Bool(a.Size() == b.Size())
	for keys := a.Iterator(); same == types.True && keys.HasNext() == types.True; {
		key := keys.Next()
		other, found := b.Find(key)
		if !found {
			return types.False
		}
		same = equal(a.Get(key), other)
	}
	return same
}

func negate(v ref.Val) ref.Val {
	if b, ok := v.(types.Bool); ok {
		return !b
	}
	return v
}

func contains(collection, wanted ref.Val) ref.Val {
	switch c := collection.(type) {
	case traits.Lister:
		for items := c.Iterator(); items.HasNext() == types.True; {
			if same := equal(wanted, items.Next()); same != types.False {
				return same
			}
		}
		return types.False
	case traits.Container:
		return c.Contains(wanted)
	}
	return types.NewErr("nothing can be in a value of type %s", collection.Type().TypeName())
}
