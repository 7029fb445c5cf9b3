package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
)

const (
	unexpected = action.UnexpectedField
	invalid    = action.InvalidArgument
)

type checkCase struct {
	schema, args string
	code         action.Code
	message      string
}

func runChecks(t *testing.T, cases map[string]checkCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			_, refusal := compile(t, tc.schema).Check([]byte(tc.args))
			wantReason(t, refusal, tc.code, tc.message)
		})
	}
}

func TestCanonicalForm(t *testing.T) {
	for raw, want := range map[string]string{
		``:       `{}`,
		" null ": `{}`,
		`{ "b": [ {"z":1, "a":null} ], "a": true }`:    `{"a":true,"b":[{"a":null,"z":1}]}`,
		`{"n":[1.10,9007199254740993,-0,1E+2,7.0]}`:    `{"n":[1.10,9007199254740993,-0,1E+2,7.0]}`,
		`{"\u0073":"\u00e9\/<\u000a\u0001\"","":[{}]}`: `{"":[{}],"s":"é/<\n\u0001\""}`,
	} {
		if got, refusal := compile(t, openSchema).Check([]byte(raw)); refusal != nil || string(got) != want {
			t.Errorf("Check(%s) = %s, %v; want %s", raw, got, refusal, want)
		}
	}
}

func TestMessages(t *testing.T) {
	with := func(more string) string { return `{"iban":"FR76","amount":"1","currency":"EUR",` + more + `}` }
	const forms = `{"oneOf":[
		{"required":["kind","iban"],"properties":{"kind":{"const":"sepa"},"iban":{"type":"string"}}},
		{"required":["kind","to"],"properties":{"kind":{"const":"chain"},"to":{"type":"string"}}}]}`
	runChecks(t, map[string]checkCase{
		"accepted":         {payment, with(`"count":7.0,"rate":19.99,"execute_on":"2027-02-28"`), "", ""},
		"not an object":    {payment, `[]`, action.MalformedRequest, "must be a JSON object, not an array"},
		"missing":          {payment, `{"amount":"1"}`, invalid, `"iban" is required`},
		"missing, nested":  {payment, with(`"lines":[{"sku":"a"},{}]`), invalid, `"lines[1].sku" is required`},
		"number as string": {payment, with(`"invoice":12.50`), invalid, `"invoice" must be a string, not a number; write it as a string, like "12.50"`},
		"object as string": {payment, with(`"invoice":{"a":1}`), invalid, `"invoice" must be a string, not an object`},
		"fraction":         {payment, with(`"count":7.5`), invalid, `"count" must be an integer, not 7.5`},
		"past 2^53":        {payment, with(`"count":9007199254740993`), invalid, `"count" must be at most 9007199254740992`},
		"multiple":         {payment, with(`"rate":0.001`), invalid, `"rate" must be a multiple of 0.01`},
		"format":           {payment, with(`"execute_on":"2027-02-30"`), invalid, `"execute_on" must have the format "date"`},
		"pattern":          {payment, `{"iban":"fr","amount":"1","currency":"EUR"}`, invalid, `"iban" must match the pattern "^[A-Z]{2}[0-9A-Z]+$"`},
		"enum":             {payment, `{"currency":"x\ny"}`, invalid, `"currency" must be one of "EUR", "USD", not "x\ny"`},
		"too many items":   {payment, with(`"lines":[1,2,3]`), invalid, `"lines" must have at most 2 items`},
		"unexpected":       {payment, with(`"payee":{"bic":"x"}`), unexpected, `unexpected field "payee.bic"; the fields accepted in "payee" are "name"`},
		"unexpected first": {payment, `{"amount":5,"zz":1}`, unexpected, `unexpected field "zz"; the fields accepted are "iban", "amount"`},
		"many unexpected":  {``, `{"e":1,"d":1,"c":1,"b":1,"a":1}`, unexpected, `unexpected fields "a", "b", "c" and 2 more; no field is accepted`},
		"wrong case":       {payment, `{"IBAN":"FR76"}`, unexpected, `unexpected field "IBAN"; letter case matters: write "iban"`},
		"the form meant":   {forms, `{"kind":"chain"}`, invalid, `"to" is required`},
		"no form meant":    {forms, `{"kind":"cash"}`, invalid, `none of the allowed forms fits; for the nearest, "kind" must be "sepa"`},
		"another's field":  {forms, `{"kind":"sepa","iban":"a","to":"b"}`, unexpected, `unexpected field "to"`},
		"nullable":         {field(`{"anyOf":[{"type":"string"},{"type":"null"}]}`), `{"v":true}`, invalid, `"v" must be a string or null, not true or false`},
		"repeated item":    {field(`{"uniqueItems":true}`), `{"v":[[1],2,[1.0]]}`, invalid, `items 0 and 2 are the same`},
		"bad name":         {`{"additionalProperties":true,"propertyNames":{"maxLength":2}}`, `{"abc":1}`, invalid, `"abc" has a name that must have at most 2 characters`},
	})
}

