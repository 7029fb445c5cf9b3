package visible_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/visible"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"Müller & Söhne 株式会社":  "Müller & Söhne 株式会社",
		"pay\u202egnp.exe":     "pay<U+202E>gnp.exe",
		"a\x1b[2Kb\r\nc":       "a<U+001B>[2Kb<U+000D><U+000A>c",
		"x\u200b\U000E0041y":   "x<U+200B><U+E0041>y",
		"\u3164\u034f\ufe0f":   "<U+3164><U+034F><U+FE0F>",
		"line\u2028two\u0085.": "line<U+2028>two<U+0085>.",
	} {
		if got := visible.Text(text); got != want {
			t.Errorf("Text(%q) = %q; want %q", text, got, want)
		}
		if err := visible.Check(text); (err == nil) != (text == want) {
			t.Errorf("Check(%q) = %v", text, err)
		}
	}
}
