package provenance

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Names returns a test of whether trusted text has a folded value as a whole: bob@acme.com does not name acme.com,
// nor b@acme.com. Days, years and counts are everywhere, so a short number counts only after a #.
func Names(text string) func(folded string) bool {
	lowered := lower(text)
	return func(folded string) bool {
		short := len(folded) <= 4 && strings.Trim(folded, "0123456789") == ""
		for i, spelt := range spellings(folded) {
			for from := 0; spelt != ""; from++ {
				at := strings.Index(lowered[from:], spelt)
				if at < 0 {
					break
				}
				from += at
				before, after := lowered[:from], lowered[from+len(spelt):]
				anotherBlock := i > 0 && len(after) > 1 && after[0] == ' ' && unicode.IsDigit(rune(after[1]))
				if !anotherBlock && (!short || strings.HasSuffix(before, "#")) && endsWord(before) && startsWord(after) && Fold(text[from:from+len(spelt)]) == folded {
					return true
				}
			}
		}
		return false
	}
}

// joiners can join the parts of an address, so they break a word only if no letter or digit is beyond them.
const joiners = `.-_@/\:+%=?&#~`

// endsWord counts an apostrophe too, as in o'brien@acme.com. startsWord does not, as in Bob's.
func endsWord(before string) bool {
	before = strings.TrimSuffix(strings.TrimSuffix(before, "https://"), "http://")
	r, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, joiners+"'’"))
	return !isLetter(r)
}

func startsWord(after string) bool {
	r, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, joiners))
	return !isLetter(r)
}

// isLetter includes digits, accents and what is invisible, which a browser drops from a host's name.
func isLetter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.M, unicode.Cf)
}
