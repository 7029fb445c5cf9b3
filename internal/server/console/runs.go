package console

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/state"
)

// runsShown is small because a row reads every payment of its run.
const runsShown = 6

// A runRow is a bank file, and what has come of it.
type runRow struct {
	ID, Path, Connector, Count, Sum string
	Written                         time.Time
	Fates                           []badge
}

// fates are the ways in which a payment of a run can stand, with what needs a person first.
var fates = []badge{
	{"unknown", caution}, {"returned", bad}, {"rejected", bad}, {"not confirmed", caution}, {"accepted", ""}, {"paid", good}, {"cancelled", ""}, {"not sent", bad},
}

func fateOf(a *state.Action) badge {
	word := map[action.State]string{action.Unknown: "unknown", action.Returned: "returned", action.Succeeded: "paid"}[a.State]
	switch {
	case word != "":
	case a.State != action.Failed && a.Acknowledged():
		word = "accepted"
	case a.State != action.Failed:
		word = "not confirmed"
	case a.KeepsKeys || slices.ContainsFunc(a.Entries, rejects):
		word = "rejected"
	case a.Reason() != nil && a.Reason().Code == action.Settled:
		word = "cancelled"
	default:
		word = "not sent"
	}
	return fates[slices.IndexFunc(fates, func(fate badge) bool { return fate.Text == word })]
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

func newRunRow(run *gate.Run) runRow {
	row := runRow{ID: run.ID, Path: runPath(run.ID), Connector: run.Connector, Written: run.Written, Count: count(int64(len(run.Payments)), "payment", "payments")}
	if run.File != nil {
		row.Sum = run.File.Sum.Grouped()
	}
	counts := map[badge]int64{}
	for _, a := range run.Payments {
		counts[fateOf(a)]++
	}
	for _, fate := range fates {
		if counts[fate] > 0 {
			row.Fates = append(row.Fates, badge{number(counts[fate]) + " " + fate.Text, fate.Tone})
		}
	}
	return row
}

type bankPage struct {
	Runs  []runRow
	Pages pages
	// Banks are the connectors whose statements the viewer may upload, and Payers all that pay.
	Banks, Payers []string
	Imports       []importRow
	Unreadable    []gate.Unreadable
	From, To      string
	// Rail is set if a rail holds an account's files.
	Rail   bool
	Reader bool
}

func (c console) runs(x *exchange) error {
	runs, err := c.gate.Runs(x.Context(), x.who, x.query("after"), runsShown)
	if err != nil {
		return err
	}
	var last string
	if len(runs) == runsShown {
		if more, err := c.gate.HasRunBefore(x.Context(), runs[runsShown-1]); err != nil {
			return err
		} else if more {
			last = runs[runsShown-1].ID
		}
	}
	today := c.gate.Now().UTC()
	p := bankPage{
		Pages: x.pagesAfter(last), Banks: c.gate.Banks(x.who), Payers: c.payers(), Unreadable: c.gate.UnreadableStatements(x.who),
		From: today.AddDate(0, 0, -30).Format(time.DateOnly), To: today.Format(time.DateOnly), Reader: c.reads(x),
	}
	for _, spec := range c.gate.View().Config.Document.Connectors {
		p.Rail = p.Rail || spec.Rail != ""
	}
	for _, run := range runs {
		p.Runs = append(p.Runs, newRunRow(run))
	}
	if p.Imports, err = c.imports(x); err != nil {
		return err
	}
	return x.page("runs", "Bank", p)
}

type runPage struct {
	Download *entry.Entry
	runRow
	File, SHA256 string
	// Withheld says why the viewer cannot download the file.
	Withheld string
	// Taken is set once the file has left the outbox.
	Heard, Taken bool
	Reader       bool
	Payments     []actionRow
}

func (c console) run(x *exchange) error {
	run, err := c.gate.Run(x.Context(), x.who, x.PathValue("id"))
	if err != nil {
		return err
	}
	p := runPage{runRow: newRunRow(run), Heard: run.Heard(), Download: run.Download, Reader: c.reads(x)}
	if file := run.File; file != nil {
		p.File, p.SHA256, p.Taken = file.Name, fmt.Sprintf("%x", sha256.Sum256(file.Content)), !file.InOutbox
	}
	if err := c.gate.Undownloadable(x.Context(), x.who, run); err != nil {
		p.Withheld = capitalised(inConsole(err.Error())) + "."
	}
	payments := slices.Clone(run.Payments)
	slices.SortStableFunc(payments, func(a, b *state.Action) int { return slices.Index(fates, fateOf(a)) - slices.Index(fates, fateOf(b)) })
	if p.Payments, err = c.rows(x, payments); err != nil {
		return err
	}
	for i, a := range payments {
		row, fate := &p.Payments[i], fateOf(a)
		if row.Badge = (badge{capitalised(fate.Text), fate.Tone}); a.State == action.Succeeded || a.State == action.Submitted {
			row.Why = ""
		}
	}
	return x.page("run", "Run", p)
}

func (c console) runFile(x *exchange) error {
	file, err := c.gate.Download(x.Context(), x.who, x.PathValue("id"))
	if err != nil {
		return err
	}
	return x.download(file.Name, file.Content)
}

func (c console) confirmCancellation(x *exchange) error {
	run, err := c.gate.Run(x.Context(), x.who, x.PathValue("id"))
	if err != nil {
		return err
	}
	row := newRunRow(run)
	return x.page("confirm", "Cancel a run", confirmation{
		Question: "Cancel this run?", Verb: "Propose, then review", Action: row.Path + "/cancel", Back: row.Path,
		Facts:       []fact{{Label: "Run", Value: row.ID}, {Label: "Holds", Value: row.Count}, {Label: "Control sum", Value: row.Sum}},
		Consequence: "Its file leaves the outbox at once. When governance has signed, its invoices can be paid again.",
		Warning:     "This does not reach the bank. If the bank has the file, it will still pay it.",
	})
}

func (c console) cancelRun(x *exchange) error {
	return x.showAction(c.gate.CancelRun(x.Context(), x.who, x.PathValue("id")))
}
