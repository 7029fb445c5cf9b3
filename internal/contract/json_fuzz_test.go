package contract_test

import (
	"bytes"
	stdjson "encoding/json"
	"math/big"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/contract"
)

// JSON that passes means the same to a second parser, and Members finds what that finds.
func FuzzCheckJSON(f *testing.F) {
	for _, seed := range []string{`{"a":1,"b":[{"c":"\u00e9"}],"":null}`, `{"a":1,"\u0061":2}`, `"\ud800"`, "{} {}", "{}\u00a0", `1e309`, "\ufeff{}", `{"agent_note":"x","a":1}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if contract.CheckJSON(raw) != nil {
			return
		}
		if !stdjson.Valid(raw) || !utf8.Valid(raw) {
			t.Fatalf("%q passes", raw)
		}
		var want map[string]stdjson.RawMessage
		_ = stdjson.Unmarshal(raw, &want) // anything but an object has no members
		members := contract.Members(raw)
		if len(members) != len(want) || slices.ContainsFunc(members, func(m contract.Member) bool { return !bytes.Equal(m.Value, want[m.Name]) }) {
			t.Fatalf("%s has the members %q", raw, members)
		}
	})
}

// Two numbers are one Decimal exactly when math/big finds them equal.
func FuzzDecimalOf(f *testing.F) {
	for _, seed := range []string{"7", "70e-1", "0.7E+1", "-7", "-0.0", "7.01", "9223372036854775808", "-9223372036854775808"} {
		f.Add(seed, "7.0")
	}
	exact := func(number string) *big.Rat {
		if contract.CheckJSON([]byte(number)) != nil {
			return nil
		}
		value, _ := new(big.Rat).SetString(number)
		return value
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		x, y, got := exact(a), exact(b), contract.DecimalOf(a)
		if x == nil || y == nil {
			return
		}
		whole, fits := got.Int64()
		if (got == contract.DecimalOf(b)) != (x.Cmp(y) == 0) || (got.Type() == contract.Integer) != x.IsInt() ||
			fits != (x.IsInt() && x.Num().IsInt64()) || fits && whole != x.Num().Int64() {
			t.Fatalf("%s is %s, and %s is %s", a, got, b, contract.DecimalOf(b))
		}
	})
}

// Whatever schema compiles, its contract lets through nothing that an independent validator refuses.
func FuzzCompile(f *testing.F) {
	f.Add(payment, `{"iban":"FR76","amount":"1.00","currency":"EUR"}`)
	f.Add(field(`{"oneOf":[{"type":"integer","multipleOf":2},{"type":"string","maxLength":1}]}`), `{"v":4}`)
	f.Add(field(`{"items":{"$ref":"#"},"minItems":1}`), `{"v":[{}]}`)
	f.Add(field(`{"allOf":[{"enum":[1,"a",null]},{"const":1.0}]}`), `{"v":1}`)
	f.Fuzz(func(t *testing.T, schema, args string) {
		c, err := contract.Compile([]byte(schema))
		if err != nil {
			return
		}
		if canonical, refusal := c.Check([]byte(args)); refusal == nil {
			if err := reference(t, string(c.Schema())).Validate(decode(t, string(canonical))); err != nil {
				t.Fatalf("%s accepts %s: %v", schema, canonical, err)
			}
		}
	})
}
