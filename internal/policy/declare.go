package policy

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/countersign-gate/countersign/internal/contract"
)

// typePrefix keeps a type's name from being read as the expression that it is named after.
const typePrefix = "@"

var (
	taskType  = types.NewObjectType(typePrefix + "task")
	listsType = types.NewObjectType(typePrefix + "lists")
	stringMap = types.NewMapType(types.StringType, types.StringType)

	taskFields = map[string]*types.Type{
		"id": types.StringType, "role": types.StringType, "starter": types.StringType, "instruction": types.StringType,
		"bindings": stringMap,
	}
)

// declare returns the variables that differ from tool to tool.
func declare(base *cel.Env, args *contract.Shape, s Scope) []cel.EnvOption {
	p := &provider{Provider: base.CELTypeProvider(), shapes: map[*contract.Shape]*types.Type{}}
	p.structs = map[string]fieldTypes{
		taskType.TypeName(): func(field string) *types.Type { return taskFields[field] },
		listsType.TypeName(): func(list string) *types.Type {
			if !slices.Contains(s.Lists, list) {
				return nil
			}
			return types.NewMapType(types.StringType, stringMap)
		},
	}
	options := []cel.EnvOption{
		cel.CustomTypeProvider(p),
		cel.Variable("args", p.typeOf(args, "args")),
		cel.Variable("task", taskType),
		cel.Variable("lists", listsType),
	}
	if s.MovesMoney {
		options = append(options, cel.Variable("amount", moneyType))
	}
	return options
}

// fieldTypes gives the type of a field, or nil if there is no such field.
type fieldTypes func(field string) *types.Type

// A provider tells the type checker the fields of args, task and lists.
type provider struct {
	types.Provider
	structs map[string]fieldTypes
	shapes  map[*contract.Shape]*types.Type
}

func (p *provider) FindStructType(name string) (*types.Type, bool) {
	if p.structs[name] == nil {
		return nil, false
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (p *provider) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if p.structs[name] == nil {
		return nil, false
	}
	fieldType := p.structs[name](field)
	return &types.FieldType{Type: fieldType}, fieldType != nil
}

// typeOf returns the CEL type of a shape, first met at the given path.
func (p *provider) typeOf(shape *contract.Shape, path string) *types.Type {
	if known := p.shapes[shape]; known != nil {
		return known
	}
	p.shapes[shape] = types.DynType // what a list or map that holds itself is made of
	t := types.DynType
	switch kind := shape.Types &^ contract.Null; {
	case kind == contract.Object && (len(shape.Names) > 0 || shape.Other == nil):
		return p.structOf(shape, path)
	case kind == contract.Object:
		t = types.NewMapType(types.StringType, p.typeOf(shape.Other, path+".*"))
	case kind == contract.Array:
		t = types.NewListType(p.typeOf(shape.Items, path+"[]"))
	case kind == contract.String:
		t = types.StringType
	case kind == contract.Boolean:
		t = types.BoolType
	case kind == contract.Integer:
		t = types.IntType
	case isDouble(kind):
		t = types.DoubleType
	}
	if shape.Types.Has(contract.Null) && t != types.DynType {
		t = types.NewNullableType(t)
	}
	p.shapes[shape] = t
	return t
}

func (p *provider) structOf(shape *contract.Shape, path string) *types.Type {
	name := typePrefix + path
	for p.structs[name] != nil { // a field named "a.b" beside a field a with a field b
		name += "'"
	}
	p.shapes[shape] = types.NewObjectType(name)
	p.structs[name] = func(field string) *types.Type { return p.shapes[shape.Field(field)] }
	for _, field := range shape.Names {
		p.typeOf(shape.Fields[field], path+"."+field)
	}
	if shape.Other != nil {
		p.typeOf(shape.Other, path+".*")
	}
	return p.shapes[shape]
}
