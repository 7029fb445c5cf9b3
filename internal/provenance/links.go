package provenance

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wideDots are full stops that a browser takes for the dot in a host's name.
const wideDots = "。．｡"

var (
	host = regexp.MustCompile(`[^.][.` + wideDots + `][\pM\p{Cf}]*\pL[^._%+@]|\d\.\d+\.\d+\.\d`)
	port = regexp.MustCompile(`^:\d+`)
)

// Links returns the URLs, host names and e-mail addresses in a text. In doubt, as with notes.md, a word is one.
// It reads the text once, since rules call it inside the writer.
func Links(text string) (links []string) {
	for {
		start := strings.IndexFunc(text, isLetter)
		if start < 0 {
			return links
		}
		text = text[start:]
		end := nameEnd(text)
		isURL := strings.HasPrefix(text[end:], "://")
		if name := text[:end]; isURL || strings.ContainsAny(name, "."+wideDots) && host.MatchString(name) {
			end += len(port.FindString(text[end:min(end+6, len(text))]))
			if isURL || end < len(text) && strings.ContainsRune(`/\?#`, rune(text[end])) {
				if end = strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '<' || r == '>' || r == '"' }); end < 0 {
					end = len(text)
				}
			}
			links = append(links, strings.TrimRight(text[:end], `.,;:!?)]}'*`))
		}
		text = text[end:]
	}
}

// nameEnd returns the length of the scheme, host name or e-mail address that a text could begin with.
func nameEnd(text string) int {
	for i, r := range text {
		// A wide dot beside other scripts ends a sentence.
		next := i + utf8.RuneLen(r)
		if !isLetter(r) && !strings.ContainsRune("._%+@-", r) && (!strings.ContainsRune(wideDots, r) || !inWord(text, i-1) || !inWord(text, next)) {
			return i
		}
	}
	return len(text)
}

// inWord reports whether a text has an ASCII letter or digit at an index.
func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && ('a' <= text[i]|0x20 && text[i]|0x20 <= 'z' || '0' <= text[i] && text[i] <= '9')
}
