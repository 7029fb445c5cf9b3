package contract_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
)

func TestCheckJSON(t *testing.T) {
	const malformed = action.MalformedRequest
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for name, tc := range map[string]struct {
		raw     string
		code    action.Code
		message string
	}{
		"scalar":            {" 7 \n", "", ""},
		"256-bit integer":   {"115792089237316195423570985008687907853269984665640564039457584007913129639935", "", ""},
		"largest exponents": {`{"a" : 1E+308, "b": -1e-308}`, "", ""},
		"deepest":           {nested(64), "", ""},
		"largest":           {`"` + strings.Repeat("a", contract.MaxBytes-2) + `"`, "", ""},
		"too large":         {`"` + strings.Repeat("a", contract.MaxBytes-1) + `"`, action.TooLarge, "limit is 1048576"},
		"too deep":          {nested(65), malformed, "limit of 64 levels"},
		"long number":       {strings.Repeat("1", 101), malformed, "limit is 100"},
		"large exponent":    {`[1e9999999]`, malformed, "limit of 308"},
		"small exponent":    {`{"a":1e-309}`, malformed, "limit of 308"},
		"endless exponent":  {`1e99999999999999999999999`, malformed, "limit of 308"},
		"duplicate":         {`{"x":{"a":1,"\u0061":2}}`, malformed, `duplicate key "a"`},
		"invalid UTF-8":     {"\"\xff\"", malformed, "invalid UTF-8"},
		"lone surrogate":    {`"\ud800"`, malformed, "surrogate"},
		"second value":      {`{} {}`, malformed, "trailing data after byte 2"},
		"empty":             {``, malformed, "ends too early"},
		"cut short":         {`{"a":`, malformed, "ends too early"},
		"trailing comma":    {`{"a":1,}`, malformed, "not valid at byte"},
	} {
		t.Run(name, func(t *testing.T) { wantReason(t, contract.CheckJSON([]byte(tc.raw)), tc.code, tc.message) })
	}
}

func TestDecimal(t *testing.T) {
	for text, want := range map[string]int64{
		"7": 7, "7.0": 7, "70e-1": 7, "0.07E+2": 7, "-0.0": 0, "0e308": 0, "1e18": 1e18,
		"9223372036854775807": 1<<63 - 1, "-9223372036854775808": -1 << 63,
	} {
		if got, ok := contract.DecimalOf(text).Int64(); !ok || got != want {
			t.Errorf("%s is %d, %v; want %d", text, got, ok, want)
		}
	}
	for _, text := range []string{"7.5", "9223372036854775808", "1e19", "1e-1", "1e99999999999999999999"} {
		if got, ok := contract.DecimalOf(text).Int64(); ok {
			t.Errorf("%s became the int64 %d", text, got)
		}
	}
}
