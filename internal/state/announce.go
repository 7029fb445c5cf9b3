package state

import (
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// announce queues a notice of an entry for each channel that wants one. It
// commits with the entry, so nothing is announced that did not happen, and nothing is lost.
func (s *State) announce(e *entry.Entry) {
	if len(s.Config.Document.Notify) == 0 {
		return
	}
	n := s.noticeOf(e)
	if s.IsRail() {
		n.URL = "" // the console is the gate's, and the rail speaks for when the gate lies
	}
	n.Index, n.Time = e.Index, e.Time
	for name, channel := range s.Config.Document.Notify {
		if n.Event != "" && channel.Wants(n.Event) {
			s.log.Notify(name, n)
		}
	}
}

func (s *State) noticeOf(e *entry.Entry) notice.Notice {
	console := s.Config.Document.URL
	var id action.ID
	switch f := e.Facts; {
	case f.Suspended != nil:
		task := s.store.Task(f.Suspended.Task)
		text := fmt.Sprintf("A task of the role %s, started by %s, kept trying what is forbidden", task.Role, task.By.Name)
		return notice.Notice{Event: notice.Suspended, Text: text, URL: console + "/tasks/" + task.Task.String()}
	case f.Imported != nil && e.Payload.Statement.Notes != nil:
		text := fmt.Sprintf("A file from the bank has %s for a person", op.Count(len(e.Payload.Statement.Notes), "note", "notes"))
		return notice.Notice{Event: notice.Statement, Text: text, URL: console + "/runs"}
	case f.Reminded != nil && e.Payload.Message != "":
		run := s.store.Action(f.Reminded.Action).Dispatch().Facts.Dispatched.Run
		return notice.Notice{Event: notice.Unconfirmed, Action: f.Reminded.Action.String(), Text: e.Payload.Message, URL: console + "/runs/" + run}
	case f.Rejected != nil && f.Rejected.Attempt == vaultAttempt:
		return notice.Notice{Event: notice.Rail, Text: "At the rail: " + e.Payload.Message}
	case f.Proposed != nil:
		id = f.Proposed.Action
	case f.Moved != nil:
		id = f.Moved.Action
	case f.Reminded != nil:
		id = f.Reminded.Action
	case f.Signed != nil && s.signedAs(f.Signed.Lines[0].Action) != nil:
		id = s.signedAs(f.Signed.Lines[0].Action).ID
	default:
		return notice.Notice{}
	}
	a := s.store.Action(id)
	if s.IsRail() {
		return s.NoticeAtRail(e, a)
	}
	event := eventOf(e, a)
	if event == "" {
		return notice.Notice{}
	}
	text := headline(a)
	switch event {
	case notice.Recovery:
		text += "; it takes effect at " + a.Matures().Format(time.RFC3339) + " unless someone else vetoes it"
	case notice.Denied:
		text += " (" + string(a.Reason().Code) + ")"
	}
	return notice.Notice{Event: event, Action: id.String(), Tool: a.Proposed.Tool, Text: text, URL: console + "/actions/" + id.String()}
}

func eventOf(e *entry.Entry, a *Action) notice.Event {
	if e.Facts.Reminded != nil {
		return notice.Expiring
	}
	if e.Facts.Signed != nil {
		statement, err := signature.ParseStatement(e.Facts.Signed.Statement)
		if err == nil && statement.Decision == signature.Approve && a.State == action.Held && a.Proposed.Hold.Delay > 0 && e.Facts.Signed.Person == config.Recovery {
			return notice.Recovery
		}
		return ""
	}
	switch a.State {
	case action.Held, action.Expired, action.Denied, action.Unknown, action.Returned:
		return notice.Event(a.State)
	case action.Submitted:
		if !a.Acknowledged() {
			return notice.Submitted
		}
	case action.Failed:
		if a.Proposed.Effect != action.Read {
			return notice.Failed
		}
	case action.Succeeded:
		if change := a.Change(); change != nil && change.Freeze != nil {
			return notice.Frozen
		} else if change != nil || a.Proposed.Hold != nil {
			return notice.Succeeded
		}
	}
	return ""
}

// headline is an action's title without a word of the agent's, so that a
// notification cannot carry an injected instruction or link to a person.
func headline(a *Action) string {
	request, err := a.Request()
	switch {
	case a.Proposed.Tool == "":
		return "A call to a tool that does not exist"
	case err == nil && request.Payment != nil:
		return fmt.Sprintf("Pay %s to %s", request.Payment.Amount.Grouped(), request.Payment.Name)
	case err == nil && request.Change != nil && !a.Proposed.By.IsAgent():
		return request.Title()
	}
	return "A call to " + a.Proposed.Tool
}
