package contract_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/contract"
)

func faults(t *testing.T, schema string) (found []*contract.SchemaError) {
	t.Helper()
	_, err := contract.Compile([]byte(schema))
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		t.Fatalf("Compile(%.200s) gave %v, want joined errors", schema, err)
	}
	for _, err := range joined.Unwrap() {
		fault, ok := errors.AsType[*contract.SchemaError](err)
		if !ok {
			t.Fatalf("%v is not a SchemaError", err)
		}
		found = append(found, fault)
	}
	return found
}

func TestCompileFaults(t *testing.T) {
	const v = "/properties/v"
	for _, tc := range []struct{ schema, pointer, message string }{
		{`{"type":"string"}`, "", "arguments are an object"},
		{`true`, "", "arguments are an object"},
		{`[]`, "", "a schema is an object"},
		{`{"anyOf":[{"type":"string"}]}`, "", "no object can pass"},
		{`{"type":"object","type":"object"}`, "", "duplicate key"},
		{field(`{"maximum":1e9999999}`), "", "limit of 308"},
		{`{"allOf":[` + strings.Repeat("{},", 5000) + `{}]}`, "", "more than 5000 parts"},
		{field(`{"maxLenght":3}`), v + "/maxLenght", "not a schema keyword"},
		{`{"$defs":{"a/b":{"requird":[]}}}`, "/$defs/a~1b/requird", "not a schema keyword"},
		{field(`{"$dynamicRef":"#a"}`), v + "/$dynamicRef", "not a schema keyword"},
		{field(`"string"`), v, "a schema is an object"},
		{field(`{"type":["string",null]}`), v + "/type/1", "null is not a type"},
		{field(`{"type":"str"}`), v + "/type", `"str" is not a type`},
		{field(`{"maxLength":"3"}`), v + "/maxLength", `cannot be "3"`},
		{field(`{"minItems":-1}`), v + "/minItems", "cannot be -1"},
		{field(`{"multipleOf":0}`), v + "/multipleOf", "cannot be 0"},
		{field(`{"pattern":"(?=a)"}`), v + "/pattern", "RE2"},
		{`{"patternProperties":{"(":{}}}`, "/patternProperties/(", "RE2"},
		{field(`{"format":"emial"}`), v + "/format", "not a format"},
		{field(`{"enum":"a"}`), v + "/enum", "must be an array"},
		{field(`{"required":true}`), v + "/required", "must be an array"},
		{field(`{"anyOf":[]}`), v + "/anyOf", "is empty"},
		{field(`{"then":{}}`), v + "/then", `without "if"`},
		{field(`{"$id":"https://example.com/a"}`), v + "/$id", "below the root"},
		{field(`{"$ref":"file:///schema.json"}`), v + "/$ref", "nothing is ever fetched"},
		{field(`{"$ref":"https://example.com/s.json"}`), v + "/$ref", "nothing is ever fetched"},
		{field(`{"$ref":"#/$defs/gone"}`), v + "/$ref", "names no part"},
		{field(`{"not":{"$ref":"#/properties/v"}}`), v, "without end"},
		{`{"properties":{"a":{}},"required":["a","b"]}`, "/required/1", `"b" is not a field`},
		{`{"properties":{"a":{}},"required":["A"],"additionalProperties":true}`, "/required/0", `"A" is not a field`},
		{`{"patternProperties":{"^x":{}},"required":["x1","y"]}`, "/required/1", `"y" is not a field`},
		{`{"properties":{"a":{}},"if":{"required":["b"]},"then":false}`, "/if/required/0", `"b" is not a field`},
		{`{"properties":{"a":{}},"dependentRequired":{"b":["a"]}}`, "/dependentRequired/b", `"b" is not a field`},
	} {
		got := faults(t, tc.schema)
		if len(got) != 1 || got[0].Pointer != tc.pointer || !strings.Contains(got[0].Message, tc.message) {
			t.Errorf("Compile(%.200s) = %v, want %s: %s", tc.schema, got, tc.pointer, tc.message)
		}
	}
}

func TestCompileReportsEveryFault(t *testing.T) {
	var got []string
	for _, fault := range faults(t, `{"requird":[],"properties":{"a":{"minimum":"1"},"b":{"$ref":"#/x"}}}`) {
		got = append(got, fault.Pointer)
	}
	if want := []string{"/requird", "/properties/a/minimum", "/properties/b/$ref"}; !slices.Equal(got, want) {
		t.Errorf("faults at %q, want %q", got, want)
	}
}

func TestSchemaShown(t *testing.T) {
	// An exclamation mark is where the closing should be written in.
	for _, marked := range []string{
		`{"type":"object","properties":{"z":{"type":"number","maximum":9007199254740993.0},"a":{"type":"object"!}},"x-b":1!}`,
		`{"type":"object","properties":{"a":{"type":"array","items":{"properties":{"b":{"enum":["c"],"description":"d"}}!}}}!}`,
		`{"type":"object","properties":{"a":{"anyOf":[{"$ref":"#/$defs/d"},{"type":"null"}]}},"$defs":{"d":{"properties":{"b":{"type":"integer","format":"int32"}}!}}!}`,
		`{"type":"object","properties":{"a":{"type":"string"}},"allOf":[{"required":["b"]},{"properties":{"b":{"type":"string"}}}]}`,
		`{"type":"object","properties":{"a":{"type":"string"}},"if":{"properties":{"a":{"const":"b"}}},"then":{"required":["a"]}!}`,
		`{"type":"object","properties":{"a":{"const":{"b":1}},"m":{"additionalProperties":true}},"patternProperties":{"^x":{"type":"string"}}!}`,
	} {
		schema, want := strings.ReplaceAll(marked, "!", ""), strings.ReplaceAll(marked, "!", `,"additionalProperties":false`)
		if got := compile(t, schema).Schema(); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got, want := compile(t, "").Schema(), `{"type":"object","properties":{},"additionalProperties":false}`; string(got) != want {
		t.Errorf("no schema is shown as %s, want %s", got, want)
	}
}

func TestShapeTypes(t *testing.T) {
	for schema, want := range map[string]contract.Types{
		field(`{"enum":[1,2.0]}`):                                                                   contract.Integer,
		field(`{"anyOf":[{"type":"string"},{"type":"null"}]}`):                                      contract.String | contract.Null,
		field(`{"allOf":[{"type":"number"},{"type":"integer"}]}`):                                   contract.Integer,
		`{"properties":{"v":{"type":"integer"}},"if":` + field(`{}`) + `}`:                          contract.Integer,
		`{"anyOf":[` + field(`{"type":"number"}`) + `,{"additionalProperties":{"type":"string"}}]}`: contract.Number | contract.String,
	} {
		root := compile(t, schema).Shape()
		if got := root.Field("v").Types; got != want || root.Types != contract.Object {
			t.Errorf("%s is %s whose v is %s, want an object and %s", schema, root.Types, got, want)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		compile(b, payment)
	}
}
