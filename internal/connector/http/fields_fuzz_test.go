package http

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
)

// What is kept of a reply is JSON that a second pass leaves alone, and a redacted field has no value at any depth.
func FuzzFields(f *testing.F) {
	f.Add(`{"a":[{"b":1,"Secret":{"c":2}},3],"secret":"x","d":null}`, "a.*", "secret")
	f.Add(`[{"a.b":{"c":1}},[]]`, "a.b.c", "c")
	f.Add(`7`, "", "a")
	f.Fuzz(func(t *testing.T, reply, pick, redact string) {
		if value := jsontext.Value(reply); !value.IsValid() || !strings.ContainsAny(value.Kind().String(), "{[") {
			return
		}
		kept := (&fields{Pick: strings.Fields(pick), Redact: []string{redact}}).apply([]byte(reply))
		if again := (&fields{Pick: strings.Fields(pick), Redact: []string{redact}}).apply(kept); !kept.IsValid() || !bytes.Equal(again, kept) {
			t.Fatalf("%s becomes %s, and then %s", reply, kept, again)
		}
		for d := jsontext.NewDecoder(bytes.NewReader(kept)); d.PeekKind() != 0; {
			token, _ := d.ReadToken()
			if in, length := d.StackIndex(d.StackDepth()); in == '{' && length%2 == 1 && strings.EqualFold(token.String(), redact) {
				if value, _ := d.ReadValue(); string(value) != `"`+credentials.Redacted+`"` {
					t.Fatalf("%s becomes %s", reply, kept)
				}
			}
		}
	})
}
