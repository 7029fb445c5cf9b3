package console

import (
	"cmp"
	"mime/multipart"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
)

const (
	importsShown = 8
	// maxStatements is for all the files of one upload.
	maxStatements = 512 << 20
)

// An importRow is what came of one file from the bank. It has a Problem, or else the rest.
type importRow struct {
	File, Problem, Summary, About string
	Notes                         []string
	// Unpaid is set if the file left a payment for a person.
	Unpaid bool
	At     time.Time
}

func newImportRow(s *entry.Statement) importRow {
	row := importRow{
		File: s.File, Notes: s.Notes, Summary: "It changed no payment.", About: s.Kind + ", " + count(int64(s.Entries), "entry", "entries"),
		Unpaid: s.Moved[action.Failed]+s.Moved[action.Returned] > 0,
	}
	var parts []string
	for _, to := range []action.State{action.Succeeded, action.Submitted, action.Failed, action.Returned} {
		if n := s.Moved[to]; n > 0 {
			parts = append(parts, count(int64(n), "payment", "payments")+" "+bankWords[to])
		}
	}
	if parts != nil {
		row.Summary = strings.Join(parts, ", ") + "."
	}
	return row
}

func (c console) imports(x *exchange) (rows []importRow, err error) {
	entries, err := c.gate.Statements(x.Context(), x.who, importsShown)
	for _, e := range entries {
		row := newImportRow(cmp.Or(e.Payload.Statement, new(entry.Statement)))
		if e.Erased {
			row = importRow{File: "A file from the bank", Summary: "What was recorded of it has been erased.", About: e.Facts.Imported.Connector}
		}
		if row.At = e.Time; e.Facts.Imported.By.Name == config.TheGate {
			row.About += " · from the folder"
		} else {
			row.About += " · " + e.Facts.Imported.By.Name
		}
		rows = append(rows, row)
	}
	return rows, err
}

// importStatements goes on after a file that cannot be read, since each stands by itself.
func (c console) importStatements(x *exchange) error {
	if len(c.gate.Banks(x.who)) == 0 {
		return action.Because(action.NotPermitted, "only someone who signs a bank's payments can upload its statements")
	}
	return x.upload(maxStatements, func(connector string, files []*multipart.FileHeader) error {
		rows := make([]importRow, len(files))
		for i, header := range files {
			if statement, err := c.importStatement(x, connector, header); err != nil {
				rows[i] = importRow{File: header.Filename, Problem: capitalised(err.Error())}
			} else {
				rows[i] = newImportRow(statement)
			}
		}
		return x.page("imported", "Statements", rows)
	})
}

func (c console) importStatement(x *exchange, connector string, header *multipart.FileHeader) (*entry.Statement, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return c.gate.ImportStatement(x.Context(), x.who, connector, strings.ToValidUTF8(header.Filename, "?"), file, header.Size)
}
