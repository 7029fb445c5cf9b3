package rest

import (
	"bufio"
	"net/http"
	"strconv"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/entry"
)

func (a api) log(x *exchange) error {
	view, checkpoint, err := a.gate.Checkpoint(x.who)
	if err != nil {
		return err
	}
	since, _ := strconv.ParseInt(x.URL.Query().Get("since"), 10, 64) // from zero there is nothing to prove
	proof, err := a.gate.Extension(x.Context(), view, since)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, client.Extension{Proof: proof, Log: client.Log{
		Name: view.OwnKeys().Origin(), Identity: view.Identity.String(), Key: view.OwnKeys().Log,
		Size: view.Size, Checkpoint: string(checkpoint), Frozen: !view.Freeze.IsZero(),
	}})
}

func (a api) entries(x *exchange) error {
	size, _ := strconv.ParseInt(x.URL.Query().Get("size"), 10, 64) // the gate refuses zero, and says what would do
	out := bufio.NewWriterSize(x.ResponseWriter, 64<<10)
	var line []byte
	err := a.gate.Export(x.Context(), x.who, size, func(e *entry.Sealed) error {
		if line == nil {
			x.ResponseWriter.Header().Set("Content-Type", jsonLines)
		}
		line = e.AppendLine(line[:0])
		_, err := out.Write(line)
		return err
	})
	if line != nil && (err != nil || out.Flush() != nil) {
		panic(http.ErrAbortHandler) // cuts the connection, so that part of the log cannot pass for all of it
	}
	return err
}
