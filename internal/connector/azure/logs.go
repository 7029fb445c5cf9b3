package azure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
)

// maxDynamicDepth keeps a result within what every reader of the log can parse.
const maxDynamicDepth = 32

// A logQuery is a query as it is sent, less the comment that names its action.
type logQuery struct {
	URL    string `json:"url"`
	KQL    string `json:"kql"`
	Extent extent `json:"extent"`
	Note   string `json:"note,omitzero"`
}

// logQuery asks for one row more than it shows, to learn whether there are more.
func (s *Settings) logQuery(kql string, e extent, note string) logQuery {
	return logQuery{
		URL:    s.Endpoints.Logs + "/v1/workspaces/" + s.Workspace + "/query",
		KQL:    fmt.Sprintf("%s\n| take %d", strings.TrimRight(kql, "; \t\r\n"), e.Rows+1),
		Extent: e, Note: note,
	}
}

type queryBody struct {
	Query    string `json:"query"`
	Timespan string `json:"timespan"`
}

type table struct {
	Columns []column           `json:"columns"`
	Rows    [][]jsontext.Value `json:"rows"`
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (s *session) reportLogs(ctx context.Context, q logQuery) op.Outcome {
	t, err := s.query(ctx, q)
	if err != nil {
		return failed(err)
	}
	r := newReport(q.Extent, q.Note)
	for _, row := range t.Rows {
		cells := make([]contract.Member, len(row))
		for i, c := range t.Columns {
			cells[i] = contract.Member{Name: c.Name, Value: c.decode(row[i])}
		}
		if !r.add(cells) {
			break
		}
	}
	return r.outcome()
}

// query returns the whole answer or an error. Part of one is worse than short: its counts and latest states are wrong.
func (s *session) query(ctx context.Context, q logQuery) (*table, error) {
	r, err := s.read(ctx, call{to: s.logs(), method: http.MethodPost, url: q.URL, prefer: s.serverTimeout(), body: queryBody{
		Query:    "// " + s.mark() + "\n" + q.KQL,
		Timespan: fmt.Sprintf("PT%dS", time.Duration(q.Extent.Timespan)/time.Second),
	}})
	if err != nil {
		return nil, err
	}
	if r.status == http.StatusNoContent {
		return nil, errors.New("the workspace holds no data at all; the operator must check its id and its data connectors")
	}
	var answer struct {
		Tables []table `json:"tables"`
		Error  *fault  `json:"error"`
	}
	switch err := r.decode(&answer); {
	case err != nil:
		return nil, err
	case answer.Error != nil:
		return nil, fmt.Errorf("only part of the query ran (%s), so its rows are left out; call again, or have the operator narrow it", answer.Error)
	case r.status != http.StatusOK:
		return nil, fmt.Errorf("only part of the query ran (status %d), so its rows are left out; call again", r.status)
	case len(answer.Tables) > 1:
		return nil, errors.New("the query gives several tables; the operator must make it give one")
	case len(answer.Tables) == 0 || !answer.Tables[0].wellFormed():
		return nil, r.unreadable()
	}
	return &answer.Tables[0], nil
}

func (t table) wellFormed() bool {
	ragged := func(row []jsontext.Value) bool { return len(row) != len(t.Columns) }
	return len(t.Columns) > 0 && t.Rows != nil && !slices.ContainsFunc(t.Rows, ragged)
}

// decode undoes the wire's spelling of a cell. Numbers pass through with their digits.
func (c column) decode(cell jsontext.Value) jsontext.Value {
	switch {
	case c.Type == "dynamic":
		if inner := jsontext.Value(textOf(cell)); inner.Format() == nil && shallow(inner) {
			return inner
		}
		return quoted(textOf(cell))
	case c.Type == "bool" && cell.Kind() == '0':
		return fmt.Append(nil, string(cell) != "0")
	}
	return cell
}

func shallow(value jsontext.Value) bool {
	for d := jsontext.NewDecoder(bytes.NewReader(value)); d.StackDepth() <= maxDynamicDepth; {
		if _, err := d.ReadToken(); err != nil {
			return true
		}
	}
	return false
}
