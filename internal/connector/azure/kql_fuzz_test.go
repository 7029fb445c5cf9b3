package azure

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A text is one literal of printable ASCII, in the escapes that KQL shares with JSON.
func FuzzStringLiteral(f *testing.F) {
	for _, seed := range []string{`"; print 1 //`, "a\\\n\x00", "é\U0001F600", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var read string
		written := stringLiteral(text)
		if err := json.Unmarshal([]byte(written), &read); err != nil || read != string([]rune(text)) || strings.ContainsFunc(written, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%q is written as %s, %v", text, written, err)
		}
	})
}