func TestClosing(t *testing.T) {
	const (
		a        = `{"properties":{"a":{"type":"integer"}}}`
		b        = `{"properties":{"b":{"type":"integer"}}}`
		defs     = `{"$defs":{"x y":` + a + `},"$ref":"#/$defs/x%20y","properties":{"b":{}}}`
		branched = `{"properties":{"k":{}},"if":{"properties":{"k":{"const":1}}},"then":` + a + `,"else":` + b + `}`
		split    = `{"allOf":[{"properties":{"v":` + a + `}},{"properties":{"v":` + b + `}}]}`
		open     = `{"properties":{"key":{},"v":` + a + `},"additionalProperties":true}`
		pattern  = `{"patternProperties":{"^x_":{}}}`
	)
	runChecks(t, map[string]checkCase{
		"empty schema":          {field(`{}`), `{"v":{"x":1}}`, unexpected, `"v.x"`},
		"true":                  {field(`true`), `{"v":[[{"x":1}]]}`, unexpected, `"v[0][0].x"`},
		"true, scalars":         {field(`true`), `{"v":[1,"a",{}]}`, "", ""},
		"bare object":           {field(`{"type":"object"}`), `{"v":{"x":1}}`, unexpected, `"v.x"`},
		"items":                 {field(`{"items":` + a + `}`), `{"v":[{"a":1},{"b":1}]}`, unexpected, `"v[1].b"`},
		"past prefixItems":      {field(`{"prefixItems":[` + a + `]}`), `{"v":[{"a":1},{"a":1}]}`, unexpected, `"v[1].a"`},
		"old tuple":             {field(`{"items":[` + a + `],"additionalItems":` + b + `}`), `{"v":[{"a":1},{"b":1}]}`, "", ""},
		"ref with siblings":     {defs, `{"a":1,"b":2}`, "", ""},
		"ref":                   {defs, `{"c":1}`, unexpected, `"c"`},
		"anchor":                {`{"$defs":{"d":{"$anchor":"s","type":"string"}},"properties":{"v":{"$ref":"#s"}}}`, `{"v":1}`, invalid, "a string"},
		"draft 7 ref siblings":  {`{"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"s":{}},"properties":{"v":{"$ref":"#/definitions/s","maxLength":1}}}`, `{"v":"ab"}`, invalid, "at most 1"},
		"allOf":                 {`{"allOf":[` + a + `,` + b + `]}`, `{"a":1,"b":2}`, "", ""},
		"allOf, nested":         {split, `{"v":{"a":1,"b":2}}`, "", ""},
		"allOf, nested extra":   {split, `{"v":{"a":1,"c":2}}`, unexpected, `"v.c"`},
		"anyOf, both":           {`{"anyOf":[` + a + `,` + b + `]}`, `{"a":1,"b":2}`, "", ""},
		"anyOf, failed branch":  {`{"anyOf":[` + a + `,` + b + `]}`, `{"a":1,"b":"unchecked"}`, unexpected, `"b"`},
		"oneOf stays ambiguous": {`{"oneOf":[` + a + `,` + b + `]}`, `{"a":1}`, invalid, "exactly one"},
		"not still refuses":     {`{"properties":{"a":{},"b":{}},"not":` + a + `}`, `{"a":1,"b":1}`, invalid, "must not fit"},
		"not declares nothing":  {`{"not":` + a + `}`, `{"a":"x"}`, unexpected, `"a"`},
		"then":                  {branched, `{"k":1,"a":1}`, "", ""},
		"then still binds":      {branched, `{"k":1,"a":"x"}`, invalid, `"a"`},
		"else's field":          {branched, `{"k":1,"b":1}`, unexpected, `"b"`},
		"const object":          {field(`{"const":{"a":{"b":1}}}`), `{"v":{"a":{"b":1.0}}}`, "", ""},
		"open, at any depth":    {open, `{"x":[{"y":{"z":1}}]}`, "", ""},
		"open, declared field":  {open, `{"v":{"x":1}}`, unexpected, `"v.x"`},
		"open, wrong case":      {open, `{"Key":1}`, unexpected, `write "key"`},
		"open, Kelvin sign":     {open, `{"\u212aey":1}`, unexpected, `write "key"`},
		"open sibling":          {`{"allOf":[` + openSchema + `,` + field(a) + `]}`, `{"v":{"x":1}}`, unexpected, `"v.x"`},
		"open to a schema":      {`{"additionalProperties":` + a + `}`, `{"x":{"a":1},"y":{"b":1}}`, unexpected, `"y.b"`},
		"unevaluated":           {`{"allOf":[` + a + `],"unevaluatedProperties":{"type":"string"}}`, `{"a":1,"x":"s"}`, "", ""},
		"pattern":               {pattern, `{"x_1":1}`, "", ""},
		"outside the pattern":   {pattern, `{"y":1}`, unexpected, `names matching "^x_"`},
		"closed by hand":        {`{"allOf":[` + a + `],"additionalProperties":false}`, `{"a":1}`, unexpected, `"a" is not accepted`},
		"both cases declared":   {`{"properties":{"a":{},"A":{}}}`, `{"a":1,"A":2}`, "", ""},
		"recursion":             {field(`{"$ref":"#"}`), `{"v":{"v":{"w":1}}}`, unexpected, `"v.v.w"`},
		"keyword as field name": {`{"properties":{"properties":{},"$ref":{}}}`, `{"properties":1,"$ref":2}`, "", ""},
	})
}

