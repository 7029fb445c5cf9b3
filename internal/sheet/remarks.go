package sheet

import (
	"fmt"
	"strings"
)

const (
	maxRemarks = 50
	maxNamed   = 20
)

// remarks keeps the first few things said about rows, and counts the rest.
type remarks struct {
	first []string
	count int
}

func (r *remarks) add(line int, text string) {
	if r.count++; r.count <= maxRemarks {
		r.first = append(r.first, fmt.Sprintf("line %d: %s", line, text))
	}
}

func (r *remarks) lines() []string {
	if r.count > maxRemarks {
		return append(r.first, fmt.Sprintf("and %d more", r.count-maxRemarks))
	}
	return r.first
}

func (r *remarks) asError() error {
	rows := "this row"
	if r.count > 1 {
		rows = fmt.Sprintf("these %d rows", r.count)
	}
	return fmt.Errorf("nothing was imported; correct %s and try again:\n%s", rows, strings.Join(r.lines(), "\n"))
}

// nameColumns lists columns by their headers, or by number where they have none.
func nameColumns(header []string, columns []int) string {
	var names []string
	for _, column := range columns[:min(len(columns), maxNamed)] {
		if header[column] == "" {
			names = append(names, fmt.Sprintf("column %d", column+1))
		} else {
			names = append(names, fmt.Sprintf("%.40q", header[column]))
		}
	}
	if len(columns) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(columns)-maxNamed))
	}
	return strings.Join(names, ", ")
}
