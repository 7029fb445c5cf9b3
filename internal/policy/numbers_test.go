package policy_test

import (
	"fmt"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/policy"
)

func TestNumbers(t *testing.T) {
	const inexact = "exactly"
	runHolds(t, []holdsCase{
		{`args.n == 7 && args.n + 1 == 8`, `{"n":7.0}`, "true"},
		{`args.n in [7]`, `{"n":0.7e1}`, "true"},
		{`args.any == 7 && args.meta.k % 2 == 1`, `{"any":7e0,"meta":{"k":7.0}}`, "true"},
		{`args.n > 9007199254740992`, `{"n":9007199254740993}`, "true"},
		{`args.n > 9007199254740992.0`, `{"n":9007199254740993}`, inexact},
		{`args.x >= 9007199254740993`, `{"x":9007199254740992}`, inexact},
		{`args.any in [9007199254740992.0]`, `{"any":9007199254740993}`, inexact},
		{`args.n > 5`, `{"n":9223372036854775808}`, inexact},
		{`args.s == "a"`, `{"s":"a","n":9223372036854775808}`, "true"},
		{`args.n + 1 > 0`, `{"n":9223372036854775807}`, "overflow"},
		{`args.x == 19.99 && args.x > 19 && args.x > -.5e1`, `{"x":19.990}`, "true"},
		{`args.x / 2.0 == 3.5`, `{"x":7}`, "true"},
		{`args.x > 100`, `{"x":100.0000000000000001}`, inexact},
		{`args.x > 0`, `{"x":9e308}`, inexact},
		{`args.x / args.x > 1.0`, `{"x":0}`, "division by zero"},
		{`double(args.s) > 100.0`, `{"s":"0100.50"}`, "true"},
		{`double(args.s) > 100.0`, `{"s":"100.0000000000000001"}`, inexact},
		{`double(args.s) > 100.0`, `{"s":"NaN"}`, inexact},
		{`double(args.n) > 1.0`, `{"n":9007199254740993}`, inexact},
		{`args.ids == args.other`, `{"ids":[1e30],"other":[2e30]}`, inexact},
		{`args.?ids != args.?other`, `{"ids":[1e30],"other":[2e30]}`, inexact},
		{`args.meta.a == args.meta.b`, `{"meta":{"a":{"k":1.00000000000000001},"b":{"k":1}}}`, inexact},
		{`args.meta.a == args.meta.b`, `{"meta":{"a":{"k":[1.0]},"b":{"k":[1]}}}`, "true"},
		{`args.meta.a == args.meta.b`, `{"meta":{"a":{"k":1},"b":{"j":1}}}`, "false"},
		{`args.ids.exists(i, i > 5)`, `{"ids":[1,1e30]}`, inexact},
	})
}

func TestComparisonsAreExactOrErrors(t *testing.T) {
	near := rapid.StringMatching(`(100|900719925474099[1-4]|922337203685477580[6-9])(\.0{0,18}[01])?(e0)?`)
	rapid.Check(t, func(t *rapid.T) {
		sent, bound := near.Draw(t, "sent"), near.Draw(t, "bound")
		field := rapid.SampledFrom([]string{"x", "any"}).Draw(t, "field")
		a, _ := new(big.Rat).SetString(sent)
		b, _ := new(big.Rat).SetString(bound)
		for operator, want := range map[string]bool{"<": a.Cmp(b) < 0, ">": a.Cmp(b) > 0, "==": a.Cmp(b) == 0} {
			c, err := policy.Compile(fmt.Sprintf("args.%s %s %s", field, operator, bound), scope(t))
			if err != nil {
				continue
			}
			if got, err := c.Holds(input(t, fmt.Sprintf(`{%q:%s}`, field, sent))); err == nil && got != want {
				t.Fatalf("%s %s %s is %v", sent, operator, bound, got)
			}
		}
	})
}
