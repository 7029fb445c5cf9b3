package policy

import (
	"bytes"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/provenance"
)

// An Input is one call, as rules see it. Pass the same one to each of a tool's
// rules, from one goroutine: it keeps the arguments that the first has converted.
type Input struct {
	Args   jsontext.Value // as the contract's Check returned them, less the note
	Amount money.Amount
	Task   Task
	Now    time.Time
	Lists  func(list, key string) (fields map[string]string, found bool)
	// Origin may be nil, and every value then comes from nowhere.
	Origin func(value string) provenance.Kind
	// Accepts reports whether one of the sources vouches for a value. It may be nil, and none then does.
	Accepts func(value string, sources []string) bool

	converted convertedArgs
}

// A Task is the task that made the call.
type Task struct {
	ID, Role, Starter, Instruction string
	Bindings                       map[string]string
}

type convertedArgs struct {
	from  jsontext.Value
	shape *contract.Shape
	value ref.Val
}

// variables gives a program each variable only when it asks.
type variables struct {
	in    *Input
	shape *contract.Shape
}

func (*variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	in := v.in
	switch name {
	case "args":
		if in.converted.shape != v.shape || !bytes.Equal(in.converted.from, in.Args) {
			in.converted = convertedArgs{in.Args, v.shape, convertArgs(in.Args, v.shape)}
		}
		return in.converted.value, true
	case "amount":
		if in.Amount.IsZero() {
			return types.NewErr("this call has no amount"), true
		}
		return amount{in.Amount}, true
	case "task":
		return newObject(map[string]ref.Val{
			"id":          types.String(in.Task.ID),
			"role":        types.String(in.Task.Role),
			"starter":     types.String(in.Task.Starter),
			"instruction": types.String(in.Task.Instruction),
			"bindings":    stringObject(in.Task.Bindings),
		}), true
	case tracerName:
		return tracer{in}, true
	case "now":
		return types.Timestamp{Time: in.Now.UTC()}, true
	case "lists":
		return allLists{lookUp: in.Lists}, true
	}
	return nil, false
}
