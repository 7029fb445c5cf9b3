package pep

import (
	"bytes"
	stdjson "encoding/json"
	"strings"
	"testing"
)

// The question that is decided is the one that a caller with a lax parser believes that it has asked.
func FuzzEvaluation(f *testing.F) {
	const asked = `{"subject":{"type":"agent","id":"a"},"action":{"name":"read"},"resource":{"type":"t","id":"r","properties":{"a":1}}}`
	for _, edit := range [][2]string{{"", ""}, {"properties", "Properties"}, {`"read"`, `"read","Name":"pay"`}, {`"action"`, `"context":{},"action"`}, {`"resource"`, `"ACTION":{"name":"pay"},"resource"`}} {
		f.Add([]byte(strings.Replace(asked, edit[0], edit[1], 1)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var e evaluation
		if e.parse(body) != nil {
			return
		}
		var lax struct {
			Action   struct{ Name string }
			Resource struct{ Properties stdjson.RawMessage }
		}
		if err := stdjson.Unmarshal(body, &lax); err != nil || lax.Action.Name != e.Action.Name || !bytes.Equal(lax.Resource.Properties, e.Resource.Properties) {
			t.Fatalf("%s is read as %+v, and as %+v, %v", body, e, lax, err)
		}
	})
}
