package connector

import (
	"context"

	"github.com/countersign-gate/countersign/internal/op"
)

// An Onlooker can read its upstream without a permit. Nothing that it does has an effect, and nothing in a Question is believed later.
type Onlooker interface {
	// Foresee says what would come of the question's request.
	Foresee(context.Context, *Question) (*op.Foresight, error)
	// Survey compares a vault with the question's terms and payees.
	Survey(context.Context, *Question) (*op.Survey, error)
}

// A Question is put to an Onlooker.
type Question struct {
	Connector string   `json:"connector"`
	Terms     op.Terms `json:"terms"`

	Operation string      `json:"operation,omitzero"`
	Request   *op.Request `json:"request,omitzero"`

	// Payees has the name of each account on the list.
	Payees map[string]string `json:"payees,omitempty"`
	// AlarmOnly leaves out the rest of a survey, so that no fault of a token can hide an alarm.
	AlarmOnly bool `json:"alarm_only,omitzero"`
}
