package mcpheader_test

import (
	"bufio"
	"net/http"
	"net/textproto"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/mcpheader"
)

// Any text crosses HTTP as one header, which says that text and no other.
func FuzzEncode(f *testing.F) {
	for _, seed := range []string{"pay", "", " a", "é", "a\r\nX: b", "=?base64?cGF5?=", "=?base64?="} {
		f.Add(seed, "pay")
	}
	f.Fuzz(func(t *testing.T, text, other string) {
		sent := mcpheader.Name + ": " + mcpheader.Encode(text) + "\r\n\r\n"
		got, err := textproto.NewReader(bufio.NewReader(strings.NewReader(sent))).ReadMIMEHeader()
		if header := http.Header(got); err != nil || len(got) != 1 || !mcpheader.Says(header, mcpheader.Name, text) || other != text && mcpheader.Says(header, mcpheader.Name, other) {
			t.Fatalf("%q is sent as %q, and arrives as %q, %v", text, sent, got, err)
		}
	})
}

// A proxy may route by a header, so it has exactly its argument's value.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{`"eu"`, `true`, `7`, `70e-1`, `-0`, `1.5`, `9007199254740993`, `1e308`, `1.00000000000000000000001`, `1e-999999999999`, `null`, `{}`} {
		f.Add(seed)
	}
	params := mcpheader.ParamsOf([]byte(`{"properties":{"to":{"properties":{"region":{"x-mcp-header":"Region"}}}}}`))
	f.Fuzz(func(t *testing.T, argument string) {
		value := jsontext.Value(argument)
		if !value.IsValid() || value.Compact() != nil {
			return
		}
		got, given := params.Values([]byte(`{"to":{"region":` + argument + `}}`))["Mcp-Param-Region"]
		var right bool
		switch value.Kind() {
		case '"':
			var text string
			right = json.Unmarshal(value, &text) == nil && given && got == text
		case 't', 'f':
			right = got == string(value)
		case '0':
			right = given && contract.DecimalOf(got) == contract.DecimalOf(string(value))
		default:
			right = !given
		}
		if !right {
			t.Fatalf("%s is sent as %q", argument, got)
		}
	})
}

// Both ends of a call must take a header from the same argument.
func FuzzParamsOf(f *testing.F) {
	f.Add(`{"x-mcp-header":"Top","properties":{"a":{"x-mcp-header":"A"},"b":true,"c":{"x-mcp-header":"no good"}}}`)
	f.Add(`{"properties":{"a":{"x-mcp-header":"A"},"b":{"x-mcp-header":"A"},"c":{"x-mcp-header":"a"}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		params, header := mcpheader.ParamsOf([]byte(schema)), http.Header{}
		for name, path := range params {
			if !httpguts.ValidHeaderFieldName(name) || len(path) == 0 || header.Get(name) != "" {
				t.Fatalf("the headers are %q", params)
			}
			header.Set(name, "taken")
		}
		for range 8 {
			if again := mcpheader.ParamsOf([]byte(schema)); !reflect.DeepEqual(again, params) {
				t.Fatalf("the headers are %q, and then %q", params, again)
			}
		}
	})
}
