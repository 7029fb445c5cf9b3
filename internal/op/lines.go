package op

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/iban"
)

// A Line is one thing that a signer reads. Both halves can hold an agent's
// text, so whoever shows them must escape them.
type Line struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Title says in one line what the request does, as far as its own bytes tell.
func (r *Request) Title() string { return r.TitleFor("") }

// TitleFor also names the tool, where the request has no words of its own.
func (r *Request) TitleFor(tool string) string {
	switch p := r.Payment; {
	case p != nil && p.Part > 0:
		return fmt.Sprintf("Pay %s to %s, invoice %s, part %d", p.Amount.Grouped(), p.Name, p.Invoice, p.Part)
	case p != nil:
		return fmt.Sprintf("Pay %s to %s, invoice %s", p.Amount.Grouped(), p.Name, p.Invoice)
	case r.Change != nil:
		return r.Change.title()
	case r.Summary != "":
		return r.Summary
	}
	return CallTitle(tool, string(r.Args))
}

// CallTitle is the title of a call of which only the arguments are known, and perhaps the tool.
func CallTitle(tool, args string) string {
	if tool != "" {
		tool = Abbreviate(tool, 70) + " "
	}
	return "Call " + tool + "with " + Abbreviate(args, 100)
}

// Lines returns everything in the request that decides what will happen.
func (r *Request) Lines() []Line {
	var lines []Line
	if p := r.Payment; p != nil {
		lines = []Line{{"amount", p.Amount.Grouped()}, {"payee", p.Name}, {"account", iban.Group(p.To)}, {"invoice", p.Invoice}}
		if p.Part > 0 {
			lines = append(lines, Line{"part", strconv.Itoa(p.Part)})
		}
		if p.Supplier != p.Name {
			lines = append(lines, Line{"supplier", p.Supplier})
		}
		lines = append(lines, Line{"from account", iban.Group(p.From)})
	}
	if r.Change != nil {
		lines = append(lines, r.Change.lines()...)
	}
	return append(lines, flatten(r.Details)...)
}

// maxLines is more than anyone reads one by one. Each line repeats its path, so without a bound a request could grow a hundredfold.
const maxLines = 2000

// flatten returns a line for every value in raw, labelled with its path.
// If that makes too many, each of raw's own members is one line of JSON.
func flatten(raw jsontext.Value) []Line {
	f := flattener{Decoder: jsontext.NewDecoder(bytes.NewReader(raw)), depth: math.MaxInt}
	if f.value(""); len(f.lines) > maxLines {
		f = flattener{Decoder: jsontext.NewDecoder(bytes.NewReader(raw)), depth: 1}
		f.value("")
	}
	return f.lines
}

// A flattener takes JSON apart down to a depth, below which it stays whole.
type flattener struct {
	*jsontext.Decoder
	depth int
	lines []Line
}

// value adds the lines of the next value, and reports whether to go on.
func (f *flattener) value(label string) bool {
	kind, nested := f.PeekKind(), f.StackDepth() > 0
	container := kind == '{' || kind == '['
	if container && f.StackDepth() == f.depth {
		whole, err := f.ReadValue()
		return err == nil && f.add(label, string(whole))
	}
	token, err := f.ReadToken()
	if err != nil || !container {
		return err == nil && f.add(label, token.String())
	}
	count := 0
	for ; f.PeekKind() != '}' && f.PeekKind() != ']'; count++ {
		path := strconv.Itoa(count)
		if kind == '{' {
			if token, err = f.ReadToken(); err != nil {
				return false
			}
			path = token.String()
		}
		if nested {
			path = label + "." + path
		}
		if !f.value(Abbreviate(path, 200)) {
			return false
		}
	}
	token, err = f.ReadToken()
	return err == nil && (count > 0 || !nested || f.add(label, string(kind)+token.String()))
}

func (f *flattener) add(label, value string) bool {
	f.lines = append(f.lines, Line{label, value})
	return f.depth == 1 || len(f.lines) <= maxLines
}

// Abbreviate cuts text to at most limit characters, and marks the cut.
func Abbreviate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if short := fmt.Sprintf("%.*s", limit, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// Count returns n with the right form of its noun.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
