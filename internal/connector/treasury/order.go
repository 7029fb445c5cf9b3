package treasury

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
)

// The metadata by which orders are listed: all those from one account, and those of each of a payment's two business keys.
const (
	byFunding  = "countersign_account"
	bySupplier = "countersign_invoice"
	byAccount  = "countersign_invoice_by_iban"
)

// terms are what a request for an order and the order that comes back must share.
type terms struct {
	ExternalID string `json:"external_id"`
	Direction  string `json:"direction"`
	Amount     int64  `json:"amount"`
	Currency   string `json:"currency"`
	From       string `json:"originating_account_id"`
}

// A creation is the body of the request for an order.
type creation struct {
	terms
	Type          string            `json:"type"`
	To            account           `json:"receiving_account"`
	Remittance    string            `json:"remittance_information"`
	EffectiveDate string            `json:"effective_date,omitzero"`
	Metadata      map[string]string `json:"metadata"`
}

type account struct {
	Name    string          `json:"party_name"`
	Numbers []accountNumber `json:"account_details"`
	Routing []routingNumber `json:"routing_details,omitempty"`
}

type accountNumber struct {
	Type  string `json:"account_number_type"`
	Whole string `json:"account_number,omitzero"`
	// End is all that some API keys are shown.
	End string `json:"account_number_safe,omitzero"`
}

type routingNumber struct {
	Type   string `json:"routing_number_type"`
	Number string `json:"routing_number"`
}

// has reports whether the account has an IBAN, and no other than this one.
func (a *account) has(want string) bool {
	ibans := slices.DeleteFunc(slices.Clone(a.Numbers), func(n accountNumber) bool { return n.Type != "iban" })
	return len(ibans) > 0 && !slices.ContainsFunc(ibans, func(n accountNumber) bool {
		if n.Whole != "" {
			return iban.Compact(n.Whole) != want
		}
		return len(n.End) < 4 || !strings.HasSuffix(want, strings.ToUpper(n.End))
	})
}

// newCreation names the action as well as the invoice, since an invoice that failed or came back is paid again by another action.
func newCreation(id action.ID, from string, p *op.Payment, d details, now time.Time) creation {
	_, accountKey := p.BusinessKeys()
	c := creation{
		terms: terms{ExternalID: p.Reference() + "-" + id.String(), Direction: "credit", Amount: p.Amount.Minor(), Currency: p.Amount.Currency(), From: from},
		Type:  "sepa", Remittance: d.Reference,
		To:       account{Name: cmp.Or(d.NameInOrder, p.Name), Numbers: []accountNumber{{Type: "iban", Whole: p.To}}},
		Metadata: map[string]string{byFunding: p.From, bySupplier: p.Reference(), byAccount: action.Sum([]byte(strings.Join(accountKey, "\n"))).String()[:32]},
	}
	if d.BIC != "" {
		c.To.Routing = []routingNumber{{"swift", d.BIC}}
	}
	if d.ExecuteOn > now.UTC().Format(time.DateOnly) {
		c.EffectiveDate = d.ExecuteOn
	}
	return c
}

// An order is a payment order as the vendor reports it.
type order struct {
	terms
	ID       string            `json:"id"`
	Status   string            `json:"status"`
	Live     bool              `json:"live_mode"`
	Metadata map[string]string `json:"metadata"`
	// To is deprecated, and may be left out.
	To      *account `json:"receiving_account"`
	ToID    string   `json:"receiving_account_id"`
	Failure string   `json:"vendor_failure_reason"`
	Return  struct {
		Code   string `json:"code"`
		Reason string `json:"reason"`
	} `json:"current_return"`
}

var states = map[string]action.State{
	"needs_approval": action.Submitted, "approved": action.Submitted, "pending": action.Submitted,
	"processing": action.Submitted, "sent": action.Submitted, "held": action.Submitted,
	"completed": action.Succeeded,
	"denied":    action.Failed, "failed": action.Failed, "cancelled": action.Failed, "stopped": action.Failed,
	"returned": action.Returned, "reversed": action.Returned,
}

func (o *order) state() action.State { return cmp.Or(states[o.Status], action.Unknown) }

// differs goes by as much as the order shows.
func (o *order) differs(asked *creation) bool {
	return o.terms != asked.terms || o.To != nil && !o.To.has(asked.To.Numbers[0].Whole)
}

// mayPay is true of a status that we do not know, too.
func (o *order) mayPay() bool { return o.state() != action.Failed && o.state() != action.Returned }
