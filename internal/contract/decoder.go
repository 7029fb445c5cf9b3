package contract

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Decoder reads JSON that is in memory. Making a new one costs more than reading a call's arguments does.
type Decoder struct {
	jsontext.Decoder
	input bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// Decode returns a decoder of raw, to be released once its tokens are no longer needed.
func Decode(raw []byte) *Decoder {
	d := decoders.Get().(*Decoder)
	d.input = *bytes.NewBuffer(raw)
	d.Reset(&d.input)
	return d
}

// Release gives the decoder back.
func (d *Decoder) Release() {
	d.input = bytes.Buffer{}
	d.Reset(&d.input)
	decoders.Put(d)
}
