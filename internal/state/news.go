package state

import (
	"cmp"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// News is what an upstream says of an action after it has left the gate.
type News struct {
	Action action.ID
	op.Outcome
	// Key, if set, names the upstream's event, which then moves one action, once.
	Key string
}

// ReferenceMark finds the payments that an upstream knows by this reference.
func (h *Head) ReferenceMark(reference string) action.Hash { return h.key("reference", reference) }

// RunKey is the claim that has the index of a run's dispatch.
func (h *Head) RunKey(run string) action.Hash { return h.key("run", run) }

// RunBeforeKey is the claim that has the index of the run before this one, or for "" of the latest.
func (h *Head) RunBeforeKey(run string) action.Hash { return h.key("run before", run) }

func (s *State) noteRun(run string, index int64) {
	if latest := s.store.Claim(s.RunBeforeKey("")); latest != nil {
		s.store.SaveClaim(s.RunBeforeKey(run), latest)
	}
	s.store.SaveClaim(s.RunBeforeKey(""), &Claim{Index: index})
	s.store.SaveClaim(s.RunKey(run), &Claim{Index: index})
}

// DownloadKey is the claim that has the index of a run's latest download.
func (h *Head) DownloadKey(run string) action.Hash { return h.key("download", run) }

// Download records that a person is handed a run's file.
func (s *State) Download(by entry.Caller, run string) {
	s.record(entry.Facts{Downloaded: &entry.Downloaded{Run: run, By: by}}, entry.Payload{})
}

// NewsKey is the claim of an upstream's event that has been recorded.
func (h *Head) NewsKey(key string) action.Hash { return h.key("news", key) }

// ImportKey is the claim that has the index at which a bank's file was last imported for a connector.
func (h *Head) ImportKey(connector string, sum action.Hash) action.Hash {
	return h.key("import", connector, sum.String())
}

// LastImportKey is the claim that has the index of the latest import.
func (h *Head) LastImportKey() action.Hash { return h.key("last import") }

// LastImport returns that index, or zero.
func (s *State) LastImport() int64 { return cmp.Or(s.store.Claim(s.LastImportKey()), new(Claim)).Index }

// takes reports whether an upstream's word would change an action that stands in the given state.
func (a *Action) takes(from action.State, acknowledged bool, news News) bool {
	payment, word := !a.Proposed.Amount.IsZero(), news.State
	switch {
	case from == action.Submitted && word == action.Submitted:
		return !acknowledged
	case from == action.Failed && word == action.Submitted: // a cancelled file has been uploaded after all
		return payment && a.Dispatch() != nil && !acknowledged && news.Key != ""
	case from == action.Succeeded && word == action.Succeeded:
		return payment && news.Key != "" // so that a second debit can be told from the first
	case word == action.Returned && !payment:
		return false
	case from.Unsettled():
		return word != action.Unknown && from.CanBecome(word)
	}
	return payment && a.Dispatch() != nil && from != word && (from == action.Succeeded || from == action.Failed) && from.CanBecome(word)
}

// Learn records news that changes its action, and ignores any other. It never frees a business key.
func (s *State) Learn(news News) {
	a := s.store.Action(news.Action)
	moved := &entry.Moved{Action: news.Action, State: news.State, Code: action.Reported, Booked: news.Booked}
	if news.Key != "" {
		moved.News = s.NewsKey(news.Key)
	}
	if a == nil || !a.takes(a.State, a.Acknowledged(), news) || news.Key != "" && s.store.Claim(moved.News) != nil {
		return
	}
	payload := entry.Payload{Message: news.Message, Result: news.Result, Warnings: news.Warnings}
	if payload.Message == "" {
		payload.Message = "the upstream reports it as " + string(news.State)
	}
	if payload.Result == nil {
		payload.Result = a.Latest().Payload.Result
	}
	if a.State == action.Failed && news.State == action.Submitted {
		payload.Alarms = []string{"the bank has accepted this, though it had been cancelled; ask the bank to stop it, or let it be paid"}
	} else if a.State == action.Failed {
		payload.Alarms = []string{"this was paid after all, though it had been recorded as failed; check that its invoice was not paid again"}
	}
	s.record(entry.Facts{Moved: moved}, payload)
}

// Import records a file from the bank and then its news, and returns what came of it.
// A file that has been imported before and changes nothing leaves no entry.
func (s *State) Import(by entry.Caller, connector string, statement entry.Statement, news []News) *entry.Statement {
	// The file's entry comes before those that it causes, so what they will be is worked out first.
	type standing struct {
		state        action.State
		acknowledged bool
	}
	stands, told := map[action.ID]standing{}, map[string]bool{}
	statement.Moved, statement.Notes = map[action.State]int{}, slices.Clip(statement.Notes)
	for _, n := range news {
		a := s.store.Action(n.Action)
		if a == nil || n.Key != "" && (told[n.Key] || s.store.Claim(s.NewsKey(n.Key)) != nil) {
			continue
		}
		now, moved := stands[a.ID]
		if !moved {
			now = standing{a.State, a.Acknowledged()}
		}
		if a.takes(now.state, now.acknowledged, n) {
			if now.state == action.Failed && n.State == action.Succeeded {
				statement.Notes = append(statement.Notes, "action "+a.SignedAs().String()+" was paid after all; check that its invoice was not paid again")
			}
			if stands[a.ID], told[n.Key] = (standing{n.State, true}), true; now.state != action.Succeeded || n.State != action.Succeeded {
				statement.Moved[n.State]++
			}
		}
	}
	imported := &entry.Imported{Connector: connector, By: by, Digest: s.ImportKey(connector, statement.SHA256)}
	if len(stands) == 0 && s.store.Claim(imported.Digest) != nil {
		return &statement
	}
	if last := s.store.Claim(s.LastImportKey()); last != nil {
		imported.Previous = last.Index
	}
	s.record(entry.Facts{Imported: imported}, entry.Payload{Statement: &statement})
	for _, n := range news {
		s.Learn(n)
	}
	return &statement
}

// Chased reports whether people have been told that the bank is silent about this action's run.
func (a *Action) Chased() bool {
	return a.State == action.Submitted && a.Entries[len(a.Entries)-1].Facts.Reminded != nil
}

// Chase tells people, once, that the bank has said nothing of a submitted action's run.
func (s *State) Chase(id action.ID, message string) {
	if a := s.store.Action(id); a != nil && a.State == action.Submitted && a.Dispatch() != nil && !a.Acknowledged() && !a.Chased() {
		s.record(entry.Facts{Reminded: &entry.Reminded{Action: id}}, entry.Payload{Message: message})
	}
}
