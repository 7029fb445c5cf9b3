package http

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/strict"
)

// fields says what is kept of a reply. A field is names joined by dots; * is any name, and lists are looked through.
type fields struct {
	// Pick counts from the top of the reply.
	Pick []string `json:"pick,omitempty"`
	// Redact counts from any depth and ignores case, so that a reply of another shape leaks nothing.
	Redact []string `json:"redact,omitempty"`
}

func (f *fields) check(at strict.Place) {
	if len(f.Pick)+len(f.Redact) == 0 || f.Pick != nil && len(f.Pick) == 0 {
		at.Errorf("list the fields to pick, or to redact")
	}
	for i, field := range f.Pick {
		checkField(at.At("pick").Item(i), field)
	}
	for i, field := range f.Redact {
		checkField(at.At("redact").Item(i), field)
	}
}

// checkField refuses the notations of other tools, which would match nothing.
func checkField(at strict.Place, field string) {
	isIndex := func(name string) bool { return strings.Trim(name, "0123456789") == "" }
	if strings.ContainsAny(field, "[],") || strings.HasPrefix(field, "/") || strings.HasPrefix(field, "$.") || slices.ContainsFunc(strings.Split(field, "."), isIndex) {
		at.Errorf("write a field as names joined by dots, like customer.email; lists are looked through, and take no index")
	}
}

// below returns what is left of each field that leads into a member, and whether one ends there.
// A member's own name may have dots in it.
func below(paths []string, name string, same func(a, b string) bool) (rest []string, ends bool) {
	for _, path := range paths {
		for _, name := range []string{name, "*"} {
			switch {
			case same(path, name):
				ends = true
			case len(path) > len(name) && path[len(name)] == '.' && same(path[:len(name)], name):
				rest = append(rest, path[len(name)+1:])
			}
		}
	}
	slices.Sort(rest)
	return slices.Compact(rest), ends
}

func equal(a, b string) bool { return a == b }

// A sieve reads JSON that is known to be valid, so it has no errors to tell.
type sieve struct {
	*jsontext.Decoder
	*fields
	out []byte
}

func (f *fields) apply(reply jsontext.Value) jsontext.Value {
	s := &sieve{Decoder: jsontext.NewDecoder(bytes.NewBuffer(reply)), fields: f}
	s.value(f.Pick, f.Pick == nil, nil)
	return s.out
}

// value copies the next value, whole or as far as it is picked, and reports whether it kept anything.
func (s *sieve) value(pick []string, whole bool, redact []string) bool {
	kind := s.PeekKind()
	if kind != '{' && kind != '[' {
		if raw, _ := s.ReadValue(); whole {
			s.out = append(s.out, raw...)
		}
		return whole
	}
	_, _ = s.ReadToken()
	s.out = append(s.out, byte(kind))
	for empty := len(s.out); s.PeekKind() != '}' && s.PeekKind() != ']'; {
		mark := len(s.out)
		if mark > empty {
			s.out = append(s.out, ',')
		}
		if kind == '[' && !s.value(pick, whole, redact) || kind == '{' && !s.member(pick, whole, redact) {
			s.out = s.out[:mark]
		}
	}
	end, _ := s.ReadToken()
	s.out = append(s.out, byte(end.Kind()))
	return true
}

func (s *sieve) member(pick []string, whole bool, redact []string) bool {
	token, _ := s.ReadToken()
	name := token.String()
	pick, picked := below(pick, name, equal)
	redact, hidden := below(slices.Concat(redact, s.Redact), name, strings.EqualFold)
	s.out, _ = jsontext.AppendQuote(s.out, name)
	s.out = append(s.out, ':')
	wanted := whole || picked || pick != nil
	if wanted && !hidden {
		return s.value(pick, whole || picked, redact)
	}
	_ = s.SkipValue()
	s.out = append(s.out, `"`+credentials.Redacted+`"`...)
	return wanted
}

// valuesAt returns the values of a field in JSON that is known to be valid.
func valuesAt(reply jsontext.Value, field string) (found []jsontext.Value) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer((&fields{Pick: []string{field}}).apply(reply)))
	for {
		kind, length := decoder.StackIndex(decoder.StackDepth())
		if next := decoder.PeekKind(); !strings.ContainsRune("{}[]", rune(next)) && (kind != '{' || length%2 == 1) {
			value, err := decoder.ReadValue()
			if err != nil {
				return found
			}
			found = append(found, value.Clone())
		} else if _, err := decoder.ReadToken(); err != nil {
			return found
		}
	}
}
