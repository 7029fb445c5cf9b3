package contract

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/action"
)

// The most bytes that one piece of a message takes, however large the input.
const (
	maxQuoted = 72
	maxListed = 200
)

// A violation is the first way in which a value breaks a schema.
type violation struct {
	at           *value
	cause        func() string // deferred, because most violations are of an alternative that nobody meant
	unexpected   bool
	wrongChoice  bool
	oneOfSeveral bool
}

func (v *violation) reason() *action.Reason {
	code, text := action.InvalidArgument, v.at.subject()+" "+v.cause()
	if v.unexpected {
		code = action.UnexpectedField
	}
	if v.oneOfSeveral {
		text = "none of the allowed forms fits; for the nearest, " + text
	}
	return &action.Reason{Code: code, Message: text}
}

func forbidden(v *value) *violation {
	isMember := v.parent != nil && v.parent.kind == Object
	return &violation{at: v, unexpected: isMember, cause: func() string { return "is not accepted here; leave it out" }}
}

func wrongType(v *value, want Types) *violation {
	return &violation{at: v, cause: func() string {
		switch {
		case v.kind.Has(Number) && want.Has(Integer):
			return fmt.Sprintf("must be %s, not %s", want, v.excerpt())
		case v.kind.Has(Number) && want.Has(String):
			return fmt.Sprintf("must be %s, not a number; write it as a string, like %s", want, quote(v.text))
		}
		return fmt.Sprintf("must be %s, not %s", want, v.kind)
	}}
}

func notAChoice(v *value, c choice) *violation {
	return &violation{at: v, wrongChoice: true, cause: func() string {
		options := make([]string, len(c.values))
		for i, option := range c.values {
			options[i] = option.excerpt()
		}
		if len(options) == 1 {
			return fmt.Sprintf("must be %s, not %s", options[0], v.excerpt())
		}
		return fmt.Sprintf("must be one of %s, not %s", list(options), v.excerpt())
	}}
}

// subject names v in a message: "lines[0].iban", in quotes.
func (v *value) subject() string {
	if v.parent == nil {
		return "the arguments"
	}
	return quote(strings.TrimPrefix(v.path(), "."))
}

func (v *value) path() string {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.kind == Array:
		return fmt.Sprintf("%s[%d]", v.parent.path(), v.index)
	}
	return v.parent.path() + "." + shorten(v.name, maxQuoted)
}

// excerpt shows v in a message.
func (v *value) excerpt() string {
	switch {
	case v.kind == String:
		return quote(v.text)
	case v.kind.Has(container):
		return quote(string(v.appendJSON(nil)))
	}
	return v.text
}

// quote is %q within maxQuoted bytes.
func quote(text string) string {
	for room := maxQuoted; ; room -= 4 {
		if quoted := strconv.Quote(shorten(text, room)); len(quoted) <= maxQuoted {
			return quoted
		}
	}
}

// shorten drops the middle of a text that has more than room bytes.
func shorten(text string, room int) string {
	if len(text) <= room {
		return text
	}
	head, tail := room/2, len(text)-room/2
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + "…" + text[tail:]
}

// list joins as many items as fit in maxListed bytes, and counts the rest.
func list(items []string) string {
	size := 0
	for i, item := range items {
		if size += len(item) + len(", "); size > maxListed {
			return strings.Join(items[:i], ", ") + andMore(len(items)-i)
		}
	}
	return strings.Join(items, ", ")
}

func andMore(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", count)
}
