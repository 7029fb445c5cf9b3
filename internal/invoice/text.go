package invoice

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/visible"
)

const ellipsis = "…"

// tidy returns at most limit characters of text, with white space collapsed, so that a model reads
// only what a person can. A few invisible characters are spelt out; any that could spell words are removed.
func tidy(text []byte, limit int) (tidied string, cut bool) {
	if bytes.ContainsFunc(text, hidden) {
		text = []byte(conceal(string(text)))
	}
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
				return b.String() + ellipsis, true
			}
			b.WriteString(shown)
		}
	}
	return b.String(), false
}

// conceal removes the invisible characters that a model could decode, even if they were spelt out.
func conceal(text string) string {
	count := 0
	text = strings.Map(func(r rune) rune {
		if carrier(r) {
			return -1
		}
		if hidden(r) {
			count++
		}
		return r
	}, text)
	if count > maxStrays {
		return strip(text)
	}
	return text
}

func hidden(r rune) bool {
	if ' ' <= r && r <= '~' || unicode.IsSpace(r) {
		return false
	}
	return visible.Hidden(r)
}
