package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Report says what a bundle or a receipt has proved.
type Report struct {
	Name string `json:"name"`
	// Checkpoint, with any cosignatures, which are not checked here, is of a log of Size entries.
	Checkpoint string `json:"checkpoint"`
	Size       int64  `json:"size"`
	Entries    int    `json:"entries"`
	Signatures int    `json:"signatures"`

	Action  action.ID    `json:"action,omitzero"`
	State   action.State `json:"state,omitzero"`
	Title   string       `json:"title,omitzero"`
	Request []op.Line    `json:"request,omitempty"`
	Story   []Event      `json:"story"`
	// Limits are what the file cannot show.
	Limits []string `json:"cannot_show"`
}

// An Event is one entry in plain words.
type Event struct {
	Index int64     `json:"index"`
	Time  time.Time `json:"time"`
	What  string    `json:"what"`
}

// Lines returns the report for people. They hold others' text, so print them with hidden characters spelt out.
func (r *Report) Lines() []string {
	lines := []string{fmt.Sprintf("Verified %s: %s of the log's %d", r.Name, op.Count(r.Entries, "entry", "entries"), r.Size)}
	if r.Signatures > 0 {
		lines[0] += ", " + op.Count(r.Signatures, "signature", "signatures")
	}
	if lines[0] += "."; r.Title != "" {
		lines = append(lines, "", r.Title, fmt.Sprintf("  action: %s, %s", r.Action, r.State))
	}
	for _, line := range r.Request {
		lines = append(lines, "  "+strings.ReplaceAll(line.Label, "_", " ")+": "+line.Value)
	}
	lines = append(lines, "")
	for _, e := range r.Story {
		lines = append(lines, fmt.Sprintf("%s  entry %d  %s", e.Time.Format("2006-01-02 15:04:05 UTC"), e.Index, e.What))
	}
	lines = append(lines, "", "This file cannot show:")
	for _, limit := range r.Limits {
		lines = append(lines, "  - "+limit)
	}
	return lines
}

const absent = " Its contents are erased or left out."

func (p *proved) report(excerpt *state.Excerpt) (*Report, error) {
	a := excerpt.Action(p.Action)
	r := &Report{
		Name: excerpt.Head().OwnKeys().Origin(), Checkpoint: p.Checkpoint, Size: p.head.Size, Entries: len(p.entries), Action: a.ID, State: a.State, Title: a.Title(),
		Limits: []string{
			"that nothing is left out, such as a revoked key, a stricter configuration, a freeze or later news",
			"that caps, lists and the protection against duplicates were kept; `countersign verify` on an export checks these",
			"that a rule was kept which reads a list, or contents that are erased or left out",
			"that the gate shows everyone this same log",
			"what was sent or what the upstream did, beyond the gate's record of it",
		},
	}
	if request, err := a.Request(); err == nil {
		r.Request = request.Lines()
	} else if a.Proposal().Erased {
		r.Title = "A call of " + cmp.Or(a.Proposed.Tool, "no known tool")
		if !a.Proposed.Amount.IsZero() {
			r.Title += ", for " + a.Proposed.Amount.Grouped()
		}
		r.Limits = append(r.Limits, "what was asked for, and so signed: the request is erased or left out")
	}
	if a.Proposed.Hold != nil && a.Dispatch() == nil && slices.ContainsFunc(a.Entries, lost) {
		r.Limits = slices.Insert(r.Limits, 0, "that it had the signatures that it needed: it had not left the gate when the part of the log that is lost began")
	}
	for _, e := range p.entries {
		if e.Facts.Signed != nil {
			r.Signatures++
		}
		if kept, source := e.Facts.Kept, a.Proposal().Payload.Source; kept != nil && kept.Digest == a.Proposed.Source && source != nil && !e.Erased && action.Sum(e.Payload.Document) != source.SHA256 {
			return nil, fmt.Errorf("entry %d: the kept file is not the one that the payment names", e.Index)
		}
		what := tell(a, e, excerpt)
		if slices.Contains(a.Entries, e) {
			what = tellOwn(e, excerpt)
		}
		if what != "" {
			r.Story = append(r.Story, Event{e.Index, e.Time, what})
		}
	}
	return r, nil
}

func lost(e *entry.Entry) bool { return e.Facts.Moved != nil && e.Facts.Moved.State == action.Unknown }

