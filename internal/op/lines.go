package op

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/iban"
)

// A Line is one thing that a signer reads. Both halves can hold an agent's
// text, so whoever shows them must escape them.
type Line struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Title says in one line what the request does.
func (r *Request) Title() string {
	switch p := r.Payment; {
	case p != nil:
		return fmt.Sprintf("Pay %s to %s, invoice %s", p.Amount.Grouped(), p.Name, p.Invoice)
	case r.Change != nil:
		return r.Change.title()
	}
	return "Call with " + Abbreviate(string(r.Args), 100)
}

// Lines returns everything in the request that decides what will happen.
func (r *Request) Lines() []Line {
	var lines []Line
	if p := r.Payment; p != nil {
		lines = []Line{{"amount", p.Amount.Grouped()}, {"payee", p.Name}, {"account", grouped(p.To)}, {"invoice", p.Invoice}}
		if p.Supplier != p.Name {
			lines = append(lines, Line{"supplier", p.Supplier})
		}
		lines = append(lines, Line{"from account", grouped(p.From)})
	}
	if r.Change != nil {
		lines = append(lines, r.Change.lines()...)
	}
	return append(lines, flatten(r.Details)...)
}

// grouped sets an IBAN in blocks of four, and leaves other text alone.
func grouped(text string) string {
	if account, err := iban.Parse(text); err == nil && account.String() == text {
		return account.Grouped()
	}
	return text
}

// flatten returns a line for every value in raw, labelled with its path.
func flatten(raw jsontext.Value) (lines []Line) {
	d := jsontext.NewDecoder(bytes.NewReader(raw))
	var previous jsontext.Kind
	for {
		token, err := d.ReadToken()
		if err != nil {
			return lines
		}
		kind, value := token.Kind(), token.String()
		within, position := d.StackIndex(d.StackDepth())
		empty := previous == '{' && kind == '}' || previous == '[' && kind == ']'
		if empty {
			value = string(previous) + value
		}
		scalar := !strings.ContainsRune("{}[]", rune(kind)) && (within != '{' || position%2 == 0)
		if label := strings.Join(slices.Collect(d.StackPointer().Tokens()), "."); scalar || empty && d.StackDepth() > 0 {
			lines = append(lines, Line{Abbreviate(label, 200), value})
		}
		previous = kind
	}
}

// Abbreviate cuts text to at most limit characters, and marks the cut.
func Abbreviate(text string, limit int) string {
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
