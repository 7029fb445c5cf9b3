package sheet

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A body is the rows below a header.
type body struct {
	*header
	order     []string // the fields, from left to right
	records   []record
	narrowest int
	inUse     []bool // for each column, whether any row has a value in it
}

// A record is a row before it is checked.
type record struct {
	line          int
	values        []string // in the body's order
	width, filled int
	misquoted     bool
}

func readBody(h *header, s *scanner) (*body, error) {
	b := &body{header: h, narrowest: math.MaxInt, inUse: make([]bool, len(h.cells))}
	b.order = slices.SortedFunc(maps.Keys(h.columns), func(x, y string) int { return h.columns[x][0] - h.columns[y][0] })
	for s.scan() {
		if len(b.records) == MaxRows {
			return nil, fmt.Errorf("the file has more than %d rows; split it before line %d", MaxRows, s.line)
		}
		r := record{line: s.line, values: make([]string, len(b.order)), width: len(s.cells), filled: s.filled, misquoted: s.misquoted}
		for i, field := range b.order {
			if column := h.columns[field][0]; column < s.filled {
				r.values[i] = s.cells[column]
			}
		}
		for column, cell := range s.cells[:min(s.filled, len(b.inUse))] {
			b.inUse[column] = b.inUse[column] || cell != ""
		}
		if !r.misquoted {
			b.narrowest = min(b.narrowest, r.width)
		}
		b.records = append(b.records, r)
	}
	if s.err == nil && b.records == nil {
		return nil, fmt.Errorf("nothing follows the header on line %d; add a row for each entry", h.line)
	}
	return b, s.err
}

// fields returns a record's good values, and all that is wrong with the rest.
func (b *body) fields(r record) (fields map[string]string, problem string) {
	if problem = b.misshapen(r); problem != "" {
		return nil, problem
	}
	fields = make(map[string]string, len(b.order))
	var problems []string
	for i, field := range b.order {
		if value, err := b.value(field, r.values[i]); err != nil {
			problems = append(problems, err.Error())
		} else if value != "" {
			fields[field] = value
		}
	}
	return fields, strings.Join(problems, ". Also, ")
}

// misshapen says why a record's cells cannot be trusted to stand in their columns.
func (b *body) misshapen(r record) string {
	switch {
	case r.misquoted:
		return `a quotation mark is out of place or never closed; put the whole value in quotes, and double any inside it: "Le ""Bon"" Pain"`
	case b.mayBeShifted(r):
		return fmt.Sprintf("has %d cells where the header has %d, so its values may be in the wrong columns; put quotes around a value that holds the separator",
			r.width, len(b.cells))
	}
	return ""
}

// mayBeShifted tells a separator inside a value from those that merely trail a row.
// Short rows pass, since Excel leaves out empty cells at the end.
func (b *body) mayBeShifted(r record) bool {
	if r.filled > b.named {
		return r.width != len(b.cells)
	}
	last := r.filled - 1
	endsInPlace := b.holds(last, b.needs[0][0]) || b.holds(last, nameField) || b.holds(last, bicField)
	return r.width > max(len(b.cells), b.narrowest) && !endsInPlace
}

// warnings names what was not read.
func (b *body) warnings() (warnings []string) {
	if b.titleRows > 0 {
		warnings = append(warnings, fmt.Sprintf("line %d is the header, and the text above it is ignored", b.line))
	}
	ignored := b.columnsWhere(func(column int) bool {
		read := slices.ContainsFunc(b.order, func(field string) bool { return b.holds(column, field) })
		return !read && (b.cells[column] != "" || b.inUse[column])
	})
	if ignored != nil {
		warnings = append(warnings, "these columns are ignored: "+nameColumns(b.cells, ignored))
	}
	return warnings
}
