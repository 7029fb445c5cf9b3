package pdf

import (
	"bytes"
	"context"
	"encoding/binary"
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
	memory    *heap
	stack     [10]uint64
	out       int // the address of room for a call's results
}

func newInstance(ctx context.Context, worker pdfium.Pdfium, memory *heap) *instance {
	// The implementation's type is internal to go-pdfium, but the functions that it finds are wazero's.
	lookUp := reflect.ValueOf(worker.GetImplementation()).MethodByName("Fn")
	in := &instance{ctx: ctx, lookUp: lookUp, functions: map[string]api.Function{}, memory: memory}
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
	in.need(address >= 0 && size >= 0 && size <= len(in.memory.bytes)-address)
	return in.memory.bytes[address : address+size]
}

// fetch calls a function whose last arguments are a buffer, its size, and where to put the size
// needed. It returns nil if the call fails, and traps if the result is over limit.
func (in *instance) fetch(name string, limit int, args ...int) []byte {
	if in.call(name, append(args, 0, 0, in.out)...) == 0 {
		return nil
	}
	size := in.outInt(0) // PDFium fills only a buffer of just this size.
	in.need(size <= limit)
	buffer := in.alloc(size)
	in.call(name, append(args, buffer, size, in.out)...)
	data := bytes.Clone(in.view(buffer, size))
	in.call("free", buffer)
	return data
}

func (in *instance) outInt(index int) int {
	return int(binary.LittleEndian.Uint32(in.view(in.out+4*index, 4)))
}

func (in *instance) outFloat(index int) float64 { return asFloat(in.outInt(index)) }

func (in *instance) outDouble(index int) float64 {
	return api.DecodeF64(binary.LittleEndian.Uint64(in.view(in.out+8*index, 8)))
}

func (in *instance) outMatrix() matrix {
	return matrix{in.outFloat(0), in.outFloat(1), in.outFloat(2), in.outFloat(3), in.outFloat(4), in.outFloat(5)}
}

func floatBits(value float32) int { return int(api.EncodeF32(value)) }

func asFloat(bits int) float64 { return float64(api.DecodeF32(uint64(uint32(bits)))) }
