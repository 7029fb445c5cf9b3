// Package sheet reads a list's entries, or another table, from a CSV file, as Excel saves it in France, Germany or the US.
package sheet

import (
	"fmt"
	"maps"
)

// Limits on a file.
const (
	MaxBytes = 32 << 20
	MaxRows  = 200_000
)

// A Row is one entry, with the line of the file on which it starts.
type Row struct {
	Line   int
	Fields map[string]string
}

// Read returns the entries for a list whose key field is key. With "iban" the
// fields are iban, name and perhaps supplier and bic; otherwise they are the key
// and perhaps name. If any row is bad it returns none, and the error names the lines.
func Read(data []byte, key string) (rows []Row, warnings []string, err error) {
	body, err := read(data, func(h *header) { h.recognizeList(key) })
	if err != nil {
		return nil, nil, err
	}
	var bad, repeats remarks
	seen := make(map[string]Row, len(body.records))
	for _, record := range body.records {
		fields, problem := body.fields(record)
		first, repeated := seen[fields[key]]
		switch {
		case problem != "":
			bad.add(record.line, problem)
		case !repeated:
			rows = append(rows, Row{record.line, fields})
		case maps.Equal(first.Fields, fields):
			repeats.add(record.line, fmt.Sprintf("repeats line %d, and counts once", first.Line))
		default:
			bad.add(record.line, fmt.Sprintf("has the same %s as line %d, with other values; keep one of them", key, first.Line))
		}
		if !repeated && fields[key] != "" {
			seen[fields[key]] = Row{record.line, fields}
		}
	}
	if bad.count > 0 {
		return nil, nil, bad.asError()
	}
	return rows, append(body.warnings(), repeats.lines()...), nil
}

func read(data []byte, recognize func(*header)) (*body, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	head, rest, err := findHeader(text, recognize)
	if err != nil {
		return nil, err
	}
	return readBody(head, rest)
}
