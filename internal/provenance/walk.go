package provenance

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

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

var identifier = regexp.MustCompile(`[A-Za-z0-9]{0,40}\d{4}[A-Za-z0-9]{4,60}`)

// Planted returns, folded, what an upstream could store of these arguments and later give back in a field of its own:
// their values, and the links and long numbers in their text.
func Planted(args jsontext.Value) (planted []string) {
	for _, value := range Values(args) {
		planted = append(planted, Fold(value.Text))
	}
	walk(args, nil, func(_ []string, text string, _ bool) {
		for _, word := range identifier.FindAllString(text, -1) {
			planted = append(planted, Fold(word))
		}
	})
	slices.Sort(planted)
	return slices.Compact(planted)
}

// A Path names fields of a result, like items.sender. A * stands for any one name, and a lone dot for the result itself.
type Path string

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) error {
	if *p = Path(text); *p != "." && (slices.Contains(p.names(), "") || strings.ContainsAny(string(text), "[]")) {
		return errors.New(`write a field's path with dots and leave lists out, like items.sender; write "." for the result itself`)
	}
	return nil
}

func (p Path) names() []string {
	if p == "." {
		return nil
	}
	return strings.Split(string(p), ".")
}

// reaches reports whether the path ends at a field, and whether it goes on beneath it.
func (p Path) reaches(field []string) (ends, goesOn bool) {
	names := p.names()
	if len(names) < len(field) || !slices.EqualFunc(names[:len(field)], field, func(name, is string) bool { return name == is || name == "*" }) {
		return false, false
	}
	return len(names) == len(field), len(names) > len(field)
}

var everyday = regexp.MustCompile(`^(?:[\d.,:/ T+Z-]{1,7}|-?\d+[.,]\d+|\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]*)?|[A-Z]{3}|.{1,2})$`)

// Telling reports whether a value's origin is worth a person's reading. That of prose, an amount, a date or a currency is not.
func Telling(value string) bool {
	return !everyday.MatchString(value) && (len(strings.Fields(value)) <= 4 || account.MatchString(value))
}
