package rest

import (
	"net/http"

	"github.com/countersign-gate/countersign/internal/audit"
)

func (a api) evidenceRoutes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /v1/log/checkpoint":       a.query(a.checkpoint),
		"GET /v1/log/tile/{path...}":   a.query(a.tile),
		"GET /v1/log/rotations":        a.query(a.rotations),
		"GET /v1/actions/{id}/receipt": a.query(a.receipt),
		"GET /v1/actions/{id}/bundle":  a.query(a.bundle),
	}
}

const (
	plainText = "text/plain; charset=utf-8"
	jsonLines = "application/jsonl"
)

func (x *exchange) replyBytes(contentType string, content []byte, err error) error {
	if err == nil {
		x.ResponseWriter.Header().Set("Content-Type", contentType)
		_, _ = x.ResponseWriter.Write(content) // a caller that has hung up can ask again
	}
	return err
}

func (a api) checkpoint(x *exchange) error {
	_, checkpoint, err := a.gate.Checkpoint(x.who)
	return x.replyBytes(plainText, checkpoint, err)
}

func (a api) tile(x *exchange) error {
	tile, err := a.gate.Tile(x.Context(), x.who, audit.TilesFolder+"/"+x.PathValue("path"))
	return x.replyBytes("application/octet-stream", tile, err)
}

func (a api) rotations(x *exchange) error {
	file, err := a.gate.Rotations(x.Context(), x.who)
	return x.replyBytes(jsonLines, file, err)
}

func (a api) receipt(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	file, err := a.gate.Receipt(x.Context(), x.who, id)
	return x.replyBytes(plainText, file, err)
}

func (a api) bundle(x *exchange) error {
	id, err := x.id()
	if err != nil {
		return err
	}
	file, err := a.gate.Bundle(x.Context(), x.who, id, x.URL.Query().Get("whole") == "true")
	return x.replyBytes(jsonLines, file, err)
}
