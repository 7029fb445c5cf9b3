package invoices

import (
	"context"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
)

// A standing says whether an agent should still propose to pay an invoice.
type standing struct {
	State string `json:"state"`
	// Parts are what people have allowed in place of one payment of the whole.
	Parts []part `json:"parts,omitempty"`
}

type part struct {
	Part   int    `json:"part"`
	Amount string `json:"amount"`
	State  string `json:"state"`
}

// byWorkLeft orders the states, so that an invoice in parts has that of the part with most left to do.
var byWorkLeft = []string{"new", "held", "refused", "paid"}

func (in *inbox) standing(ctx context.Context, bill connector.Bill) (standing, error) {
	paid, err := in.env.Standing(ctx, bill)
	s := standing{State: inWords(paid.State)}
	for i, allowed := range paid.Parts {
		p := part{i + 1, allowed.Amount.Number(), inWords(allowed.State)}
		if s.Parts = append(s.Parts, p); i == 0 || slices.Index(byWorkLeft, p.State) < slices.Index(byWorkLeft, s.State) {
			s.State = p.State
		}
	}
	return s, err
}

func inWords(last action.State) string {
	switch last {
	case "":
		return "new"
	case action.Held, action.Approved:
		return "held"
	case action.Refused, action.Failed, action.Returned: // by a person or by a bank, and only a person can go on
		return "refused"
	}
	return "paid"
}
