package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/policy"
)

const schema = `{"$defs":{"payee":{"type":"object","properties":{"iban":{"type":"string"},"parent":{"$ref":"#/$defs/payee"}}},
	"nest":{"type":"array","items":{"$ref":"#/$defs/nest"}}},
	"properties":{
	"s":{"type":"string"}, "t":{"type":"string"}, "n":{"type":"integer"}, "x":{"type":"number"}, "any":{},
	"x-id":{"type":"string"}, "maybe":{"type":["integer","null"]}, "nest":{"$ref":"#/$defs/nest"},
	"payee":{"$ref":"#/$defs/payee"},
	"payees":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/payee"}},{"type":"null"}]},
	"ids":{"type":"array","items":{"type":"integer"}}, "other":{"type":"array","items":{"type":"integer"}},
	"to":{"type":"array","items":{"type":"string"}},
	"tags":{"type":"object","additionalProperties":{"type":"string"}},
	"meta":{"type":"object","properties":{"id":{"type":"string"}},"additionalProperties":true}}}`

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

var compileSchema = sync.OnceValues(func() (*contract.Contract, error) { return contract.Compile([]byte(schema)) })

func scope(t fataler) policy.Scope {
	t.Helper()
	c, err := compileSchema()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return policy.Scope{Contract: c, MovesMoney: true, Lists: []string{"payees", "blocked"}}
}

func compile(t fataler, expr string) *policy.Condition {
	t.Helper()
	c, err := policy.Compile(expr, scope(t))
	if err != nil {
		t.Fatalf("Compile(%s): %v", expr, err)
	}
	return c
}

func input(t fataler, args string) *policy.Input {
	t.Helper()
	checked, refusal := scope(t).Contract.Check([]byte(args))
	if refusal != nil {
		t.Fatalf("%.100s: %v", args, refusal)
	}
	return &policy.Input{
		Args:   checked,
		Amount: money.FromMinor(2350_00, "EUR"),
		Task:   policy.Task{ID: "t1", Role: "payables", Starter: "nightly", Instruction: "pay", Bindings: map[string]string{"b": "2", "a": "1"}},
		Now:    time.Date(2027, 7, 1, 10, 30, 0, 0, time.FixedZone("", -4*3600)),
		Lists: func(list, key string) (map[string]string, bool) {
			return map[string]string{"name": "Acme"}, list == "payees" && key == "FR76"
		},
	}
}

// A holdsCase wants "true", "false", or a part of an error.
type holdsCase struct{ expr, args, want string }

func answer(c *policy.Condition, in *policy.Input) string {
	holds, err := c.Holds(in)
	if err != nil {
		return fmt.Sprintf("error: %v", err)
	}
	return fmt.Sprint(holds)
}

func runHolds(t *testing.T, cases []holdsCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.expr, func(t *testing.T) {
			got := answer(compile(t, tc.expr), input(t, tc.args))
			isError := tc.want != "true" && tc.want != "false"
			if got != tc.want && (!isError || !strings.Contains(got, tc.want)) || len(got) > 1000 {
				t.Errorf("on %.100s: got %s, want %s", tc.args, got, tc.want)
			}
		})
	}
}

func TestHolds(t *testing.T) {
	runHolds(t, []holdsCase{
		{`args.payee.parent.iban.lowerAscii().startsWith("fr")`, `{"payee":{"parent":{"iban":"FR76"}}}`, "true"},
		{`args.s == "a"`, `{}`, "no such key: s"},
		{`has(args.s) && args.s == "a"`, `{}`, "false"},
		{`args.?payee.?iban.orValue("none") == "none"`, `{}`, "true"},
		{"args.`x-id` != 'a'", `{"x-id":"a"}`, "false"},
		{`args.maybe == null`, `{"maybe":null}`, "true"},
		{`args.maybe > 5`, `{"maybe":null}`, "has no order"},
		{`dyn(args.payees) != null && args.payees.exists(p, p.iban == "a")`, `{"payees":[{"iban":"a"}]}`, "true"},
		{`dyn(args.payees) != null && size(args.payees) > 0`, `{"payees":null}`, "false"},
		{`size(args.nest[0]) == 1`, `{"nest":[[[]]]}`, "true"},
		{`"env" in args.tags && args.tags["env"] == "prod"`, `{"tags":{"env":"prod"}}`, "true"},
		{`args.meta.deep.flag`, `{"meta":{"deep":{"flag":true}}}`, "true"},
		{`args.any`, `{"any":"true"}`, "must give true or false"},
		{`args.s.matches("^a+$") && args.s.indexOf("a", 1) == 1 && args.s.lastIndexOf("a") == 1`, `{"s":"aa"}`, "true"},
		{`args.to.join("-").replace("-", "+") == "%s+%d".format(["a", 1])`, `{"to":["a","1"]}`, "true"},
		{`[task.id, task.role, task.starter, task.instruction, task.bindings.a] == ["t1", "payables", "nightly", "pay", "1"]`, `{}`, "true"},
		{`task.bindings.supplier == "a"`, `{}`, "no such key: supplier"},
		{`now.getHours() == 14 && now.getHours("Europe/Paris") == 16 && now.getMinutes("-00:15") == 15`, `{}`, "true"},
		{`(now + duration("4380h")).getHours("Europe/Paris") == 3`, `{}`, "true"},
		{`string(now) == "2027-07-01T14:30:00Z"`, `{}`, "true"},
	})
}

