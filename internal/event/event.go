// Package event flattens the log for a SOC. An event is made from facts alone,
// so it holds nothing that an agent wrote and nothing that erasure removes.
package event

import (
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Damaged is the kind of an entry that is missing, or is not the one that was recorded.
const Damaged = "damaged"

// An Event is one entry of the log. Its fields are the columns of a table, and client.LogEvent explains them.
type Event struct {
	Index     int64
	Time      time.Time
	Gate      string
	Log       string
	Hash      string
	Kind      string
	Action    string
	Actions   []string
	Count     int
	Task      string
	Role      string
	Starter   string
	Who       string
	Key       string
	Tool      string
	Effect    string
	State     string
	Code      string
	Amount    string
	Currency  string
	Payee     string
	Decision  string
	Attempt   string
	Connector string
	Run       string
}

// A Checkpoint is a gate's sign of life. Its fields are the columns of a table.
type Checkpoint struct {
	Time      time.Time
	Gate, Log string
	Size      int64
	Root      string
	// Note is the signed checkpoint.
	Note string
	// Protected counts the entries that are held outside the database, and Shipped those whose events have been taken.
	Protected, Shipped int64
	// Failing names the witnesses and anchors whose last attempt failed.
	Failing []string
	Frozen  bool
}

// Earlier returns the facts of an earlier entry, which are empty if there is none.
type Earlier func(index int64) entry.Facts

// Of returns an entry's event, but for Gate and Log. What the entry only names, an action or a task, is filled in from its first entry.
func Of(e *entry.Entry, earlier Earlier) Event {
	v := Event{Index: e.Index, Time: e.Time, Hash: e.Hash.String()}
	by := func(c entry.Caller) {
		v.Who, v.Key = c.Name, c.Key
		v.inTask(c.Task, earlier)
	}
	onTask := func(kind string, t *entry.TaskEvent) {
		v.Kind = kind
		by(t.By)
		v.inTask(t.Task, earlier)
	}
	switch f := e.Facts; {
	case f.Founded != nil:
		v.Kind = "founded"
	case f.Started != nil:
		by(f.Started.By)
		v.Kind, v.Task, v.Role, v.Starter = "started", f.Started.Task.String(), f.Started.Role, f.Started.By.Name
	case f.Renewed != nil:
		onTask("renewed", f.Renewed)
	case f.Revoked != nil:
		onTask("revoked", f.Revoked)
	case f.Suspended != nil:
		onTask("suspended", f.Suspended)
	case f.Proposed != nil:
		v.Kind, v.Action, v.State, v.Code = "proposed", f.Proposed.Action.String(), string(f.Proposed.State), string(f.Proposed.Code)
		v.describe(f.Proposed)
		by(f.Proposed.By)
	case f.Repeated != nil:
		v.Kind = "repeated"
		v.about(f.Repeated.Action, earlier)
		by(f.Repeated.By)
	case f.Signed != nil:
		v.Kind, v.Who, v.Key, v.Decision = "signed", f.Signed.Person, f.Signed.Key, decision(f.Signed)
		ids := make([]action.ID, len(f.Signed.Lines))
		for i, line := range f.Signed.Lines {
			ids[i] = line.Action
		}
		v.aboutAll(ids, earlier)
	case f.Dispatched != nil:
		v.Kind, v.State, v.Connector, v.Run = "dispatched", string(action.Running), f.Dispatched.Connector, f.Dispatched.Run
		v.aboutAll(f.Dispatched.Actions, earlier)
	case f.Moved != nil:
		v.Kind, v.State, v.Code = "moved", string(f.Moved.State), string(f.Moved.Code)
		v.about(f.Moved.Action, earlier)
		by(f.Moved.By)
	case f.Reminded != nil:
		v.Kind = "reminded"
		v.about(f.Reminded.Action, earlier)
	case f.Rejected != nil:
		v.Kind, v.Attempt, v.State, v.Code = "rejected", f.Rejected.Attempt, string(action.Denied), string(f.Rejected.Code)
		by(f.Rejected.By)
	case f.Kept != nil:
		v.Kind = "kept"
	case f.Imported != nil:
		v.Kind, v.Connector = "imported", f.Imported.Connector
		by(f.Imported.By)
	case f.Downloaded != nil:
		v.Kind, v.Run = "downloaded", f.Downloaded.Run
		by(f.Downloaded.By)
	case f.Erased != nil:
		v.Kind, v.Count = "erased", len(f.Erased.Entries)
		v.about(f.Erased.Action, earlier)
	case f.Restored != nil:
		v.Kind = "restored"
	default:
		v = Event{Index: e.Index, Time: e.Time, Kind: Damaged}
	}
	return v
}

func decision(s *entry.Signed) string {
	if statement, err := signature.ParseStatement(s.Statement); err == nil && statement.Decision == signature.Approve {
		return "approve"
	}
	return "refuse"
}

func (v *Event) aboutAll(ids []action.ID, earlier Earlier) {
	for _, id := range ids {
		v.Actions = append(v.Actions, id.String())
	}
	if v.Count = len(ids); v.Count == 1 {
		v.about(ids[0], earlier)
	}
}

func (v *Event) about(id action.ID, earlier Earlier) {
	if id.IsZero() {
		return
	}
	v.Action = id.String()
	if p := earlier(id.Index()).Proposed; p != nil && p.Action == id {
		v.describe(p)
		v.inTask(p.By.Task, earlier)
	}
}

func (v *Event) describe(p *entry.Proposed) {
	v.Tool, v.Effect = p.Tool, string(p.Effect)
	if !p.Amount.IsZero() {
		v.Amount, v.Currency = p.Amount.Number(), p.Amount.Currency()
	}
	if !p.Payee.IsZero() {
		v.Payee = p.Payee.String()
	}
}

func (v *Event) inTask(id action.ID, earlier Earlier) {
	if id.IsZero() {
		return
	}
	v.Task = id.String()
	if s := earlier(id.Index()).Started; s != nil && s.Task == id {
		v.Role, v.Starter = s.Role, s.By.Name
	}
}
