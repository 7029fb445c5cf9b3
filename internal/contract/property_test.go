package contract_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/contract"
)

// reference compiles a schema with the library alone, which closes nothing.
func reference(t fataler, schema string) *jsonschema.Schema {
	t.Helper()
	library := jsonschema.NewCompiler()
	library.AssertFormat()
	if err := library.AddResource("urn:test:reference", decode(t, schema)); err != nil {
		t.Fatalf("%v", err)
	}
	compiled, err := library.Compile("urn:test:reference")
	if err != nil {
		t.Fatalf("%v", err)
	}
	return compiled
}

func decode(t fataler, text string) any {
	t.Helper()
	decoded, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return decoded
}

func pick(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "pick") }

func some(t *rapid.T, most int, options ...string) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(options), 0, most, rapid.ID).Draw(t, "some")
}

func drawValue(t *rapid.T, depth int) string {
	var parts []string
	switch kind := pick(t, "object", "array", "scalar"); {
	case depth > 0 && kind == "object":
		for _, name := range some(t, 3, "a", "b", "c") {
			parts = append(parts, fmt.Sprintf("%q:%s", name, drawValue(t, depth-1)))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case depth > 0 && kind == "array":
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			parts = append(parts, drawValue(t, depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return pick(t, "1", "1.0", "2", "1.5", `"a"`, `"ab"`, "true", "null")
}

// drawSchema uses every keyword that applies a sub-schema. An @ stands for one.
func drawSchema(t *rapid.T, depth int, refs bool) string {
	options := []string{
		`"type":` + pick(t, `"object"`, `"array"`, `"integer"`, `["number","string"]`, `["object","null"]`),
		`"required":["a"]`, `"minProperties":2`, `"maxItems":1`, `"uniqueItems":true`, `"maximum":1`, `"maxLength":1`,
		`"enum":[1,"a",{"a":1},[1]]`, `"const":1`, `"dependentRequired":{"a":["b"]}`,
	}
	if refs {
		options = append(options, `"$ref":"#/$defs/d"`)
	}
	if depth > 0 {
		options = append([]string{
			pick(t, `"properties":{"a":@}`, `"properties":{"a":@,"b":@}`, `"properties":{"b":@,"c":@}`),
			`"allOf":[@,@]`, `"anyOf":[@,@]`, `"oneOf":[@,@]`, `"not":@`, `"if":@,"then":@,"else":@`,
			`"additionalProperties":@`, `"unevaluatedProperties":@`, `"patternProperties":{"[bc]":@}`,
			`"items":@`, `"prefixItems":[@]`, `"unevaluatedItems":@`, `"dependentSchemas":{"a":@}`, `"propertyNames":@`,
			`"contains":@` + pick(t, "", `,"minContains":0,"maxContains":1`, `,"minContains":2`),
		}, options...)
	}
	if rapid.IntRange(0, 9).Draw(t, "boolean") == 5 {
		return pick(t, "true", "false")
	}
	pieces := strings.Split(strings.Join(some(t, 3, options...), ","), "@")
	for i := range len(pieces) - 1 {
		pieces[i] += drawSchema(t, depth-1, refs)
	}
	return "{" + strings.Join(pieces, "") + "}"
}

func TestAgreesWithTheSchemaLibrary(t *testing.T) {
	type parts struct{ body, defs, schema string }
	loadable := rapid.Custom(func(t *rapid.T) parts {
		body, defs := drawSchema(t, 3, true), `"$defs":{"d":`+drawSchema(t, 2, false)+`}`
		return parts{body, defs, `{"properties":{"v":` + body + `},` + defs + `}`}
	}).Filter(func(p parts) bool {
		_, err := contract.Compile([]byte(p.schema)) // some require a field that they do not declare
		return err == nil
	})
	rapid.Check(t, func(t *rapid.T) {
		drawn := loadable.Draw(t, "schema")
		body, defs, schema := drawn.body, drawn.defs, drawn.schema
		closed := compile(t, schema)
		// Closing does not look inside a not, so this one shows the plain verdict.
		plain := compile(t, `{"additionalProperties":true,"not":{"not":`+field(body)+`},`+defs+`}`)
		original, shown := reference(t, schema), reference(t, string(closed.Schema()))
		for range 20 {
			args := `{"v":` + drawValue(t, 3) + `}`
			decoded := decode(t, args)
			valid := original.Validate(decoded) == nil
			if _, refusal := plain.Check([]byte(args)); valid != (refusal == nil) {
				t.Fatalf("%s\non %s: the library says %v, the contract %v", schema, args, valid, refusal)
			}
			if !valid && shown.Validate(decoded) == nil {
				t.Fatalf("%s\nis shown as accepting %s", schema, args)
			}
			_, refusal := closed.Check([]byte(args))
			if refusal != nil && (refusal.Code != unexpected && (valid || refusal.Code != invalid)) {
				t.Fatalf("%s\nrefuses %s: %v", schema, args, refusal)
			}
			if refusal == nil && (!valid || shown.Validate(decoded) != nil || !fits(closed.Shape(), decoded)) {
				t.Fatalf("%s\naccepts %s against its schema, its shape, or what it shows:\n%s", schema, args, closed.Schema())
			}
		}
	})
}

func fits(shape *contract.Shape, decoded any) bool {
	if shape == nil {
		return false
	}
	switch v := decoded.(type) {
	case map[string]any:
		for name, member := range v {
			if !fits(shape.Field(name), member) {
				return false
			}
		}
		return shape.Types.Has(contract.Object)
	case []any:
		return shape.Types.Has(contract.Array) && !slices.ContainsFunc(v, func(item any) bool { return !fits(shape.Items, item) })
	case json.Number:
		return shape.Types.Has(contract.DecimalOf(string(v)).Type())
	case string:
		return shape.Types.Has(contract.String)
	case bool:
		return shape.Types.Has(contract.Boolean)
	}
	return shape.Types.Has(contract.Null)
}

func TestAnExtraKeyAtAnyDepthIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A ! in the arguments marks each object.
		schema, args := pick(t, `{}`, `true`, `{"type":"object"}`), `{!}`
		for range rapid.IntRange(0, 8).Draw(t, "depth") {
			switch pick(t, "object", "array", "branch") {
			case "object":
				schema, args = field(schema), `{"v":`+args+`,!}`
			case "array":
				schema, args = fmt.Sprintf(pick(t, `{"items":%s}`, `{"prefixItems":[%s]}`, `{"contains":%s}`), schema), `[`+args+`]`
			default:
				schema = fmt.Sprintf(pick(t, `{"allOf":[{},%s]}`, `{"anyOf":[true,%s]}`, `{"oneOf":[{"type":"null"},%s]}`,
					`{"if":true,"then":%s}`, `{"if":false,"else":%s}`), schema)
			}
		}
		c, args := compile(t, field(schema)), `{"v":`+args+`,!}`
		unmark := strings.NewReplacer(",!", "", "!", "")
		if _, refusal := c.Check([]byte(unmark.Replace(args))); refusal != nil {
			t.Fatalf("%s refuses %s: %v", schema, args, refusal)
		}
		pieces := strings.Split(args, "!")
		for i := 1; i < len(pieces); i++ {
			extra := fmt.Sprintf("%q:%s", pick(t, "V", "x", ""), drawValue(t, 1))
			wider := unmark.Replace(strings.Join(pieces[:i], "!") + extra + strings.Join(pieces[i:], "!"))
			if _, refusal := c.Check([]byte(wider)); refusal == nil || refusal.Code != unexpected {
				t.Fatalf("%s on %s: %v", schema, wider, refusal)
			}
		}
	})
}

func TestDigitsSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,60})(\.[0-9]{1,30})?([eE][-+]?[0-2]?[0-9]{1,2})?`).Draw(t, "number")
		c := compile(t, field(`{"type":"number","minimum":`+number+`,"maximum":`+number+`}`))
		got, refusal := c.Check([]byte(`{ "v" : ` + number + ` }`))
		if refusal != nil || string(got) != `{"v":`+number+`}` || !strings.Contains(string(c.Schema()), `"maximum":`+number+`}`) {
			t.Fatalf("%s became %s, %v in %s", number, got, refusal, c.Schema())
		}
	})
}

func FuzzCheck(f *testing.F) {
	for _, seed := range []string{
		`{"iban":"FR76","amount":"1.00","currency":"EUR","count":7e0,"lines":[{"sku":"\u00e9"}]}`,
		`{"v":[{"v":[1,2.0,"a"]},null]}`, `{"a":1,"a":2}`, `{"rate":1e308}`, `null`,
	} {
		f.Add([]byte(seed))
	}
	schemas := []string{payment, openSchema, field(`{"uniqueItems":true,"items":{"anyOf":[{"$ref":"#"},{"maximum":5}]}}`)}
	var contracts []*contract.Contract
	var references []*jsonschema.Schema
	for _, schema := range schemas {
		contracts, references = append(contracts, compile(f, schema)), append(references, reference(f, schema))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for i, c := range contracts {
			canonical, refusal := c.Check(raw)
			if refusal != nil {
				if len(refusal.Message) > 600 || strings.Contains(refusal.Message, "\n") || strings.Contains(refusal.Message, "could not be checked") {
					t.Fatalf("refused with %q", refusal.Message)
				}
				continue
			}
			if again, refusal := c.Check(canonical); refusal != nil || !bytes.Equal(again, canonical) {
				t.Fatalf("%s became %s, %v", canonical, again, refusal)
			}
			if err := references[i].Validate(decode(t, string(canonical))); err != nil {
				t.Fatalf("accepted %s: %v", canonical, err)
			}
		}
	})
}
