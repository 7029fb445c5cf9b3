// Package strict reads configuration into typed values and reports every
// mistake at once, each with its place in the file.
package strict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Problem is one mistake. Line and Column are zero when the source was not YAML.
type Problem struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	text := p.Message
	if p.Path != "" {
		text = p.Path + ": " + text
	}
	if p.Line > 0 {
		text = fmt.Sprintf("%d:%d: %s", p.Line, p.Column, text)
	}
	return text
}

// Problems is the error for a document with mistakes, in the order of the file.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

type position struct{ line, column int }

// A Report collects the problems of one document. The zero Report is ready for use.
type Report struct {
	positions map[jsontext.Pointer]position
	failed    map[jsontext.Pointer]bool // true at a problem, false above one
	problems  Problems
}

// Root returns the place of the whole document.
func (r *Report) Root() Place { return Place{report: r} }

// Err returns the Problems found, or nil.
func (r *Report) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return r.problems
}

// A Place is where a value stands, or should stand, in a document.
type Place struct {
	report  *Report
	pointer jsontext.Pointer
}

// At returns the place under the given keys.
func (p Place) At(keys ...string) Place {
	for _, key := range keys {
		p.pointer = p.pointer.AppendToken(key)
	}
	return p
}

// Item returns the place of a list's i-th item.
func (p Place) Item(i int) Place { return p.At(fmt.Sprint(i)) }

// Under returns the place at a JSON pointer below p.
func (p Place) Under(pointer string) Place {
	p.pointer += jsontext.Pointer(pointer)
	return p
}

// Failed reports whether a problem stands at or below p.
func (p Place) Failed() bool {
	_, failed := p.report.failed[p.pointer]
	return failed
}

// Errorf reports a problem, unless one at or above p already explains it.
func (p Place) Errorf(format string, args ...any) {
	r := p.report
	var found position
	for at := p.pointer; ; at = at.Parent() {
		if r.failed[at] {
			return
		}
		found = cmp.Or(found, r.positions[at])
		if at == "" {
			break
		}
	}
	if r.failed == nil {
		r.failed = map[jsontext.Pointer]bool{}
	}
	for at := p.pointer; at != ""; at = at.Parent() {
		r.failed[at.Parent()] = false
	}
	r.failed[p.pointer] = true
	path := strings.Join(slices.Collect(p.pointer.Tokens()), ".")
	r.problems = append(r.problems, Problem{found.line, found.column, path, fmt.Sprintf(format, args...)})
}

// Choices spells out what could have been written, for the end of a message.
func Choices(names []string) string {
	const most = 15
	names = slices.Sorted(slices.Values(names))
	switch {
	case len(names) == 0:
		return "there are none"
	case len(names) > most:
		names = append(names[:most], "…")
	}
	return "use one of: " + strings.Join(names, ", ")
}
