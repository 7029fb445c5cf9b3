package sheet

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// A Layout describes a table that is not a list.
type Layout struct {
	// Headers has each field's headers in ranks, the surest first, with commas between those of one rank.
	// A field is read from the column of the highest rank.
	Headers map[string][]string
	// Parts gives the field of any other header that has this folded text in it. It ranks last.
	Parts map[string]string
	// Needs has groups of fields. Of each group, one must have a column.
	Needs [][]string
}

// Cells are one row of a table, by field. A field without a column is absent.
type Cells map[string]string

// Text returns a cell, unless it is unfit to keep or a spreadsheet has damaged it.
func (c Cells) Text(field string) (string, error) {
	if err := checkText(c[field]); err != nil {
		return "", fmt.Errorf("the %s %w", field, err)
	}
	return c[field], nil
}

// ReadTable hands each row to take, whose remark becomes a warning. If take refuses any row, the error names the lines.
func ReadTable(data []byte, layout Layout, take func(Cells) (remark string, err error)) (warnings []string, err error) {
	body, err := read(data, layout.recognizer())
	if err != nil {
		return nil, err
	}
	var bad, said remarks
	for _, record := range body.records {
		cells, repeatsHeader := make(Cells, len(body.order)), true
		for i, field := range body.order {
			cells[field] = plain(record.values[i])
			repeatsHeader = repeatsHeader && record.values[i] == body.cells[body.columns[field][0]]
		}
		var remark string
		if problem := body.misshapen(record); problem != "" {
			err = errors.New(problem)
		} else if repeatsHeader { // as a report does on each page
			continue
		} else {
			remark, err = take(cells)
		}
		if err != nil {
			bad.add(record.line, err.Error())
		} else if remark != "" {
			said.add(record.line, remark)
		}
	}
	if bad.count > 0 {
		return nil, bad.asError()
	}
	return append(body.warnings(), said.lines()...), nil
}

func (l Layout) recognizer() func(*header) {
	type meaning struct {
		field string
		rank  int
	}
	meanings := map[string]meaning{}
	for field, ranks := range l.Headers {
		for rank, headers := range ranks {
			for name := range strings.SplitSeq(headers, ",") {
				meanings[Fold(name)] = meaning{field, rank}
			}
		}
	}
	return func(h *header) {
		h.needs = l.Needs
		best := map[string]int{}
		for column, cell := range h.cells {
			name := Fold(cell)
			m, known := meanings[name]
			for part, field := range l.Parts {
				if !known && strings.Contains(name, part) {
					m, known = meaning{field, math.MaxInt}, true
				}
			}
			switch {
			case !known:
			case h.columns[m.field] == nil || m.rank < best[m.field]:
				h.columns[m.field], best[m.field] = []int{column}, m.rank
			case m.rank == best[m.field]:
				h.columns[m.field] = append(h.columns[m.field], column)
			}
		}
	}
}
