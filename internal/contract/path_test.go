package contract_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/contract"
)

func TestDeclarations(t *testing.T) {
	c := compile(t, `{"required":["to"],"additionalProperties":true,
		"properties":{"to":{"items":{"$ref":"#/properties/to"}},"a.b":{},"lines":{"items":{"items":{"$ref":"#"}}}},
		"allOf":[{"required":["payee"],"properties":{"payee":{"properties":{"iban":{}}}}}],
		"anyOf":[{"required":["lines"]},{}]}`)
	for path, want := range map[string]bool{
		"to": true, "payee.iban": true, "lines.payee.iban": true, "a.b": true,
		"": false, "a": false, "to.x": false, "payee.ibn": false, "payee.": false, "open": false,
	} {
		if c.Declares(path) != want {
			t.Errorf("Declares(%q) is not %v", path, want)
		}
	}
	for name, want := range map[string]bool{"to": true, "payee": true, "lines": false, "x": false} {
		if c.Requires(name) != want {
			t.Errorf("Requires(%q) is not %v", name, want)
		}
	}
	if got, want := c.Names(), []string{"to", "a.b", "lines", "payee"}; !slices.Equal(got, want) {
		t.Errorf("Names() = %q, want %q", got, want)
	}
}

func TestValues(t *testing.T) {
	for _, tc := range []struct {
		args, path string
		want       []string
		ok         bool
	}{
		{`{"to":"a\u0040b"}`, "to", []string{"a@b"}, true},
		{`{"to":[1.10,[true,""]]}`, "to", []string{"1.10", "true", ""}, true},
		{`{"p":[{"i":"a"},{},[{"i":["b"]}]],"pi":"c"}`, "p.i", []string{"a", "b"}, true},
		{`{"p":{"i":"a"},"p.i":"b"}`, "p.i", []string{"a", "b"}, true},
		{`{"to":[]}`, "to", nil, true},
		{`{}`, "p.i", nil, true},
		{`{"to":["a",null]}`, "to", nil, false},
		{`{"to":{}}`, "to", nil, false},
		{`{"p":[{"i":"a"},"b"]}`, "p.i", nil, false},
		{`{"p":null}`, "p.i", nil, false},
		{`{"to":"a","to":"b"}`, "to", nil, false},
	} {
		if got, ok := contract.Values([]byte(tc.args), tc.path); ok != tc.ok || !slices.Equal(got, tc.want) {
			t.Errorf("Values(%s, %q) = %q, %v; want %q, %v", tc.args, tc.path, got, ok, tc.want, tc.ok)
		}
	}
}

func TestMembers(t *testing.T) {
	for object, want := range map[string]string{
		`{"z" : 1.10 , "\u0061":{"b": [1]}}`: `[{z 1.10} {a {"b": [1]}}]`,
		`[1]`:                                `[]`,
		`{"a":1,`:                            `[]`,
	} {
		if got := fmt.Sprint(contract.Members([]byte(object))); got != want {
			t.Errorf("Members(%s) = %s, want %s", object, got, want)
		}
	}
}
