package contract

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// The limits on any JSON that the gate reads.
const (
	MaxBytes = 1 << 20
	MaxDepth = 64
	// maxNumberLength is in characters. A 256-bit integer has 78.
	maxNumberLength = 100
	// maxExponent bounds what follows the e of a number, in either direction.
	maxExponent = 308
)

// CheckJSON refuses anything but one valid JSON value within the limits, with
// no duplicate key: whatever two parsers might read differently.
func CheckJSON(raw []byte) *action.Reason {
	return scan(raw, func(jsontext.Token) {})
}

// scan passes each token to visit, once the token is known to be within the limits.
func scan(raw []byte, visit func(jsontext.Token)) *action.Reason {
	if len(raw) > MaxBytes {
		return action.Because(action.TooLarge, "the JSON has %d bytes, and the limit is %d; send less", len(raw), MaxBytes)
	}
	dec := Decode(raw)
	defer dec.Release()
	for {
		start := dec.InputOffset()
		token, err := dec.ReadToken()
		if err != nil {
			return syntaxReason(err)
		}
		if dec.StackDepth() > MaxDepth {
			return action.Because(action.MalformedRequest, "the JSON is nested deeper than the limit of %d levels; flatten it", MaxDepth)
		}
		if token.Kind() == '0' {
			if refusal := checkNumber(bytes.TrimLeft(raw[start:dec.InputOffset()], " \t\r\n,:")); refusal != nil {
				return refusal
			}
		}
		visit(token)
		if dec.StackDepth() == 0 {
			break
		}
	}
	if end := dec.InputOffset(); !isBlank(raw[end:]) {
		return action.Because(action.MalformedRequest, "there is trailing data after byte %d; send exactly one JSON value", end)
	}
	return nil
}

// checkNumber keeps exact arithmetic cheap: 1e9999999 has ten million digits.
func checkNumber(number []byte) *action.Reason {
	if len(number) > maxNumberLength {
		return action.Because(action.MalformedRequest, "a number has %d characters, and the limit is %d; write it as a string", len(number), maxNumberLength)
	}
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		if exponent, err := strconv.Atoi(string(number[e+1:])); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return action.Because(action.MalformedRequest, "the exponent of %s is beyond the limit of %d; write it as a string", quote(string(number)), maxExponent)
		}
	}
	return nil
}

func syntaxReason(err error) *action.Reason {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return action.Because(action.MalformedRequest, "the JSON ends too early; send one complete value")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return action.Because(action.MalformedRequest, "duplicate key %s; send each key once", quote(syntax.JSONPointer.LastToken()))
	}
	return action.Because(action.MalformedRequest, "the JSON is not valid at byte %d: %.100s", syntax.ByteOffset, syntax.Err)
}
