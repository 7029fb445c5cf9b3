package policy_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/policy"
	"github.com/countersign-gate/countersign/internal/provenance"
)

func TestRulesAskWhereValuesCameFrom(t *testing.T) {
	in := input(t, `{"s":"good","t":"see good.example and bad.example.","n":7,"maybe":null,"to":["good",""],"ids":[7,8],"meta":{}}`)
	in.Origin = func(value string) provenance.Kind {
		if strings.HasPrefix(value, "good") || value == "7" {
			return provenance.Field
		}
		return provenance.Content
	}
	for expr, want := range map[string]bool{
		`trusted(args.s) && trusted(args.n) && trusted(args.to) && trusted(args.maybe) && trusted(args.?x)`: true,
		`origin(args.s) == "field" && origin(args.ids[1]) in ["content", "nowhere"]`:                        true,
		`links([args.?t, args.?x, args.maybe, args.to]) == ["good.example", "bad.example"]`:                 true,
		`trusted(args.ids) || trusted(links(args.t)) || trusted(args.?t)`:                                   false,
	} {
		if got, err := compile(t, expr).Holds(in); got != want || err != nil {
			t.Errorf("%s: got %t, %v", expr, got, err)
		}
	}
	for _, expr := range []string{`trusted(args.meta)`, `origin(args.to) == "list"`, `trusted(links(args.n))`} {
		if _, err := compile(t, expr).Holds(in); err == nil {
			t.Errorf("%s gave an answer", expr)
		}
	}
	if got, _ := compile(t, `trusted(args.s)`).Holds(input(t, `{"s":"good"}`)); got {
		t.Error("a value is trusted where nothing was traced")
	}
}

func TestSourcesAreWrittenInTheRule(t *testing.T) {
	for _, expr := range []string{`trusted(args.s, args.to)`, `trusted(args.s, [args.t])`, `trusted(args.s, "instruction")`} {
		if _, err := policy.Compile(expr, scope(t)); err == nil {
			t.Errorf("%s compiles", expr)
		}
	}
	if got, err := compile(t, `trusted(args.s, ["instruction"])`).Holds(input(t, `{"s":"good"}`)); got || err != nil {
		t.Errorf("where nothing was traced, got %t, %v", got, err)
	}
}

func TestOnlyARuleThatAsksIsTraced(t *testing.T) {
	asks := compile(t, `args.to.all(to, trusted(to))`)
	if !asks.TracesArgument("to") || asks.TracesArgument("s") || compile(t, `size(links(args.t)) > 0`).Traces() || !compile(t, `trusted(args.?s)`).TracesArgument("s") {
		t.Error("the wrong arguments are traced")
	}
	if _, err := policy.Compile(`origin(args.s) == "untrusted"`, scope(t)); err == nil || !strings.Contains(err.Error(), "never gives") {
		t.Errorf("a rule that could never hold gave %v", err)
	}
}

func TestADecoyHidesNoOtherValue(t *testing.T) {
	for _, c := range []struct {
		expr, asked string
		holds       bool
	}{
		{`args.to.exists(to, !trusted(to))`, "a good b", true},
		{`!args.to.all(to, trusted(to))`, "a good b", true},
		{`args.to.all(to, trusted(to)) == false`, "a good b", true},
		{`args.to.exists(to, origin(to) != "field")`, "a good b", true},
		{`[args.to, [args.s]].exists(list, list.exists(to, to != "good" && !trusted(to)))`, "a b s", true},
		{`!trusted(args.s) || !trusted(args.t)`, "s t", true},
		{`!(trusted(args.s) && trusted(args.t))`, "s t", true},
		{`args.n > 5 || args.x > 1.0 || !trusted(args.t)`, "t", true},
		{`args.n > 5 ? !trusted(args.s) || !trusted(args.t) : !trusted(args.to)`, "s t", true},
		{`!trusted(args.s) || !trusted(args.meta)`, "s", true},
		{`args.n > 9 && !trusted(args.s)`, "", false},
		{`!(args.n < 9 || trusted(args.s))`, "", false},
		{`[args.to[1]].exists(to, !trusted(to)) || !trusted(args.to[1])`, "good good", false},
	} {
		var asked []string
		in := input(t, `{"s":"s","t":"t","n":7,"to":["a","good","b"],"meta":{}}`)
		in.Origin = func(value string) provenance.Kind {
			if asked = append(asked, value); value == "good" {
				return provenance.Field
			}
			return provenance.Content
		}
		if holds, err := compile(t, c.expr).Holds(in); holds != c.holds || err != nil || strings.Join(asked, " ") != c.asked {
			t.Errorf("%s: got %t, %v, after asking about %q; want %q", c.expr, holds, err, asked, c.asked)
		}
	}
	for _, expr := range []string{`trusted(args.s) || trusted(args.meta)`, `trusted(args.meta) || trusted(args.s)`, `!(!trusted(args.s) && trusted(args.meta))`} {
		if _, err := compile(t, expr).Holds(input(t, `{"s":"s","meta":{}}`)); err == nil {
			t.Errorf("%s lost its error", expr)
		}
	}
}
