// Package visible makes text from agents and documents safe to show to a person.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Hidden reports whether r would not show, or would change how its neighbours
// show: controls, direction marks, fillers, tags and variation selectors.
func Hidden(r rune) bool {
	if ' ' <= r && r <= '~' {
		return false
	}
	const brailleBlank = '\u2800'
	return !unicode.IsGraphic(r) || r == brailleBlank ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Text returns s on one line, with each hidden character spelt out, like <U+202E>.
func Text(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, Hidden) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if Hidden(r) {
			fmt.Fprintf(&b, "<U+%04X>", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// JSON returns JSON text with each hidden character in its strings escaped. It means what it meant.
func JSON(text []byte) string {
	var b strings.Builder
	for _, r := range string(text) {
		switch {
		case r == '\t' || r == '\r': // which JSON has only between its tokens
			b.WriteByte(' ')
		case r == '\n' || !Hidden(r):
			b.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return b.String()
}

// Check refuses text that holds a hidden character.
func Check(s string) error {
	for _, r := range s {
		if Hidden(r) {
			return fmt.Errorf("has the invisible character U+%04X; remove it", r)
		}
	}
	return nil
}

// Deceptive reports whether s has a hidden character that ordinary writing has no use
// for. Line ends, soft hyphens, direction marks and the joiners of emoji and of some scripts are ordinary.
func Deceptive(s string) bool {
	const ordinary = "\t\n\r\u00ad\u200c\u200d\u200e\u200f\u061c\ufe0e\ufe0f"
	run := 0
	for _, r := range s {
		switch {
		case !Hidden(r) || r < ' ' && strings.ContainsRune(ordinary, r):
			run = 0
		case !strings.ContainsRune(ordinary, r) || run == 2: // a longer run can spell out a message
			return true
		default:
			run++
		}
	}
	return false
}

// Alphanumeric reports whether r is a letter or a digit, in any script.
func Alphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
