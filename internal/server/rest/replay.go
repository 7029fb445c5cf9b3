package rest

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
)

func (a api) replay(x *exchange) error {
	if !x.who.Person { // before a megabyte is read
		return action.Because(action.NotPermitted, "only a person can ask for a replay; use a person's key")
	}
	var asked client.ReplayRequest
	if err := x.decode(&asked); err != nil {
		return err
	}
	report, err := a.replayed(x, asked)
	if err != nil || report == nil { // the caller has hung up
		return err
	}
	return x.reply(http.StatusOK, report)
}

func (a api) replayed(x *exchange, asked client.ReplayRequest) (*op.Replay, error) {
	if (asked.Config == "") == (asked.Action == "") || asked.Action != "" && asked.Period != "" {
		return nil, action.Because(action.InvalidArgument, "give config, with a period if you like, or else action")
	}
	if asked.Action == "" {
		period := op.Duration(gate.ReplayPeriod)
		if asked.Period != "" {
			if err := period.UnmarshalText([]byte(asked.Period)); err != nil {
				return nil, op.Invalid("period", err)
			}
		}
		return a.gate.Replay(x.Context(), x.who, jsontext.Value(asked.Config), time.Duration(period))
	}
	id, err := parseID("action", asked.Action)
	if err != nil {
		return nil, err
	}
	held, err := a.gate.Action(x.Context(), x.who, id, 0)
	if err != nil {
		return nil, err
	}
	return a.gate.ReplayOf(x.Context(), x.who, held)
}
