package credentials

import (
	"encoding/hex"
	"html"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An escaping is one way in which an upstream may write any of a secret's characters.
type escaping struct {
	// leads are the bytes that can start an escape.
	leads string
	// read returns what the escape at the start of text stands for, and its length, or 0 if there is none.
	read func(text string) (plain string, length int)
}

var escapings = []escaping{
	{"%", func(text string) (string, int) { return hexByte(text, 1) }},
	{`\`, backslash},
	{"&", entity},
	// Lines are wrapped, and UTF-16 sets a zero beside each ASCII character.
	{"\x00\r\n", func(string) (string, int) { return "", 1 }},
}

func hexByte(text string, at int) (string, int) {
	if len(text) >= at+2 {
		if b, err := hex.DecodeString(text[at : at+2]); err == nil {
			return string(b), at + 2
		}
	}
	return "", 0
}

func backslash(text string) (string, int) {
	switch {
	case len(text) < 2:
		return "", 0
	case text[1] == 'x':
		return hexByte(text, 2)
	case !strings.ContainsAny(text[1:2], "ubfnrt"):
		return text[1:2], 2
	}
	for _, length := range []int{2, 6, 12} { // the longest is a surrogate pair
		if plain, err := jsontext.AppendUnquote(nil, `"`+text[:min(length, len(text))]+`"`); err == nil {
			return string(plain), length
		}
	}
	return "", 0
}

func entity(text string) (string, int) {
	const longest = 12
	length := strings.IndexByte(text[:min(longest, len(text))], ';') + 1
	if plain := html.UnescapeString(text[:length]); plain != text[:length] && !strings.Contains(text[1:length], "&") {
		return plain, length
	}
	return "", 0
}

// A trail leads from places in unescaped text back to the text: it has both places after each escape.
type trail []struct{ plain, escaped int }

func (o trail) of(place int) int {
	i := sort.Search(len(o), func(i int) bool { return o[i].plain > place })
	if i == 0 {
		return place
	}
	back := o[i-1].escaped + place - o[i-1].plain
	if i < len(o) {
		return min(back, o[i].escaped)
	}
	return back
}

// undo returns a nil trail if text has no such escape.
func (e escaping) undo(text string) (string, trail) {
	var out strings.Builder
	var o trail
	done := 0
	for at := 0; ; {
		i := strings.IndexAny(text[at:], e.leads)
		if i < 0 {
			break
		}
		at += i
		plain, length := e.read(text[at:])
		if length > 0 {
			out.WriteString(text[done:at])
			out.WriteString(plain)
			done = at + length
			o = append(o, struct{ plain, escaped int }{out.Len(), done})
		}
		at += max(length, 1)
	}
	if o == nil {
		return text, nil
	}
	out.WriteString(text[done:])
	return out.String(), o
}
