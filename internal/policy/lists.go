package policy

import (
	"errors"
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

var lookUpType = types.NewOpaqueType("lookup").WithTraits(traits.IndexerType | traits.FieldTesterType | traits.ContainerType)

// lookUpOnly is a CEL value that has no contents to compare or convert.
type lookUpOnly struct{}

var errLookUpOnly = errors.New(`a list can only be looked up; write x in lists.NAME, or lists.NAME[x].field`)

func (lookUpOnly) ConvertToNative(reflect.Type) (any, error) { return nil, errLookUpOnly }
func (lookUpOnly) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errLookUpOnly) }
func (lookUpOnly) Equal(ref.Val) ref.Val                     { return types.WrapErr(errLookUpOnly) }
func (lookUpOnly) Type() ref.Type                            { return lookUpType }
func (l lookUpOnly) Value() any                              { return l }

// allLists is the variable lists.
type allLists struct {
	lookUpOnly
	lookUp func(list, key string) (map[string]string, bool)
}

func (l allLists) Get(name ref.Val) ref.Val {
	if l.lookUp == nil {
		return types.NewErr("lists cannot be read here")
	}
	return oneList{all: l, name: keyText(name)}
}

// oneList asks for an entry at a time, since a list can be too long to load.
type oneList struct {
	lookUpOnly
	all  allLists
	name string
}

func (l oneList) Contains(key ref.Val) ref.Val {
	text, ok := key.(types.String)
	if !ok {
		return l.wrongKey(key)
	}
	_, found := l.all.lookUp(l.name, string(text))
	return types.Bool(found)
}

func (l oneList) IsSet(key ref.Val) ref.Val { return l.Contains(key) }

func (l oneList) Get(key ref.Val) ref.Val {
	text, ok := key.(types.String)
	if !ok {
		return l.wrongKey(key)
	}
	fields, found := l.all.lookUp(l.name, string(text))
	if !found {
		return types.NewErr("%.64q is not on the list %s", string(text), l.name)
	}
	return stringObject(fields)
}

func (l oneList) wrongKey(key ref.Val) ref.Val {
	return types.NewErr("the keys of the list %s are strings, not %s; convert it with string()", l.name, key.Type().TypeName())
}
