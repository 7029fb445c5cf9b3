package invoice

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/visible"
)

// tidy returns at most limit characters of text, with white space collapsed and
// invisible characters spelt out, so that a model reads only what a person can.
func tidy(text []byte, limit int) (tidied string, cut bool) {
	var b strings.Builder
	length := 0
	for word := range bytes.FieldsSeq(text) {
		if length > 0 {
			b.WriteByte(' ')
			length++
		}
		for _, r := range string(word) {
			shown, width := string(r), 1
			if hidden(r) {
				shown = visible.Text(shown)
				width = len(shown)
			}
			if length += width; length > limit {
				return b.String() + "…", true
			}
			b.WriteString(shown)
		}
	}
	return b.String(), false
}

func hidden(r rune) bool {
	if ' ' <= r && r <= '~' || unicode.IsSpace(r) {
		return false
	}
	return visible.Hidden(r)
}