func TestMoney(t *testing.T) {
	runHolds(t, []holdsCase{
		{`amount > money("2349.99 EUR") && amount < money("2350.01 EUR")`, `{}`, "true"},
		{`amount >= money("2350 EUR") && amount <= money("2350 EUR") && amount == money("2350.0 EUR")`, `{}`, "true"},
		{`amount > money("2350 EUR") || amount < money("2350 EUR") || amount != money("2350 EUR")`, `{}`, "false"},
		{`amount == money("2350.00 USD")`, `{}`, "false"},
		{`amount > money("1.00 USD")`, `{}`, "different currencies"},
		{`amount > money(args.s)`, `{"s":"1,5 EUR"}`, "has a comma"},
		{`amount > args.any`, `{"any":5}`, "compares only with another"},
	})
}

func TestLists(t *testing.T) {
	runHolds(t, []holdsCase{
		{`args.s in lists.payees && !(args.s in lists.blocked)`, `{"s":"FR76"}`, "true"},
		{`lists.payees[args.s].name == "Acme" && lists.payees[args.s]["name"] == "Acme"`, `{"s":"FR76"}`, "true"},
		{`lists.payees[args.s].name == "Acme"`, `{"s":"DE89"}`, `"DE89" is not on the list payees`},
		{`lists.payees[args.s].country == "FR"`, `{"s":"FR76"}`, "no such key: country"},
		{`lists.payees[?args.s].?name.orValue("") == ""`, `{"s":"DE89"}`, "true"},
		{`args.any in lists.blocked`, `{"any":7}`, "are strings, not int"},
	})
}

func TestMissingInputsAreErrors(t *testing.T) {
	for expr, in := range map[string]*policy.Input{
		`"a" in lists.blocked`:     {},
		`amount != money("1 EUR")`: {},
		`args.n == 7`:              {Args: []byte(`{"n":"7"}`)},
		`has(args.n)`:              {Args: []byte(`{"ids":[1`)},
	} {
		if holds, err := compile(t, expr).Holds(in); err == nil || holds {
			t.Errorf("%s = %v, %v; want an error", expr, holds, err)
		}
	}
}

