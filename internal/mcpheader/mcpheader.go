// Package mcpheader has the HTTP headers in which MCP repeats parts of a message, for both ends of the gate.
package mcpheader

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/contract"
)

// The headers, and the first version of the protocol that has Method and Name.
const (
	Version = "Mcp-Protocol-Version"
	Session = "Mcp-Session-Id"
	Method  = "Mcp-Method"
	Name    = "Mcp-Name"
	Since   = "2026-07-28"
)

const opening, closing = "=?base64?", "?="

// Encode writes any text as a header's value.
func Encode(text string) string {
	plain := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if plain && strings.TrimSpace(text) == text && !strings.HasPrefix(text, opening) {
		return text
	}
	return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
}

// Says reports whether a header stands once, and means this text.
func Says(header http.Header, name, text string) bool {
	values := header.Values(name)
	if len(values) != 1 {
		return false
	}
	inner, opened := strings.CutPrefix(values[0], opening)
	if inner, closed := strings.CutSuffix(inner, closing); opened && closed {
		decoded, err := base64.StdEncoding.DecodeString(inner)
		return err == nil && string(decoded) == text
	}
	return values[0] == text
}

// Params maps each header that a tool's schema asks for to the path of its argument.
type Params map[string][]string

// ParamsOf reads the x-mcp-header keywords of a schema. A header that several arguments ask for goes to the first by name.
func ParamsOf(schema jsontext.Value) Params {
	params := Params{}
	if bytes.Contains(schema, []byte(`"x-mcp-header"`)) {
		params.collect(schema, nil)
	}
	return params
}

func (p Params) collect(schema jsontext.Value, path []string) {
	var s struct {
		Header     string                    `json:"x-mcp-header"`
		Properties map[string]jsontext.Value `json:"properties"`
	}
	_ = json.Unmarshal(schema, &s) // a schema such as true asks for no header
	header := http.CanonicalHeaderKey("Mcp-Param-" + s.Header)
	if path != nil && httpguts.ValidHeaderFieldName(s.Header) && p[header] == nil {
		p[header] = path
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		p.collect(s.Properties[name], append(path[:len(path):len(path)], name))
	}
}

// Values returns the text of each header whose argument is given.
func (p Params) Values(arguments jsontext.Value) map[string]string {
	values := map[string]string{}
	for header, path := range p {
		value := arguments
		for _, name := range path {
			var members map[string]jsontext.Value
			_ = json.Unmarshal(value, &members) // anything but an object has none
			value = members[name]
		}
		switch value.Kind() {
		case '"':
			text, _ := jsontext.AppendUnquote(nil, value) // it has been parsed already
			values[header] = string(text)
		case 't', 'f':
			values[header] = string(value)
		case '0':
			// The digits stay as they are unless they spell an integer another way.
			values[header] = string(value)
			if whole, fits := contract.DecimalOf(string(value)).Int64(); fits {
				values[header] = strconv.FormatInt(whole, 10)
			}
		}
	}
	return values
}
