package console

import (
	"bytes"
	"cmp"
	"io"
	"mime/multipart"
	"net/http"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/sheet"
	"github.com/countersign-gate/countersign/internal/state"
)

// exportSettled writes the whole file before it sends any, so that no part of one can pass for the books.
func (c console) exportSettled(x *exchange) error {
	pick := payables.Selection{From: x.query("from"), To: x.query("to")}
	payments, err := door.Payments(x.Context(), c.gate, x.who, pick)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := payables.WriteCSV(&file, payments); err != nil {
		return err
	}
	return x.download("payments-"+cmp.Or(pick.From, "start")+"-to-"+cmp.Or(pick.To, "now")+".csv", file.Bytes())
}

// A paidPage is what came of a file of paid invoices: a Problem, or proposals and what was left out of them.
type paidPage struct {
	Problem, Summary string
	Warnings         []string
	Proposals        []actionRow
}

func (c console) importPaid(x *exchange) error {
	return x.upload(sheet.MaxBytes, func(connector string, files []*multipart.FileHeader) error {
		read, err := readPaid(files[0], connector)
		if err != nil {
			return x.show(http.StatusBadRequest, "paid", "Invoices paid already", paidPage{Problem: capitalised(inConsole(err.Error()))})
		}
		proposals := make([]*state.Action, len(read.Calls))
		for i, args := range read.Calls {
			if proposals[i], err = c.gate.Change(x.who.Caller, builtin.PaidImport, args); err != nil {
				return err
			}
		}
		if len(proposals) == 1 && (len(read.Warnings) == 0 || proposals[0].State == action.Denied) {
			return x.showAction(proposals[0], nil)
		}
		p := paidPage{Summary: "The file has " + count(int64(read.Invoices), "paid invoice", "paid invoices") + "."}
		for _, warning := range read.Warnings {
			p.Warnings = append(p.Warnings, inConsole(warning))
		}
		if p.Proposals, err = c.rows(x, proposals); err != nil {
			return err
		}
		return x.page("paid", "Invoices paid already", p)
	})
}

func readPaid(header *multipart.FileHeader, connector string) (*payables.Paid, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return payables.ReadPaid(content, connector)
}
