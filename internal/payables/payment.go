package payables

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Payment is one row of an export.
type Payment struct {
	Settled, State        string
	Supplier, Payee, IBAN string
	Invoice               string
	Part                  int
	Amount, Currency      string
	Reference             string
	EndToEndID, Run       string
	Signers               []string
	SourceFile            string
	SourceSHA256          string
	Action                string
}

// A Selection picks settled payments. Its zero value picks all that succeeded or were returned.
type Selection struct {
	// From and To are the first and the last day, like 2027-01-31, or empty.
	From, To string
	// Failed adds those that failed.
	Failed bool
}

// Check refuses dates that are not dates, or are the wrong way round.
func (s Selection) Check() error {
	for _, bound := range [][2]string{{"from", s.From}, {"to", s.To}} {
		if _, err := time.Parse(time.DateOnly, bound[1]); bound[1] != "" && err != nil {
			return action.Because(action.InvalidArgument, "%s: %.40q is not a date; write it like 2027-01-31", bound[0], bound[1])
		}
	}
	if s.To != "" && s.To < s.From {
		return action.Because(action.InvalidArgument, "to: %s is before %s; swap the dates", s.To, s.From)
	}
	return nil
}

// States are those of the payments that it picks.
func (s Selection) States() []action.State {
	if s.Failed {
		return []action.State{action.Succeeded, action.Returned, action.Failed}
	}
	return []action.State{action.Succeeded, action.Returned}
}

// Covers reports whether a day is within the dates.
func (s Selection) Covers(day string) bool { return day >= s.From && (s.To == "" || day <= s.To) }

// PaymentOf returns the row of a settled payment. An erased one keeps its amount, so that the books still add up.
func PaymentOf(head *state.Head, a *state.Action) (Payment, error) {
	amount := a.Proposed.Amount
	row := Payment{Settled: settled(a), State: string(a.State), Amount: amount.Number(), Currency: amount.Currency(), Signers: head.SignedBy(a), Action: a.SignedAs().String()}
	if dispatch := a.Dispatch(); dispatch != nil {
		row.Run = dispatch.Facts.Dispatched.Run
	}
	if a.Proposal().Erased {
		row.Supplier, row.Payee = "(erased)", "(erased)"
		return row, nil
	}
	request, err := a.Request()
	if err != nil || request.Payment == nil {
		return Payment{}, action.Because(action.Changed, "the payment in action %s cannot be read; export the log and verify it", a.ID)
	}
	var sent struct {
		Reference string `json:"reference"`
	}
	_ = json.Unmarshal(request.Details, &sent) // a connector need not have one
	p := request.Payment
	row.Supplier, row.Payee, row.IBAN, row.Invoice, row.Part = p.Supplier, p.Name, p.To, p.Invoice, p.Part
	row.Reference, row.EndToEndID = sent.Reference, p.Reference()
	if source := a.Proposal().Payload.Source; source != nil {
		row.SourceFile, row.SourceSHA256 = source.File, source.SHA256.String()
	}
	return row, nil
}

// settled returns the day on which the bank booked the action's state, or else on which the gate learnt of it.
// To have that confirmed later by signature must not put it in a second period's export.
func settled(a *state.Action) (day string) {
	for _, e := range a.Entries {
		if moved := e.Facts.Moved; moved != nil && moved.State == a.State && moved.Booked != "" {
			return moved.Booked
		} else if moved != nil && moved.State == a.State && day == "" {
			day = e.Time.UTC().Format(time.DateOnly)
		}
	}
	return day
}
