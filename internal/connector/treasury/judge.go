package treasury

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
)

// result is what an action keeps of its order.
type result struct {
	Order      string `json:"payment_order"`
	ExternalID string `json:"external_id"`
	Status     string `json:"status"`
}

// judge returns what an order says of the payment that was asked for. People can
// edit an order at the vendor, so its status counts only while it is that payment.
func (a *api) judge(ctx context.Context, asked *creation, o *order) (op.Outcome, error) {
	if o.To == nil {
		o.To = new(account)
		if _, err := a.get(ctx, "/api/external_accounts/"+url.PathEscape(o.ToID), o.To); err != nil {
			return op.Outcome{}, fmt.Errorf("the account that order %s pays cannot be read: %w", o.ID, err)
		}
	}
	outcome := connector.Succeeded(result{o.ID, asked.ExternalID, op.Abbreviate(o.Status, 40)})
	if !o.Live {
		outcome.Warnings = []string{"this order is in the treasury service's sandbox, where no money moves"}
	}
	switch outcome.State = o.state(); {
	case o.differs(asked):
		outcome.State = action.Unknown
		outcome.Message = fmt.Sprintf("order %s differs from what was signed in its amount, currency or accounts; a person must check it at the treasury service", o.ID)
	case outcome.State == action.Unknown:
		outcome.Message = fmt.Sprintf("order %s has the status %.40q, which the gate does not know; a person must check it at the treasury service", o.ID, o.Status)
	case !o.mayPay():
		outcome.Message = fmt.Sprintf("the status of order %s is %s", o.ID, o.Status)
		if why := strings.Fields(o.Return.Code + " " + o.Return.Reason + " " + o.Failure); len(why) > 0 {
			outcome.Message += fmt.Sprintf(": %q", op.Abbreviate(strings.Join(why, " "), 300))
		}
	}
	return outcome, nil
}
