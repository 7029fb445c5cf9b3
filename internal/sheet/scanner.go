package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxRowBytes bounds memory, as a row of nothing but separators takes forty times its size.
const maxRowBytes = 2 << 20

// A scanner yields the rows that are not empty.
type scanner struct {
	csv    *csv.Reader
	budget *io.LimitedReader

	line      int
	cells     []string // trimmed, and overwritten by the next row
	filled    int      // how many cells there are up to the last that is not empty
	misquoted bool
	err       error
}

func newScanner(text string, separator rune) *scanner {
	budget := &io.LimitedReader{R: strings.NewReader(text)}
	reader := csv.NewReader(budget)
	// Quotes stay strict: read lazily, one that is never closed would swallow the rows after it.
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	return &scanner{csv: reader, budget: budget}
}

func (s *scanner) scan() bool {
	for s.err == nil {
		s.budget.N = maxRowBytes
		cells, err := s.csv.Read()
		if s.budget.N == 0 {
			s.err = fmt.Errorf("the row after line %d is longer than %d MiB; look for a quotation mark that is never closed", s.line, maxRowBytes>>20)
			break
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			s.line, s.cells, s.filled, s.misquoted = syntax.StartLine, nil, 0, true
			return true
		}
		if err != nil {
			break // the end of the text
		}
		s.line, _ = s.csv.FieldPos(0)
		s.cells, s.filled, s.misquoted = cells, 0, false
		for i := range cells {
			if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
				s.filled = i + 1
			}
		}
		if s.filled > 0 {
			return true
		}
	}
	return false
}
