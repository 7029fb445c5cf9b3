package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxTitleRows is how many rows that are not empty may stand above the header.
const maxTitleRows = 50

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([;,\t|])"?[;,\t ]*\n`)

// A header is a row, taken as the names of the columns.
type header struct {
	key       string     // of a list; a table has none
	needs     [][]string // of each of these groups, one field must have a column
	line      int
	cells     []string
	named     int              // how many cells there are up to the last that is not empty
	columns   map[string][]int // those that could hold each field
	titleRows int
	// nameIsSupplier says that the names come from a column such as "Kreditor", for want of a better one.
	nameIsSupplier bool
}

// findHeader tries each separator, and returns the scanner that stands after the best header.
func findHeader(text string, recognize func(*header)) (*header, *scanner, error) {
	separators := []rune{';', ',', '\t'}
	// Only a header of one column fits several equally well, and then the rows decide.
	slices.SortStableFunc(separators, func(a, b rune) int { return strings.Count(text, string(b)) - strings.Count(text, string(a)) })
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		separators, text = []rune(match[1]), text[len(match[0])-1:] // the line break stays, to be counted
	}
	var best *header
	var rest *scanner
	var trouble error
	for _, separator := range separators {
		s := newScanner(text, separator)
		for above := 0; above <= maxTitleRows && s.scan(); above++ {
			h := &header{line: s.line, cells: slices.Clone(s.cells), named: s.filled, columns: map[string][]int{}, titleRows: above}
			recognize(h)
			if best == nil || h.fitsBetterThan(best) {
				best, rest = h, s
			}
			if h.missing() == nil {
				break
			}
		}
		trouble = cmp.Or(trouble, s.err)
	}
	if best == nil {
		return nil, nil, cmp.Or(trouble, errors.New("the file is empty; give it a header and a row for each entry"))
	}
	return best, rest, best.check()
}

// recognizeList finds the columns of a list whose key field is key.
func (h *header) recognizeList(key string) {
	if h.key, h.needs = key, [][]string{{key}}; h.ofPayees() {
		h.needs = append(h.needs, []string{nameField})
	}
	foldedKey := Fold(key)
	var suppliers []int
	for column, cell := range h.cells {
		if cell == "" {
			continue
		}
		folded := Fold(cell)
		switch field := fieldByHeader[folded]; {
		case folded == foldedKey || field != "" && field == key:
			h.columns[key] = append(h.columns[key], column)
		case field == supplierField:
			suppliers = append(suppliers, column)
		case field == nameField || (field == bicField || field == latinField) && h.ofPayees():
			h.columns[field] = append(h.columns[field], column)
		}
	}
	switch {
	case suppliers == nil:
	case h.columns[nameField] == nil:
		h.columns[nameField], h.nameIsSupplier = suppliers, true
	case h.ofPayees():
		h.columns[supplierField] = suppliers
	}
}

func (h *header) ofPayees() bool { return h.key == ibanField }

func (h *header) requires(field string) bool {
	return field == h.key || field == nameField && h.ofPayees()
}

// holds reports whether a column is the one that a field is read from.
func (h *header) holds(column int, field string) bool {
	return slices.Contains(h.columns[field], column)
}

func (h *header) missing() (fields []string) {
	for _, group := range h.needs {
		if !slices.ContainsFunc(group, func(field string) bool { return h.columns[field] != nil }) {
			fields = append(fields, strings.Join(group, " or "))
		}
	}
	return fields
}

func (h *header) fitsBetterThan(other *header) bool {
	return cmp.Or(len(other.missing())-len(h.missing()), len(h.columns)-len(other.columns)) > 0
}

func (h *header) check() error {
	if missing := h.missing(); len(h.columns) == 0 {
		return fmt.Errorf("no header was found; put a row above the entries that names the columns (%s), with semicolons, commas or tabs between them",
			strings.Join(missing, ", "))
	} else if missing != nil {
		return fmt.Errorf("line %d: the header has no column for %s; give that name to the right one of %s",
			h.line, missing[0], nameColumns(h.cells, h.columnsWhere(func(column int) bool { return h.cells[column] != "" })))
	}
	var problems []error
	for _, field := range slices.Sorted(maps.Keys(h.columns)) {
		rivals := h.columns[field]
		if h.ofPayees() && field == ibanField && len(rivals) == 1 {
			// Beside "New IBAN", the column "IBAN" may well be the wrong one.
			rivals = h.columnsWhere(func(column int) bool { return h.holds(column, field) || mentionsIBAN(h.cells[column]) })
		}
		if len(rivals) > 1 {
			problems = append(problems, fmt.Errorf("line %d: the columns %s could each be the %s; keep one, and rename or remove the rest",
				h.line, nameColumns(h.cells, rivals), field))
		}
	}
	return errors.Join(problems...)
}

func (h *header) columnsWhere(is func(column int) bool) (columns []int) {
	for column := range h.cells {
		if is(column) {
			columns = append(columns, column)
		}
	}
	return columns
}
