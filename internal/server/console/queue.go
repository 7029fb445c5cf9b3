package console

import (
	"html/template"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	longestRun  = 500
	othersShown = 20
	latestShown = 4
)

type queuePage struct {
	Summary          string
	Frozen, Unpaid   bool
	Alone, Others    []actionRow
	MoreOthers       int64
	Run              []runLine
	Pages            pages
	Denied, Finished []actionRow
	Refusal          refusal

	severalAccounts bool
}

// A runLine shows enough to sign on. Exact is the amount for the script to add up, and is empty if no money moves.
type runLine struct {
	ID, Exact, Amount                string
	Payee, Account, Invoice, Remarks template.HTML
	Check                            *check
}

func (c console) queue(x *exchange) (err error) {
	view := c.gate.View()
	q := queuePage{Frozen: !view.Freeze.IsZero(), severalAccounts: severalAccounts(view.Config)}
	var held []*state.Action
	if held, q.Pages, err = c.heldPage(x); err != nil {
		return err
	}
	for _, a := range held {
		b, err := c.gate.Brief(x.Context(), x.who, a)
		if err != nil {
			return err
		}
		q.place(b)
	}
	q.Summary = q.summary()
	denied, err := c.gate.Actions(x.Context(), x.who, ledger.Filter{States: []action.State{action.Denied}, Limit: latestShown})
	if err != nil {
		return err
	}
	if q.Denied, err = c.rows(x, denied); err != nil {
		return err
	}
	if q.Finished, err = c.finished(x); err != nil {
		return err
	}
	if q.Unpaid, err = c.anyUnpaid(x); err != nil {
		return err
	}
	return x.page("queue", "To sign", q)
}

// heldPage returns the oldest held actions. The first page leads with changes to the gate, so that no flood of payments can bury one.
func (c console) heldPage(x *exchange) ([]*state.Action, pages, error) {
	filter := ledger.Filter{States: []action.State{action.Held}, OldestFirst: true}
	held, links, err := c.actionPage(x, filter, longestRun)
	if err != nil || links.First != "" {
		return held, links, err
	}
	filter.Governs, filter.Limit = true, pageSize
	changes, err := c.gate.Actions(x.Context(), x.who, filter)
	rest := slices.DeleteFunc(held, func(a *state.Action) bool {
		return slices.ContainsFunc(changes, func(change *state.Action) bool { return change.ID == a.ID })
	})
	return append(changes, rest...), links, err
}

func (q *queuePage) place(b gate.Briefing) {
	if !b.MaySign {
		if len(q.Others) < othersShown {
			q.Others = append(q.Others, newRow(b))
		} else {
			q.MoreOthers++
		}
	} else if line, fits := q.newRunLine(b); fits {
		q.Run = append(q.Run, line)
	} else {
		q.Alone = append(q.Alone, newRow(b))
	}
}

func (q *queuePage) summary() string {
	mine := int64(len(q.Alone) + len(q.Run))
	switch {
	case mine == 0:
		return ""
	case q.Pages != pages{}:
		return count(mine, "action on this page waits", "actions on this page wait") + " for you, oldest first."
	}
	return count(mine, "action waits", "actions wait") + " for you. Nothing runs until it is signed."
}

// newRunLine reports false for an action that must be signed alone, or that is too long to be read as one line of many.
func (q *queuePage) newRunLine(b gate.Briefing) (runLine, bool) {
	if b.ByItself || b.Proposed.Governs || b.Request.Summary != "" || len(b.Alarms) > 0 {
		return runLine{}, false
	}
	line, lines := runLine{ID: b.ID.String(), Check: checkOf(b)}, []op.Line(nil)
	if p := b.Request.Payment; p != nil {
		line.Exact, line.Amount = p.Amount.String(), p.Amount.Grouped()
		line.Payee, line.Account, line.Invoice = text(p.Name), text(iban.Group(p.To)), text(p.Invoice)
		lines = slices.DeleteFunc((&op.Request{Details: b.Request.Details}).Lines(), func(l op.Line) bool { return routine(p, l) })
		if q.severalAccounts {
			lines = append(lines, op.Line{Label: "from", Value: iban.Group(p.From)})
		}
	} else {
		line.Payee, lines = text(b.ToolName()), b.Request.Lines()
	}
	remark := func(tone string, html template.HTML) {
		line.Remarks += `<span class="why ` + template.HTML(tone) + `">` + html + "</span> "
	}
	length := 0
	for _, l := range lines {
		if length += len(l.Label) + len(l.Value); length > 2*longText {
			return runLine{}, false
		}
		remark("", text(labelOf(b.Request, l))+": "+text(l.Value))
	}
	for _, warning := range cautions(b) {
		remark(caution, brief(warning))
	}
	switch {
	case len(b.SignedBy) > 0:
		remark("", text("Signed by "+strings.Join(b.SignedBy, ", ")))
	case b.Panel.Quorum > 1:
		remark("", text("Needs "+op.Count(b.Panel.Quorum, "signature", "signatures")))
	case b.Panel.NotAlone != "":
		remark("", text("Needs someone besides "+b.Panel.NotAlone))
	}
	if b.Proposal().Payload.Note != "" {
		remark("agent", "The agent left a note")
	}
	return line, true
}

// severalAccounts reports whether a line must say which account pays.
func severalAccounts(c *config.Config) bool {
	accounts := map[string]bool{}
	for _, tool := range c.Tools {
		if tool.Account != "" {
			accounts[tool.Account] = true
		}
	}
	return len(accounts) > 1
}

// routine reports whether a payment's detail adds nothing to its payee, account and invoice.
func routine(p *op.Payment, l op.Line) bool {
	return l.Label == "reference" && (l.Value == p.Invoice || l.Value == "Invoice "+p.Invoice) ||
		l.Label == "bic" || l.Label == "name_in_file" || l.Label == "token_contract"
}

// finished returns what became of the latest actions that were held.
func (c console) finished(x *exchange) ([]actionRow, error) {
	// Successes have no index of their own, so the search for them stops this many entries back.
	const recent = 5000
	succeeded := []action.State{action.Succeeded}
	const some = 2 * latestShown
	found, err := c.gate.LastDecided(x.Context(), x.who, latestShown,
		ledger.Filter{States: []action.State{action.Approved, action.Submitted, action.Unknown, action.Failed, action.Returned, action.Refused, action.Expired, action.Cancelled}, Limit: some},
		ledger.Filter{States: succeeded, Governs: true, Limit: some},
		ledger.Filter{States: succeeded, Effect: action.Irreversible, After: action.NewID(max(0, c.gate.View().Size-recent), action.Entropy{}), Limit: some},
	)
	if err != nil {
		return nil, err
	}
	return c.rows(x, found)
}
