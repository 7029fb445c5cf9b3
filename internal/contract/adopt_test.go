package contract_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/contract"
)

func TestAdopt(t *testing.T) {
	for name, c := range map[string]struct{ field, good, bad string }{
		"a pattern that looks ahead": {`{"type":"string","format":"email","pattern":"^(?!\\.)[a-z@.]+$"}`, `"a@b.example"`, `"a"`},
		"a format of its own":        {`{"type":"string","format":"google-datetime","maxLength":2}`, `"a"`, `"abc"`},
		"keywords of its own":        {`{"type":"integer","optional":true,"$id":"https://a.example","minimum":1}`, `1`, `0`},
		"OpenAPI's nullable":         {`{"type":"string","nullable":true}`, `null`, `1`},
		"pydantic's optional":        {`{"anyOf":[{"$ref":"#/definitions/d"},{"type":"null"}],"default":null}`, `{"b":1}`, `{"b":1,"c":1}`},
		"older drafts":               {`{"type":"number","required":true,"minimum":0,"exclusiveMinimum":true}`, `1`, `-1`},
		"an open map":                {`{"type":"object","propertyNames":{"type":"string"},"additionalProperties":{}}`, `{"x":{"y":1}}`, `[]`},
		"a typed map":                {`{"type":"object","additionalProperties":{"type":"string"}}`, `{"x":"y"}`, `{"x":1}`},
		"no such type":               {`{"type":"any"}`, `1`, `{"x":1}`},
		"a field that is not there":  {`{"type":"object","required":["c"],"properties":{"b":{"type":"integer"}},"additionalProperties":false}`, `{"b":1}`, `{"c":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			adopted, err := contract.Adopt([]byte(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":null,"properties":{"a":` + c.field +
				`},"definitions":{"d":{"type":"object","properties":{"b":{"type":"integer"}}}}}`))
			if err == nil {
				adopted, err = adopted.WithNote()
			}
			if err != nil {
				t.Fatal(err)
			}
			for arguments, passes := range map[string]bool{`{"a":` + c.good + `}`: true, `{"a":` + c.bad + `}`: false, `{"other":1}`: false} {
				if _, refusal := adopted.Check([]byte(arguments)); (refusal == nil) != passes {
					t.Errorf("%s: %v", arguments, refusal)
				}
			}
			if shown := adopted.Schema(); !shown.IsValid() || !strings.Contains(string(shown), strings.TrimSuffix(c.field, "}")) {
				t.Errorf("it is shown as %s", shown)
			}
		})
	}
}

func TestAdoptLeavesOutFixedArgumentsAndFindsEmptyObjects(t *testing.T) {
	adopted, err := contract.Adopt([]byte(`{"required":["a"],"properties":{"a":{},"b":{"type":"array","items":{"type":"object"}},"c":{"type":"object","additionalProperties":true}}}`), "a")
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(adopted.Names(), []string{"b", "c"}) || adopted.Requires("a") || !slices.Equal(adopted.EmptyObjects(), []string{"b"}) {
		t.Errorf("got %s, with the empty objects %s", adopted.Schema(), adopted.EmptyObjects())
	}
}
