package invoice

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
)

const (
	maxValue   = 500 // characters in a name, number or amount
	maxValues  = 100 // different values of one field, such as accounts
	maxNote    = 4000
	maxNotes   = 50
	maxLines   = 500
	maxWarning = 50
)

// A value is a field's text, with the currency that an amount names.
type value struct{ text, currency string }

// A document gathers what the XML states, before any of it is judged.
type document struct {
	format   string
	values   map[field][]value // without repeats, in document order
	notes    []string
	warnings []string

	openLine     map[field]string
	lines        []Line
	lineCount    int
	lineSum      *big.Rat // nil once a line's amount cannot be read
	hiddenPlaces int
	hidden       []Hidden
}

func newDocument(format string) *document {
	return &document{
		format: format, values: map[field][]value{}, notes: []string{}, warnings: []string{},
		openLine: map[field]string{}, lines: []Line{}, lineSum: new(big.Rat),
	}
}

func (d *document) warn(format string, args ...any) {
	if len(d.warnings) > maxWarning {
		return
	}
	warning := fmt.Sprintf(format, args...)
	switch {
	case slices.Contains(d.warnings, warning):
	case len(d.warnings) == maxWarning:
		d.warnings = append(d.warnings, "there are more warnings than are listed; check the whole invoice")
	default:
		d.warnings = append(d.warnings, warning)
	}
}

// noteHidden names only the first few places, so that they cannot crowd out other warnings.
func (d *document) noteHidden(element string, text []byte) {
	const maxPlaces = 5
	at := bytes.IndexFunc(text, hidden)
	if at < 0 {
		return
	}
	if found := invisibles(0, string(text)); len(found) > 0 {
		d.hidden = quote(d.hidden, found...)
	} else if d.hiddenPlaces < maxPlaces {
		d.hiddenPlaces++
		d.warn("the text of %.60q has invisible characters, which can disguise a value", element)
	}
}

func (d *document) add(f field, raw []byte, unit string) error {
	if f == note {
		d.addNote(raw)
		return nil
	}
	text, cut := tidy(raw, maxValue)
	switch {
	case text == "":
		return nil
	case cut && f != lineName:
		return fmt.Errorf("the invoice's %s is over %d characters long; ask for a corrected invoice", f, maxValue)
	case cut:
		d.warn("a line's name is cut at %d characters", maxValue)
	}
	if f == lineName || f == lineQuantity || f == lineAmount || f == lineRole {
		d.addToLine(f, text)
		if unit == "" {
			return nil
		}
		text = "" // Only the currencies of lines are compared with the document's.
	}
	if stated := (value{text, unit}); !slices.Contains(d.values[f], stated) {
		if len(d.values[f]) == maxValues {
			return fmt.Errorf("the invoice gives over %d values for its %s; ask for a corrected invoice", maxValues, f)
		}
		d.values[f] = append(d.values[f], stated)
	}
	return nil
}

func (d *document) addNote(raw []byte) {
	text, cut := tidy(raw, maxNote)
	switch {
	case text == "" || slices.Contains(d.notes, text):
	case len(d.notes) == maxNotes:
		d.warn("only the first %d notes are listed", maxNotes)
	default:
		d.notes = append(d.notes, text)
		if cut {
			d.warn("a note is cut at %d characters", maxNote)
		}
	}
}

func (d *document) addToLine(f field, text string) {
	if first, stated := d.openLine[f]; !stated {
		d.openLine[f] = text
	} else if first != text {
		d.warn("a %s is stated twice with different values; the first is shown", f)
	}
}

func (d *document) endLine() {
	defer clear(d.openLine)
	if d.lineCount++; d.lineCount <= maxLines {
		d.lines = append(d.lines, Line{d.openLine[lineName], d.openLine[lineQuantity], d.openLine[lineAmount]})
	}
	// Factur-X EXTENDED has subtotals and remarks among its lines.
	if role := d.openLine[lineRole]; d.lineSum == nil || role == "GROUP" || role == "INFORMATION" {
		return
	}
	if amount := decimal(d.openLine[lineAmount]); amount != nil {
		d.lineSum.Add(d.lineSum, amount)
	} else {
		d.lineSum = nil
	}
}
