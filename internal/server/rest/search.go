package rest

import (
	"net/http"

	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/server/door"
)

func (a api) searchRoutes() map[string]http.Handler {
	return map[string]http.Handler{"GET /v1/actions.csv": a.query(a.actionsCSV)}
}

func (a api) search(x *exchange) (filter ledger.Filter, err error) {
	query := x.URL.Query()
	if filter, err = door.Search(x.Context(), a.gate, x.who, query); err == nil && query.Get("before") != "" {
		filter.Before, err = parseID("before", query.Get("before"))
	}
	return filter, err
}

func (a api) actionsCSV(x *exchange) error {
	filter, err := a.search(x)
	if err != nil {
		return err
	}
	rows, err := door.Found(x.Context(), a.gate, x.who, filter)
	if err != nil {
		return err
	}
	if x.attach("text/csv; charset=utf-8", "actions.csv"); payables.WriteActions(x.ResponseWriter, rows) != nil {
		panic(http.ErrAbortHandler) // cuts the connection, so that part of the file cannot pass for all of it
	}
	return nil
}