// Each of these would outlast the test's time-out if its cost were quadratic or worse.
func TestLargeInputs(t *testing.T) {
	const tree = `{"properties":{"v":{"$ref":"#/$defs/t"}},"$defs":{"t":{"%s":[
		{"required":["z"],"properties":{"a":{"$ref":"#/$defs/t"},"z":{"type":"string"}}},
		{"type":"object","properties":{"a":{"$ref":"#/$defs/t"},"z":{"type":"integer"}}}]}}}`
	deep := func(leaf string) string {
		return `{"v":` + strings.Repeat(`{"z":1,"a":`, contract.MaxDepth-2) + leaf + strings.Repeat("}", contract.MaxDepth-1)
	}
	var doubling, keys, shapes []string
	for i := range 60 {
		doubling = append(doubling, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	for i := range 60_000 {
		keys = append(keys, fmt.Sprintf(`"k%d":1`, i))
	}
	for i := range 1 << 13 { // the same brackets and digits, nested differently
		shapes = append(shapes, "["+strings.NewReplacer("0", "[],1,", "1", "[1],").Replace(fmt.Sprintf("%013b", i))+"1]")
	}
	long := strings.Repeat("\u202e", 100_000)
	runChecks(t, map[string]checkCase{
		"recursive anyOf":        {fmt.Sprintf(tree, "anyOf"), deep(`{}`), "", ""},
		"recursive oneOf":        {fmt.Sprintf(tree, "oneOf"), deep(`{}`), "", ""},
		"recursive oneOf, wrong": {fmt.Sprintf(tree, "oneOf"), deep(`{"z":true}`), invalid, `a.z" must be a string`},
		"recursive anyOf, stray": {fmt.Sprintf(tree, "anyOf"), deep(`{"x":1}`), unexpected, `a.x"`},
		"doubling references":    {`{"properties":{"v":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(doubling, ",") + `,"d60":{}}}`, `{"v":1}`, "", ""},
		"unique items":           {field(`{"uniqueItems":true}`), `{"v":[` + strings.Join(shapes, ",") + `]}`, "", ""},
		"every item wrong":       {field(`{"items":{"type":"string"}}`), repeated("1"), invalid, `"v[0]"`},
		"every key unexpected":   {payment, "{" + strings.Join(keys, ",") + "}", unexpected, "and 59997 more"},
		"long keys":              {payment, `{"a` + long + `":1,"b` + long + `":1,"c` + long + `":1}`, unexpected, `\u202e…\u202e`},
		"long value":             {payment, `{"currency":"` + long + `"}`, invalid, `\u202e…\u202e`},
		"long duplicate":         {payment, `{"` + long + `":1,"` + long + `":1}`, action.MalformedRequest, "duplicate key"},
		"blank beyond the limit": {payment, strings.Repeat(" ", contract.MaxBytes+1), action.TooLarge, "limit"},
	})
}

func BenchmarkCheck(b *testing.B) {
	for _, bc := range []struct{ name, schema, args string }{
		{"five arguments", payment, `{"iban":"FR7630006000011234567890189","amount":"2350.00","currency":"EUR","invoice":"INV-2027-3317","execute_on":"2027-03-01"}`},
		{"1MiB string", field(`{"type":"string","maxLength":2000000}`), `{"v":"` + strings.Repeat("a", contract.MaxBytes-8) + `"}`},
		{"1MiB objects", field(`{"items":{"properties":{"sku":{"maxLength":20},"n":{"type":"integer"}}}}`), repeated(`{"sku":"AB-12345","n":12}`)},
		{"1MiB digits", field(`{"items":{"type":"integer","maximum":9}}`), repeated("1")},
		{"1MiB exponents", field(`{"items":{"minimum":0,"multipleOf":0.01}}`), repeated("9e308")},
		{"1MiB long numbers", field(`{"items":{"minimum":0,"maximum":1}}`), repeated(strings.Repeat("7", 95) + "e-308")},
	} {
		b.Run(bc.name, func(b *testing.B) {
			c, args := compile(b, bc.schema), []byte(bc.args)
			b.ReportAllocs()
			for b.Loop() {
				if _, refusal := c.Check(args); refusal != nil {
					b.Fatal(refusal)
				}
			}
		})
	}
}
