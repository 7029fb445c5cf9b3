package strict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/strict"
)

var oddText = rapid.OneOf(
	rapid.String(),
	rapid.StringOf(rapid.RuneFrom([]rune("a1 :#-?*&!|>'\"%@`{}[],\\/\n\r\t\x00\x7f\u0085\u00a0\u2028\ufeff\ufffd\u202e\U000e0041😀"))),
	rapid.SampledFrom([]string{"", "<<", "~", "null", "No", "TRUE", "NaN", "Inf", "e5", "007", "1e3", "0x1F", "2027-01-02", "---", "a:\u00a0b", " a ", "a/b.c-d"}),
)

func oddValue(depth int) *rapid.Generator[any] {
	number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,25})?([eE][+-]?[0-9]{1,3})?`)
	kinds := []*rapid.Generator[any]{
		oddText.AsAny(), rapid.SampledFrom([]any{true, false, nil}), rapid.Map(number, func(n string) any { return jsontext.Value(n) }),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(oddValue(depth-1), 0, 4).AsAny(), rapid.MapOfN(oddText, oddValue(depth-1), 0, 4).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestToYAMLRoundTripsAnyObject(t *testing.T) {
	objects := rapid.MapOfN(oddText, oddValue(3), 1, 4)
	rapid.Check(t, func(t *rapid.T) {
		object, err := json.Marshal(objects.Draw(t, "object"), json.Deterministic(true))
		if err != nil {
			t.Fatal(err)
		}
		var report strict.Report
		text := strict.ToYAML(object)
		if back := report.FromYAML([]byte(text)); report.Err() != nil || string(back) != string(object) {
			t.Fatalf("%s\nwas written\n%s\nand read as %s (%v)", object, text, back, report.Err())
		}
	})
}

func TestToYAMLRoundTripsAStoredConfiguration(t *testing.T) {
	source := new(gatetest.Keys).Fill(gatetest.Payables)
	rapid.Check(t, func(t *rapid.T) {
		must := func(c *config.Config, err error) *config.Config {
			if err != nil {
				t.Fatal(err)
			}
			return c
		}
		doc := must(config.Parse([]byte(strings.Replace(source, "{{url}}", "https://gate.example", 1)), "/srv/a: #gate", app.Kinds)).Document
		description := oddText.Draw(t, "description")
		quoted, _ := jsontext.AppendQuote(nil, description)
		doc.Connectors["desk"] = config.ConnectorSpec{Type: "http", Settings: jsontext.Value(`{"url":"https://desk.example"}`)}
		doc.Tools["odd"] = config.ToolSpec{
			Use: "desk.request", Description: description, With: jsontext.Value(`{"path":"/a","method":"POST"}`),
			Input: fmt.Appendf(nil, `{"type":"object","properties":{"z":{"type":"string","enum":[%s]},"a":{"type":"number","maximum":%s}}}`,
				quoted, rapid.StringMatching(`[1-9][0-9]{0,30}(\.[0-9]{1,20})?`).Draw(t, "maximum")),
		}
		edited, _ := json.Marshal(doc)
		stored := must(config.Load(edited, app.Kinds)).Stored
		if back := must(config.Parse([]byte(strict.ToYAML(stored)), "/elsewhere", app.Kinds)).Stored; string(back) != string(stored) {
			t.Fatalf("%s\ncame back as\n%s", stored, back)
		}
	})
}
