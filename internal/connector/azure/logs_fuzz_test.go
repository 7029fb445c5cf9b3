package azure

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// Whatever a log's writer has put in a dynamic cell, it stays one JSON value: what it spells, or its own text.
func FuzzDynamicCell(f *testing.F) {
	for _, seed := range []string{`{"a": [1.10, null]}`, `1} , "b": {2`, `{"a":1,"a":2}`, `"\ud800"`, "", "[] []", string(bytes.Repeat([]byte("["), 200))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cell, err := jsontext.AppendQuote(nil, text)
		if err != nil {
			return
		}
		got, spelt := column{Type: "dynamic"}.decode(cell), jsontext.Value(text)
		if !got.IsValid() || textOf(got) != text && (spelt.Format() != nil || !bytes.Equal(got, spelt)) {
			t.Fatalf("%q becomes %s", text, got)
		}
	})
}
