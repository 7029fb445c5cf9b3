package mcp

import (
	"bytes"
	stdjson "encoding/json"
	"strings"
	"testing"
)

// The guard, the SDK behind it, and a proxy with a lax parser in front all see the same call.
func FuzzParse(f *testing.F) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay","arguments":{"a":1}}}`
	for _, edit := range [][2]string{
		{"", ""}, {`{"jsonrpc"`, `[{"jsonrpc"`}, {`"name"`, `"name":"read","Name"`}, {`"a":1`, `"a":1,"a":2`}, {`"id":1`, `"id":{"a":1}`},
		{`"id":1`, `"params":{"name":"read"}`}, {`"arguments"`, `"arguments":{},"argumentſ"`}, {`"name":"pay"`, `"taskId":"a","TaskId":"b"`},
		{`"method"`, `"x":{"params":{"name":"pay","arguments":{"a":1}}},"method"`},
	} {
		f.Add([]byte(strings.Replace(call, edit[0], edit[1], 1)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		m, fault := parse(body)
		if fault != nil {
			return
		}
		for _, seen := range [][]byte{body, m.envelope} {
			var lax struct {
				Method string
				Params struct {
					Name, TaskID string
					Arguments    stdjson.RawMessage
				}
			}
			err := stdjson.Unmarshal(seen, &lax)
			if got := lax.Params; err != nil || lax.Method != m.Method || got.Name != m.Params.Name || got.TaskID != m.Params.TaskID ||
				!bytes.Equal(got.Arguments, m.Params.Arguments) && (bytes.Equal(seen, body) || string(got.Arguments) != "{}") {
				t.Fatalf("the guard reads %s as %+v, and %s is %+v, %v", body, m.Params, seen, lax, err)
			}
		}
	})
}
