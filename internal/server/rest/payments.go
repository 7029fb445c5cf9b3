package rest

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/server/door"
)

func (a api) payments(x *exchange) error {
	query := x.URL.Query()
	failed, err := strconv.ParseBool(cmp.Or(query.Get("failed"), "false"))
	if err != nil {
		return action.Because(action.InvalidArgument, "failed: write true or false")
	}
	payments, err := door.Payments(x.Context(), a.gate, x.who, payables.Selection{From: query.Get("from"), To: query.Get("to"), Failed: failed})
	if err != nil {
		return err
	}
	switch query.Get("format") {
	case "", "json":
		return streamList(x, "payments", func(yield func(client.Payment, error) bool) {
			payments(func(p payables.Payment, err error) bool { return yield(client.Payment(p), err) })
		})
	case "csv":
		if x.attach("text/csv; charset=utf-8", "payments.csv"); payables.WriteCSV(x.ResponseWriter, payments) != nil {
			panic(http.ErrAbortHandler) // cuts the connection, so that part of the file cannot pass for all of it
		}
		return nil
	}
	return action.Because(action.InvalidArgument, "format: write json or csv")
}

func (a api) source(x *exchange) error {
	payment, err := a.reviewed(x)
	if err != nil {
		return err
	}
	content, err := a.gate.Document(x.Context(), x.who, payment)
	if err != nil {
		return err
	}
	return x.replyFile(payment.Proposal().Payload.Source.File, content)
}
