package rest

import "net/http"

func (a api) keysRoutes() map[string]http.Handler {
	return map[string]http.Handler{"POST /v1/log/rotations": a.query(a.rotate)}
}

func (a api) rotate(x *exchange) error {
	made, err := a.gate.Rotate(x.caller)
	if err != nil {
		return err
	}
	return a.replyAction(x, statusOf(made.State), made)
}
