package provenance

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// walk visits each string and number in a JSON value with the names that lead to it. Arrays add nothing to
// a path. Member names are visited too, as text that anyone may have chosen. The path is reused.
func walk(raw []byte, path []string, visit func(path []string, text string, isName bool)) {
	decoder, above := jsontext.NewDecoder(bytes.NewReader(raw), jsontext.AllowInvalidUTF8(true)), len(path)
	var value func() bool
	value = func() bool {
		token, err := decoder.ReadToken()
		switch kind := token.Kind(); {
		case err != nil:
			return false
		case kind == '"' || kind == '0':
			visit(path, token.String(), false)
		case kind == '{' || kind == '[':
			for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
				depth := len(path)
				if kind == '{' {
					if token, err = decoder.ReadToken(); err != nil {
						return false
					}
					name := token.String()
					visit(path, name, true)
					path = append(path, name)
				}
				if !value() {
					return false
				}
				path = path[:max(depth, above)]
			}
			_, err = decoder.ReadToken()
		}
		return err == nil
	}
	value()
}

// walkInto is walk that also goes into each text which is a JSON object or list, as MCP servers often give theirs.
// Such a text is visited first, as a wrapper.
func walkInto(raw []byte, path []string, depth int, visit func(path []string, text string, isName, wraps bool)) {
	const deepest = 3
	walk(raw, path, func(path []string, text string, isName bool) {
		start := strings.TrimSpace(text)
		wraps := !isName && depth < deepest && (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && jsontext.Value(text).IsValid()
		if visit(path, text, isName, wraps); wraps {
			walkInto([]byte(text), path, depth+1, visit)
		}
	})
}

// A Value is a string or number in a call's arguments, or a link in such a string.
type Value struct{ Argument, Text string }

// Values returns those of the arguments that are short enough to trace, without repeats.
func Values(args jsontext.Value) (values []Value) {
	seen := map[Value]bool{}
	walk(args, nil, func(path []string, text string, isName bool) {
		if isName || len(path) == 0 {
			return
		}
		for _, text := range append([]string{text}, Links(text)...) {
			if folded := (Value{path[0], Fold(text)}); folded.Text != "" && len(text) <= Longest && !seen[folded] {
				seen[folded], values = true, append(values, Value{path[0], text})
			}
		}
	})
	return values
}

var (
	identifier = regexp.MustCompile(`\d{4}[A-Za-z0-9]{4}`)
	inBlocks   = regexp.MustCompile(`\b[A-Za-z]{2}\d\d(?: [A-Za-z0-9]{4}){2,7}(?: \d{1,3}\b)?`)
)

// Planted returns, folded, what an upstream could store of these arguments and later give back in a field of its own:
// their values, and the links and long numbers in their text and in their members' names.
func Planted(args jsontext.Value) (planted []string) {
	walkInto(args, nil, 0, func(_ []string, text string, isName, _ bool) {
		parts := Links(text)
		if !isName {
			parts = append(parts, text)
		}
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r >= utf8.RuneSelf || !isLetter(r) }) {
			if identifier.MatchString(word) {
				parts = append(parts, word)
			}
		}
		for _, blocks := range inBlocks.FindAllString(text, -1) {
			// The next word can look like one more block.
			for end := len(blocks); account.MatchString(blocks[:end]); end = strings.LastIndex(blocks[:end], " ") {
				parts = append(parts, blocks[:end])
			}
		}
		for _, part := range parts {
			if len(part) <= Longest && Fold(part) != "" {
				planted = append(planted, Fold(part))
			}
		}
	})
	slices.Sort(planted)
	return slices.Compact(planted)
}

// A Path names fields of a result, like items.sender. A * stands for any one name, and a lone dot for the result itself.
// links(items.body) names the links in a field's text.
type Path string

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) error {
	*p = Path(text)
	if names, _ := p.parse(); slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.ContainsAny(name, "[]()") }) {
		return errors.New(`write a field's path with dots and leave lists out, like items.sender or links(items.body); write "." for the result itself`)
	}
	return nil
}

func (p Path) parse() (names []string, links bool) {
	path := string(p)
	if links = strings.HasPrefix(path, "links(") && strings.HasSuffix(path, ")"); links {
		path = path[len("links(") : len(path)-1]
	}
	if path == "." {
		return nil, links
	}
	return strings.Split(path, "."), links
}

// covers reports whether any of the paths names a field, and whether any names the links in it.
func covers(paths []Path, field []string) (whole, links bool) {
	for _, path := range paths {
		if names, ofLinks := path.parse(); slices.EqualFunc(names, field, func(name, is string) bool { return name == is || name == "*" }) {
			whole, links = whole || !ofLinks, links || ofLinks
		}
	}
	return whole, links
}

var everyday = regexp.MustCompile(`^(?:[\d.,:/ T+Z-]{1,7}|-?\d+[.,]\d+|\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]*)?|[A-Z]{3}|.{1,2})$`)

// Telling reports whether a value's origin is worth a person's reading. That of prose, an amount, a date or a currency is not.
func Telling(value string) bool {
	return !everyday.MatchString(value) && (len(strings.Fields(value)) <= 4 || account.MatchString(value))
}
