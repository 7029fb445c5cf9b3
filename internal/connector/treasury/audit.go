package treasury

import (
	"errors"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/state"
)

var _ state.Recorder = (*Settings)(nil)

// CheckRecord implements state.Recorder.
func (s *Settings) CheckRecord(raw jsontext.Value, _ string, orders []state.Order) error {
	r := parseRecord(raw)
	if r == nil || len(orders) != 1 {
		return errors.New("the log holds no payment order for it")
	}
	request := orders[0].Request
	if p := request.Payment; request.Args == nil {
		if r.Body.From != s.From.ID || r.Body.To.Numbers[0].Whole != p.To || r.Body.Amount != p.Amount.Minor() || r.Body.Currency != p.Amount.Currency() {
			return errors.New("the payment order has other accounts or another amount than this payment")
		}
		return nil
	}
	var d details
	if err := json.Unmarshal(request.Details, &d); err != nil {
		return err
	}
	if r.Body.EffectiveDate == "" { // a day that has come is left out
		d.ExecuteOn = ""
	}
	if !reflect.DeepEqual(r.Body, newCreation(orders[0].ID, s.From.ID, request.Payment, d, time.Time{})) {
		return errors.New("the payment order is not the one that this payment gives")
	}
	return nil
}
