package visible_test

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/visible"
)

// Nothing hidden is shown, and JSON means what it meant.
func FuzzShown(f *testing.F) {
	for _, seed := range []string{"plain", "a\u202eb\x1b[2J", "\xff", "{\n  \"a\": \"\u200b\U000e0041\"\n}", "[1,\t2,\r\n3]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if shown := visible.Text(text); visible.Check(shown) != nil || !utf8.ValidString(shown) || visible.Check(text) == nil && shown != string([]rune(text)) {
			t.Fatalf("%q is shown as %q", text, shown)
		}
		shown := visible.JSON([]byte(text))
		if err := visible.Check(strings.ReplaceAll(shown, "\n", "")); err != nil {
			t.Fatalf("%q is shown as %q, which %v", text, shown, err)
		}
		var meant, means any
		if json.Unmarshal([]byte(text), &meant) == nil && (json.Unmarshal([]byte(shown), &means) != nil || !reflect.DeepEqual(meant, means)) {
			t.Fatalf("%q is shown as %q, which is other JSON", text, shown)
		}
	})
}
