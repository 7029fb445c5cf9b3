package op_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/op"
)

func TestWhatASignerReads(t *testing.T) {
	const account = `"DE89370400440532013000"`
	for _, c := range []struct{ request, title, lines string }{
		{
			`{"payment":{"from":"FR7630006000011234567890189","to":` + account + `,"name":"Factor","supplier":"Northwind","amount":"2350.00 EUR","invoice":"INV-1"},"details":{"reference":"R"}}`,
			"Pay 2,350.00 EUR to Factor, invoice INV-1",
			"[{amount 2,350.00 EUR} {payee Factor} {account DE89 3704 0044 0532 0130 00} {invoice INV-1} {supplier Northwind} {from account FR76 3000 6000 0112 3456 7890 189} {reference R}]",
		},
		{
			`{"change":{"add":{"list":"payees","rows":[{"key":` + account + `,"fields":{"name":"New","iban":` + account + `},"replaces":{"name":"Old"}}]}}}`,
			"Add New (DE89 3704 0044 0532 0130 00) to the list payees",
			"[{list payees} {iban DE89 3704 0044 0532 0130 00} {name New} {replaces name Old}]",
		},
		{
			`{"change":{"remove":{"list":"hosts","rows":[{"key":"a","fields":{"host":"a"}},{"key":"b","fields":{"host":"b"}}]}}}`,
			"Remove 2 entries from the list hosts", "[{list hosts} {host a} {host b}]",
		},
		{`{"change":{"freeze":{"because":"drill"}}}`, "Freeze the gate", "[{because drill}]"},
		{
			`{"args":{"id":7},"details":{"body":{"n":1.10,"to":["a",{"b":null}],"none":[],"empty":{},"ok":false,"brace":"{"}}}`,
			`Call with {"id":7}`,
			"[{body.n 1.10} {body.to.0 a} {body.to.1.b null} {body.none []} {body.empty {}} {body.ok false} {body.brace {}]",
		},
		{`{"args":{},"details":{}}`, "Call with {}", "[]"},
	} {
		r, err := op.ParseRequest([]byte(c.request))
		if err != nil || r.Title() != c.title || fmt.Sprint(r.Lines()) != c.lines {
			t.Errorf("got %s %v, %v\nwant %s %s", r.Title(), r.Lines(), err, c.title, c.lines)
		}
	}
}

func TestLinesShowEveryValueOfDetails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, got []string
		var draw func(depth int) any
		draw = func(depth int) any {
			switch size := rapid.IntRange(0, depth).Draw(t, "size"); {
			case size == 0:
				want = append(want, fmt.Sprint(len(want), rapid.String().Draw(t, "text"), strings.Repeat("x", 300)))
				return want[len(want)-1]
			case rapid.Bool().Draw(t, "list"):
				return []any{draw(depth - 1), draw(depth - 1)}
			}
			return map[string]any{rapid.StringN(0, 2, -1).Draw(t, "key"): draw(depth - 1), "other": draw(depth - 1)}
		}
		r, err := op.NewRequest(nil, draw(4))
		for _, line := range r.Lines() {
			got = append(got, line.Value)
		}
		slices.Sort(want)
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s shows %q, %v", r.Details, got, err)
		}
	})
}

func TestLinesDoNotOutgrowTheRequest(t *testing.T) {
	name := strings.Repeat("k", 500_000)
	body := func(items int) string { return `{"` + name + `":[` + strings.Repeat("0,", items-1) + `7]}` }
	linesOf := func(body string) []op.Line {
		return (&op.Request{Details: []byte(`{"method":"POST","body":` + body + `}`)}).Lines()
	}
	if lines := linesOf(body(1999)); len(lines) != 2000 || lines[1999] != (op.Line{Label: "body." + name[:195] + "…", Value: "7"}) {
		t.Errorf("got %d lines, ending in %.300v", len(lines), lines[len(lines)-1])
	}
	if lines := linesOf(body(250_000)); !slices.Equal(lines, []op.Line{{Label: "method", Value: "POST"}, {Label: "body", Value: body(250_000)}}) {
		t.Errorf("got %d lines, ending in %.300v", len(lines), lines[len(lines)-1])
	}
}

func TestRequestThatWouldShowLessThanItHoldsIsRefused(t *testing.T) {
	for _, stored := range []string{`{"args":{},"also":1}`, `{"change":{"wipe":{}}}`, `{"details":{"a":1,"a":2}}`, `{"args":{}} {}`} {
		if _, err := op.ParseRequest([]byte(stored)); err == nil {
			t.Errorf("%s was read", stored)
		}
	}
}

func TestAbbreviateCountsCharacters(t *testing.T) {
	if whole, cut := op.Abbreviate("été", 3), op.Abbreviate("été", 1); whole != "été" || cut != "é…" {
		t.Errorf("got %q and %q", whole, cut)
	}
}