// tell puts into words an entry around the action, or returns "".
func tell(a *state.Action, e *entry.Entry, excerpt *state.Excerpt) string {
	switch f := e.Facts; {
	case f.Founded != nil:
		return "The log was founded, with its first configuration and keys."
	case f.Restored != nil:
		return "The log was restored from a backup that lacked its end, and went on as " + f.Restored.Keys.Origin() + ". Nobody signs that."
	case f.Started != nil:
		what := fmt.Sprintf("Task %s of the role %s was started by %s.", f.Started.Task, f.Started.Role, f.Started.By.Name)
		if e.Payload.Instruction != "" {
			what += fmt.Sprintf(" Its instruction: %q.", op.Abbreviate(e.Payload.Instruction, 500))
		}
		return what + ifErased(e)
	case f.Kept != nil && f.Kept.Digest == a.Proposed.Source && e.Erased:
		return "The gate kept the payment's source." + absent
	case f.Kept != nil && f.Kept.Digest == a.Proposed.Source:
		return fmt.Sprintf("The gate kept the payment's source, which is in this bundle (SHA-256 %s).", action.Sum(e.Payload.Document))
	case f.Imported != nil:
		return "A file from the bank was imported by " + f.Imported.By.Name + "." + ifErased(e)
	case f.Proposed != nil && f.Proposed.Effect == action.Read && f.Proposed.By.IsAgent() && f.Proposed.By.Task == a.Proposed.By.Task:
		what := "The task called " + f.Proposed.Tool
		if request, err := excerpt.Action(f.Proposed.Action).Request(); err == nil {
			what += " with " + op.Abbreviate(string(request.Args), 200)
		}
		return what + "." + ifErased(e)
	case f.Moved != nil && f.Moved.State == action.Succeeded:
		if change := excerpt.Action(f.Moved.Action); state.ChangesAuthority(change.Change()) {
			return fmt.Sprintf("A change took effect, %s: %s.", signedBy(change, excerpt), change.Title())
		}
	}
	return ""
}

// tellOwn puts into words one of the action's own entries.
func tellOwn(e *entry.Entry, excerpt *state.Excerpt) string {
	switch f := e.Facts; {
	case f.Proposed != nil:
		what := fmt.Sprintf("Proposed by %s, with %s, and %s", cmp.Or(f.Proposed.By.Name, "the agent of task "+f.Proposed.By.Task.String()), cmp.Or(f.Proposed.Tool, "no known tool"), f.Proposed.State)
		if hold := f.Proposed.Hold; hold != nil {
			what += " for " + op.Count(hold.Quorum, "signature", "signatures") + "."
		} else {
			what += "." + said(e)
		}
		for _, warning := range e.Payload.Warnings {
			what += fmt.Sprintf(" Warning: %q.", warning)
		}
		return what
	case f.Signed != nil:
		what := "Approved"
		if statement, err := signature.ParseStatement(f.Signed.Statement); err == nil && statement.Decision == signature.Refuse {
			what = "Refused"
		}
		if len(f.Signed.Lines) > 1 {
			what += fmt.Sprintf(", in a run of %d,", len(f.Signed.Lines))
		}
		return fmt.Sprintf("%s by %s, with the key %s.", what, f.Signed.Person, f.Signed.Key)
	case f.Dispatched != nil:
		return strings.TrimSuffix("Handed to "+f.Dispatched.Connector+", in the run "+f.Dispatched.Run, ", in the run ") + "." + ifErased(e)
	case f.Moved == nil:
		return "People were reminded."
	case f.Moved.State == action.Approved:
		return "It had the signatures that it needed."
	case !f.Moved.SettledBy.IsZero():
		by := excerpt.Action(f.Moved.SettledBy)
		return fmt.Sprintf("Settled as %s by the decision %s, %s.%s", f.Moved.State, by.ID, signedBy(by, excerpt), ifErased(by.Proposal()))
	case f.Moved.Code == action.Reported:
		return fmt.Sprintf("The upstream reported it as %s.%s", f.Moved.State, said(e))
	}
	return fmt.Sprintf("The gate recorded it as %s.%s", e.Facts.Moved.State, said(e))
}

func signedBy(a *state.Action, excerpt *state.Excerpt) string {
	if people := excerpt.Head().SignedBy(a); people != nil {
		return "signed by " + strings.Join(people, " and ")
	}
	return "with no signature, since it only takes access away"
}

func said(e *entry.Entry) string {
	if e.Payload.Message == "" {
		return ""
	}
	return fmt.Sprintf(" Its message: %q.", op.Abbreviate(e.Payload.Message, 500))
}

func ifErased(e *entry.Entry) string {
	if e.Erased {
		return absent
	}
	return ""
}
