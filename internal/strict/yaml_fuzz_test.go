package strict_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/strict"
)

// YAML gives a problem or JSON, which is the same with Windows line ends, and after being written as YAML again.
func FuzzFromYAML(f *testing.F) {
	for _, seed := range []string{"a: &x [1, {b: 'c'}]\nd: *x", "- a: |\n   b\n- ? c\n  : !t d", "%YAML 1.2\n---\n\"a\\n\": >-\n b\n...\n# c", "a: 01234\nb: [1.10, ~, yes, \"\\u00a0\"]"} {
		f.Add(seed)
	}
	read := func(source string) (jsontext.Value, error) {
		var report strict.Report
		raw := report.FromYAML([]byte(source))
		return raw, report.Err()
	}
	f.Fuzz(func(t *testing.T, source string) {
		raw, err := read(source)
		if err != nil {
			return
		}
		if !raw.IsValid() {
			t.Fatalf("neither a problem nor JSON: %s", raw)
		}
		var same []string
		if utf8.ValidString(source) && !strings.Contains(source, "\r") {
			same = append(same, strings.ReplaceAll(source, "\n", "\r\n"))
		}
		if raw.Kind() == '{' && len(raw) > 2 {
			same = append(same, strict.ToYAML(raw))
		}
		for _, text := range same {
			if again, err := read(text); err != nil || !bytes.Equal(again, raw) {
				t.Fatalf("%q gives %s, and %q gives %s, %v", source, raw, text, again, err)
			}
		}
	})
}
