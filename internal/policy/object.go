package policy

import (
	"cmp"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// An orderedMap iterates in the order of its keys. In Go's random order, a
// rule's error and cost, and the result of map(), would differ from run to run.
type orderedMap struct {
	traits.Mapper
	keys traits.Lister // sorted on first use
}

func newObject(members map[string]ref.Val) ref.Val {
	return &orderedMap{Mapper: types.NewMap(types.DefaultTypeAdapter, members)}
}

func stringObject(members map[string]string) ref.Val {
	return &orderedMap{Mapper: types.NewStringStringMap(types.DefaultTypeAdapter, members)}
}

func (m *orderedMap) Iterator() traits.Iterator {
	if m.keys == nil {
		var keys []ref.Val
		for it := m.Mapper.Iterator(); it.HasNext() == types.True; {
			keys = append(keys, it.Next())
		}
		slices.SortFunc(keys, func(a, b ref.Val) int {
			return cmp.Or(cmp.Compare(a.Type().TypeName(), b.Type().TypeName()), cmp.Compare(keyText(a), keyText(b)))
		})
		m.keys = types.NewRefValList(types.DefaultTypeAdapter, keys)
	}
	return m.keys.Iterator()
}

func (m *orderedMap) IsZeroValue() bool { return m.Size() == types.IntZero }

func keyText(key ref.Val) string {
	if text, ok := key.(types.String); ok {
		return string(text)
	}
	return fmt.Sprint(key)
}
