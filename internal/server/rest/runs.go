package rest

import (
	"mime"
	"net/http"
	"path"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/door"
)

func presentRun(run *gate.Run) client.Run {
	r := client.Run{ID: run.ID, Connector: run.Connector, Written: run.Written, Heard: run.Heard(), States: map[string]int{}}
	if f := run.File; f != nil {
		r.File = &client.RunFile{Name: f.Name, SHA256: action.Sum(f.Content).String(), Count: f.Count, Sum: f.Sum.String(), InOutbox: f.InOutbox}
	}
	for _, payment := range run.Payments {
		r.States[string(payment.State)]++
	}
	return r
}

func (a api) runs(x *exchange) error {
	limit, err := x.limit()
	if err != nil {
		return err
	}
	var runs []client.Run
	// One at a time, since each comes with its file and all of its payments.
	for before := x.URL.Query().Get("before"); len(runs) < limit; before = runs[len(runs)-1].ID {
		found, err := a.gate.Runs(x.Context(), x.who, before, 1)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			break
		}
		runs = append(runs, presentRun(found[0]))
	}
	return replyList(x, "runs", runs)
}

func (a api) run(x *exchange) error {
	found, err := a.gate.Run(x.Context(), x.who, x.PathValue("run"))
	if err != nil {
		return err
	}
	run := presentRun(found)
	for _, payment := range found.Payments {
		run.Payments = append(run.Payments, door.Summary(payment))
	}
	return x.reply(http.StatusOK, run)
}

func (a api) runFile(x *exchange) error {
	file, err := a.gate.Download(x.Context(), x.who, x.PathValue("run"))
	if err != nil {
		return err
	}
	return x.replyFile(file.Name, file.Content)
}

func (a api) cancelRun(x *exchange) error {
	made, err := a.gate.CancelRun(x.Context(), x.who, x.PathValue("run"))
	if err != nil {
		return err
	}
	return a.replyAction(x, statusOf(made.State), made)
}

// attach makes a browser save the answer and never show it, since a supplier may have written it.
func (x *exchange) attach(contentType, name string) {
	x.ResponseWriter.Header().Set("Content-Type", contentType)
	x.ResponseWriter.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
}

func (x *exchange) replyFile(name string, content []byte) error {
	x.attach("application/octet-stream", name)
	_, _ = x.ResponseWriter.Write(content) // a caller that has hung up can ask again
	return nil
}
