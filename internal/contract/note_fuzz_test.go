package contract_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/countersign-gate/countersign/internal/contract"
)

// The note never goes upstream, and every other argument does, as it was.
func FuzzSplitNote(f *testing.F) {
	for _, seed := range []string{`{"a":1.10,"agent_note":"why","b":{"agent_note":1}}`, `{"agent\u005fnote":"\u00e9"}`, `{"\"":null}`} {
		f.Add([]byte(seed))
	}
	c, err := compile(f, openSchema).WithNote()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		args, refusal := c.Check(raw)
		if refusal != nil || len(bytes.TrimSpace(raw)) == 0 { // which stands for no arguments
			return
		}
		rest, note := contract.SplitNote(args)
		want := decode(t, string(raw)).(map[string]any)
		wantNote, _ := want["agent_note"].(string)
		if delete(want, "agent_note"); note != wantNote || !reflect.DeepEqual(decode(t, string(rest)), want) {
			t.Fatalf("%s is split into %s and %q", raw, rest, note)
		}
	})
}