func TestCompileFaults(t *testing.T) {
	const lookUp = "can only be looked up"
	for expr, want := range map[string]string{
		` `:                                 "empty",
		`args.payees != null`:               "write dyn(x) == null",
		`args.?ibn.hasValue()`:              "undefined field 'ibn'",
		`args.n >`:                          "column 9: Syntax error",
		"true &&\n  args.ibn == 'a'":        "line 2, column 7: undefined field 'ibn'",
		`args.payee.parent.ibn == "a"`:      "undefined field 'ibn'",
		`args.payees.all(p, p.ibn == "a")`:  "undefined field 'ibn'",
		`has(args.meta.ID)`:                 "undefined field 'ID'",
		`args.n > "5"`:                      "column 8: found no matching overload",
		`args.maybe == "5"`:                 "no matching overload",
		`args.tags.env > 5`:                 "no matching overload",
		`args.n`:                            "gives int",
		`args.x < 100.0000000000000001`:     "column 10: \"100.0000000000000001\" is not a number that a rule can compare exactly",
		`task.rol == "a"`:                   "undefined field 'rol'",
		`amount > 5`:                        "no matching overload",
		`amount > money("10,000 EUR")`:      "has a comma",
		`amount > money("10 EURO")`:         "not a currency",
		`args.s.matches("(")`:               "RE2",
		`matches(args.s, "(")`:              "RE2",
		`args.s.matches(args.t)`:            "must be written in the rule",
		`now > timestamp("yesterday")`:      "invalid timestamp",
		`now + duration("1 day") > now`:     "invalid duration",
		`now.getHours("Europe/Pariss") > 8`: "not a time zone",
		`now.getHours("Local") > 8`:         "not a time zone",
		`now.getHours(args.s) > 8`:          "must be written in the rule",
		`args.s in lists.payes`:             "undefined field 'payes'",
		`args.n in lists.payees`:            "no matching overload",
		`size(lists.payees) > 0`:            lookUp,
		`lists.payees.exists(k, k == "a")`:  lookUp,
		`lists.payees.FR76.name == "a"`:     lookUp,
		`lists.payees in [lists.blocked]`:   lookUp,
		`has(lists.payees)`:                 lookUp,
		`"a" in dyn(lists).payees`:          lookUp,
		`[lists].all(l, "a" in l.payees)`:   lookUp,
		`"a" in lists.?payees.orValue({})`:  lookUp,
	} {
		_, err := policy.Compile(expr, scope(t))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("Compile(%s) = %v, want %s", expr, err, want)
		}
	}
	if _, err := policy.Compile(`amount > money("1 EUR")`, policy.Scope{}); err == nil || !strings.Contains(err.Error(), "moves no money") {
		t.Errorf("amount without money: %v", err)
	}
}

func TestWhatAConditionReads(t *testing.T) {
	for _, tc := range []struct {
		expr     string
		lists    []string
		bindings bool
	}{
		{`task.role == "lists.payees"`, nil, false},
		{`args.to.all(lists, lists != "") && args.to.all(task, task != "")`, nil, false},
		{`args.s in lists.payees && args.to.all(x, x in .lists.blocked) && lists.payees["a"].b == ""`, []string{"blocked", "payees"}, false},
		{`has(task.bindings.a)`, nil, true},
		{`task.?bindings.hasValue()`, nil, true},
		{`dyn(task)["bind" + "ings"].a == "1"`, nil, true},
	} {
		if c := compile(t, tc.expr); !slices.Equal(c.Lists(), tc.lists) || c.ReadsBindings() != tc.bindings {
			t.Errorf("%s reads %q, bindings %v", tc.expr, c.Lists(), c.ReadsBindings())
		}
	}
}

func TestAnswersRepeatAcrossGoroutines(t *testing.T) {
	for expr, want := range map[string]string{
		`args.tags.map(k, k).join() == "abcd"`:                        "true",
		`task.bindings.map(k, k).join() == "ab"`:                      "true",
		`{"c": 1, "a": 2, "b": 3}.map(k, k).join() == "abc"`:          "true",
		`args.tags.all(k, lists.payees[k].name == "" && args.n == 1)`: `error: "a" is not on the list payees`,
	} {
		c := compile(t, expr)
		var group sync.WaitGroup
		for range 20 {
			in := input(t, `{"tags":{"d":"","b":"","c":"","a":""}}`)
			group.Go(func() {
				if got := answer(c, in); got != want {
					t.Errorf("%s: got %s, want %s", expr, got, want)
				}
			})
		}
		group.Wait()
	}
}

func TestArgumentsAreConvertedOnceAndNeverStale(t *testing.T) {
	c, in := compile(t, `args.n == 1`), input(t, `{"n":1,"to":[`+strings.Repeat(`"ab",`, 1000)+`""]}`)
	if allocations := testing.AllocsPerRun(5, func() { answer(c, in) }); allocations > 100 {
		t.Errorf("a second rule made %v allocations", allocations)
	}
	if in.Args = []byte(`{"n":2}`); answer(c, in) != "false" {
		t.Error("the rule saw the earlier arguments")
	}
}

func BenchmarkHolds(b *testing.B) {
	for _, expr := range []string{`amount > money("1000.00 EUR")`, `args.n > 5 && args.payee.iban in lists.payees`} {
		b.Run(expr, func(b *testing.B) {
			c, fresh := compile(b, expr), input(b, `{"n":7,"s":"INV-2027-3317","t":"2350.00","x":1.5,"payee":{"iban":"FR76"}}`)
			b.ReportAllocs()
			for b.Loop() {
				in := *fresh
				if holds, err := c.Holds(&in); !holds {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		compile(b, `args.n > 5 && amount > money("1000.00 EUR")`)
	}
}
