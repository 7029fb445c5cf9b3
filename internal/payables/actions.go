package payables

import (
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/state"
)

var actionColumns = []string{
	"proposed_utc", "action", "tool", "state", "reason", "what", "amount", "currency", "payee", "iban", "invoice",
	"by", "role", "task", "signers", "last_change_utc", "first_entry", "last_entry", "erased",
}

// An Action is one row of a search's result, as cells.
type Action []string

// ActionOf returns the row of any action. The task is nil for what a person did.
func ActionOf(head *state.Head, a *state.Action, task *state.Task) Action {
	var reason, amount, currency, payee, iban, invoice, role, taskID, erased string
	if why := a.Reason(); why != nil {
		reason = string(why.Code)
	}
	if sum := a.Proposed.Amount; !sum.IsZero() {
		amount, currency = sum.Number(), sum.Currency()
	}
	if request, err := a.Request(); err == nil && request.Payment != nil {
		payee, iban, invoice = request.Payment.Name, request.Payment.To, request.Payment.Invoice
	}
	by := a.Proposed.By.Name
	if task != nil {
		by, role, taskID = task.By.Name, task.Role, task.Task.String()
	}
	first, last := a.Proposal(), a.Latest()
	if first.Erased {
		erased = "yes"
	}
	return Action{
		first.Time.UTC().Format(time.DateTime), asText(a.ID.String()), asText(a.ToolName()), string(a.State), reason, asText(a.Title()), amount, currency,
		asText(payee), asText(iban), asText(invoice), asText(by), asText(role), asText(taskID), asText(strings.Join(head.SignedBy(a), " ")),
		last.Time.UTC().Format(time.DateTime), strconv.FormatInt(first.Index, 10), strconv.FormatInt(last.Index, 10), erased,
	}
}

// WriteActions writes rows, such as those of door.Found, for a spreadsheet. After an error the file is incomplete.
func WriteActions(w io.Writer, actions iter.Seq2[Action, error]) error {
	return writeSheet(w, actionColumns, actions, func(a Action) []string { return a })
}
