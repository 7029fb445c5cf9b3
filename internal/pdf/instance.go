package pdf

import (
	"context"
	"reflect"

	"github.com/klippa-app/go-pdfium"
	"github.com/tetratelabs/wazero/api"
)

// A trap is the panic by which a stopped or crashed instance unwinds to Engine.Open.
type trap struct{}

// An instance calls PDFium's C functions by name. go-pdfium's own wrappers do not tell which
// object a character belongs to, and enter the module nine times for one character's box.
type instance struct {
	ctx       context.Context
	lookUp    reflect.Value
	functions map[string]api.Function
	memory    api.Memory
	stack     [10]uint64
	out       int // the address of room for a call's results
}

func newInstance(ctx context.Context, worker pdfium.Pdfium) *instance {
	// The implementation's type is internal to go-pdfium, but what it holds is wazero's.
	inner := reflect.ValueOf(worker.GetImplementation())
	in := &instance{
		ctx: ctx, lookUp: inner.MethodByName("Fn"), functions: map[string]api.Function{},
		memory: inner.Elem().FieldByName("Module").MethodByName("Memory").Call(nil)[0].Interface().(api.Memory),
	}
	in.out = in.alloc(64)
	return in
}

// call takes and returns 32-bit values: numbers, addresses and the bits of floats.
func (in *instance) call(name string, args ...int) int {
	function := in.functions[name]
	if function == nil {
		function = in.lookUp.Call([]reflect.Value{reflect.ValueOf(name)})[0].Interface().(api.Function)
		in.functions[name] = function
	}
	for i, arg := range args {
		in.stack[i] = api.EncodeI32(int32(arg))
	}
	in.need(function.CallWithStack(in.ctx, in.stack[:]) == nil)
	return int(api.DecodeI32(in.stack[0]))
}

func (*instance) need(ok bool) {
	if !ok {
		panic(trap{})
	}
}

// inTime brings long loops on the Go side under the time limit too.
func (in *instance) inTime() { in.need(in.ctx.Err() == nil) }

func (in *instance) alloc(size int) int {
	address := in.call("malloc", max(size, 1))
	in.need(address != 0)
	return address
}

func (in *instance) put(data []byte) int {
	address := in.alloc(len(data))
	copy(in.view(address, len(data)), data)
	return address
}

// view is good only until the next call, which may move the memory.
func (in *instance) view(address, size int) []byte {
	data, ok := in.memory.Read(uint32(address), uint32(size))
	in.need(ok)
	return data
}

// fetch calls a function whose last arguments are a buffer, its size, and where to put the size needed.
func (in *instance) fetch(name string, args ...int) (data []byte, ok bool) {
	if in.call(name, append(args, 0, 0, in.out)...) == 0 {
		return nil, false
	}
	size := in.outInt(0)
	buffer := in.alloc(size)
	defer in.call("free", buffer)
	in.call(name, append(args, buffer, size, in.out)...)
	return append(data, in.view(buffer, size)...), true
}

func (in *instance) outInt(index int) int {
	value, _ := in.memory.ReadUint32Le(uint32(in.out + 4*index))
	return int(value)
}

func (in *instance) outFloat(index int) float64 { return asFloat(in.outInt(index)) }

func (in *instance) outDouble(index int) float64 {
	value, _ := in.memory.ReadFloat64Le(uint32(in.out + 8*index))
	return value
}

func (in *instance) outMatrix() matrix {
	return matrix{in.outFloat(0), in.outFloat(1), in.outFloat(2), in.outFloat(3), in.outFloat(4), in.outFloat(5)}
}

func asFloat(bits int) float64 { return float64(api.DecodeF32(uint64(uint32(bits)))) }
