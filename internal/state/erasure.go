package state

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// State folds from facts, so erasing a payload changes no limit, business key or signature.
// What the gate may yet have to act on, and every change to the gate itself, stays.

func (in inputs) Erase(args builtin.EraseArgs) (*op.Change, error) {
	erasure := &op.Erasure{Because: args.Because}
	if (args.IDs == nil) == (args.Before == "") {
		return nil, op.Invalid("ids", errors.New("give either ids or before"))
	}
	if args.Before != "" {
		var err error
		if erasure.Before, err = time.Parse(time.DateOnly, args.Before); err != nil || erasure.Before.After(in.proposed) {
			return nil, op.Invalid("before", errors.New("give a day that has begun, as YYYY-MM-DD"))
		}
	}
	for _, text := range args.IDs {
		id, err := action.ParseID(text)
		if err != nil {
			return nil, op.Invalid("ids", err)
		}
		entries, err := in.s.erasable(id)
		if err != nil {
			return nil, err
		}
		erasure.IDs, erasure.Entries = append(erasure.IDs, id), append(erasure.Entries, entries...)
	}
	slices.Sort(erasure.Entries)
	erasure.Entries = slices.Compact(erasure.Entries)
	return &op.Change{Erase: erasure}, nil
}

// Stays says why an action or a task cannot be erased now, or returns "".
func (s *State) Stays(id action.ID) string {
	if _, err := s.erasable(id); err != nil {
		return err.Error()
	}
	return ""
}

// erasable returns the entries that can hold anything of an action or a task: with a payment, its source and its run's file.
func (s *State) erasable(id action.ID) (indexes []int64, err error) {
	if task := s.store.Task(id); task != nil {
		if !s.over(task) {
			return nil, action.Because(action.WrongState, "task %s is running, or has actions that wait; revoke it first", id)
		}
		return []int64{id.Index()}, nil
	}
	a := s.store.Action(id)
	switch {
	case a == nil:
		return nil, action.Because(action.NotFound, "there is no action or task %s", id)
	case a.Proposed.Governs:
		return nil, action.Because(action.NotPermitted, "action %s changes the gate, and such an action is never erased", id)
	case a.State.Unfinished():
		return nil, action.Because(action.WrongState, "action %s is %s; it can be erased once it has finished", id, a.State)
	}
	for _, e := range a.Entries {
		if run := e.Facts.Dispatched; run != nil && !s.allFinished(run.Actions, s.Now) {
			return nil, action.Because(action.WrongState, "action %s left in one file with others that are not settled; settle those first", id)
		}
		if e.Facts.Signed == nil {
			indexes = append(indexes, e.Index)
		}
	}
	if !a.Proposed.Source.IsZero() {
		unfinished := func(other *Action) bool { return other.State.Unfinished() }
		if s.log != nil && slices.ContainsFunc(s.log.Marked(a.Proposed.Source, 100), unfinished) {
			return nil, action.Because(action.WrongState, "action %s names the same file as a payment that has not finished; it can be erased once that has", id)
		}
		indexes = append(indexes, s.store.Claim(a.Proposed.Source).Index)
	}
	if repeats := s.store.Claim(s.repeatsKey(id)); repeats != nil {
		indexes = append(indexes, repeats.Entries...)
	}
	return indexes, nil
}

// repeatsKey is the claim that lists the repeats of an action which have a note of their own.
func (s *State) repeatsKey(id action.ID) action.Hash { return s.keyed("repeats", id.String()) }

func (s *State) noteRepeat(e *entry.Entry) {
	const most = 1000 // a claim is written whole; any beyond go with the rest of their day
	key, repeats := s.repeatsKey(e.Facts.Repeated.Action), new(Claim)
	if earlier := s.store.Claim(key); earlier != nil {
		repeats.Entries = slices.Clip(earlier.Entries)
	}
	if len(repeats.Entries) < most {
		repeats.Entries = append(repeats.Entries, e.Index)
		s.store.SaveClaim(key, repeats)
	}
}

// over reports whether nothing will ever be decided by a task's instruction or bindings again.
func (s *State) over(task *Task) bool {
	if !task.Revoked && s.Now.Before(task.Ends) {
		return false
	}
	return s.log == nil || !slices.ContainsFunc(s.family(task.Task), func(id action.ID) bool { return s.log.Waiting(id) != nil })
}

// allFinished reports whether these are calls that had finished by a time.
func (s *State) allFinished(ids []action.ID, by time.Time) bool {
	return !slices.ContainsFunc(ids, func(id action.ID) bool {
		a := s.store.Action(id)
		return a == nil || a.Proposed.Governs || a.State.Unfinished() || a.Latest().Time.After(by)
	})
}

// ErasedBefore returns the time by which an action must have finished for its payloads to be due for erasure, or the zero time.
func (h *Head) ErasedBefore() time.Time {
	if retention := h.Config.Document.Audit.Retention; retention != nil && h.Now.Add(-time.Duration(*retention)).After(h.EraseBefore) {
		return h.Now.Add(-time.Duration(*retention))
	}
	return h.EraseBefore
}

// Expire erases the payloads of those of these entries that are due. It reports
// whether any other will be due later. The entries need only their facts.
func (s *State) Expire(entries []*entry.Entry) (later bool) {
	by, erased := s.ErasedBefore(), new(entry.Erased)
	for _, e := range entries {
		switch f := e.Facts; {
		case !e.Time.Before(by):
			later = true
		case f.Founded != nil || f.Restored != nil || s.ofChange(f):
		case !s.done(e, by):
			later = true
		default:
			if erased.Entries = append(erased.Entries, e.Index); f.Kept != nil {
				erased.Files = append(erased.Files, f.Kept.Digest)
			}
		}
	}
	if erased.Entries != nil {
		s.record(entry.Facts{Erased: erased}, entry.Payload{})
	}
	return later
}

func (s *State) ofChange(f entry.Facts) bool {
	return slices.ContainsFunc(f.Actions(), func(id action.ID) bool { return s.store.Action(id).Proposed.Governs })
}

func (s *State) done(e *entry.Entry, by time.Time) bool {
	switch f := e.Facts; {
	case f.Started != nil:
		return f.Started.Ends.Before(by) && s.over(s.store.Task(f.Started.Task))
	case f.Kept != nil:
		return !slices.ContainsFunc(s.log.Marked(f.Kept.Digest, 100), func(a *Action) bool { return !s.allFinished([]action.ID{a.ID}, by) })
	}
	return s.allFinished(e.Facts.Actions(), by)
}

// erase carries out a signed erasure of named entries.
func (s *State) erase(id action.ID, erasure *op.Erasure) {
	erased := &entry.Erased{Action: id, Entries: erasure.Entries}
	for _, named := range erasure.IDs {
		if a := s.store.Action(named); a != nil && !a.Proposed.Source.IsZero() && !slices.Contains(erased.Files, a.Proposed.Source) {
			erased.Files = append(erased.Files, a.Proposed.Source)
		}
	}
	if erased.Entries != nil {
		s.record(entry.Facts{Erased: erased}, entry.Payload{})
	}
}

func (s *State) applyErased(e *entry.Entry) error {
	erased := e.Facts.Erased
	for _, index := range erased.Entries {
		if index < 1 || index >= e.Index {
			return fmt.Errorf("it erases entry %d, which cannot be erased", index)
		}
	}
	// A payment that names such a file again has it kept again.
	for _, digest := range erased.Files {
		if kept := s.store.Claim(digest); kept != nil && slices.Contains(erased.Entries, kept.Index) {
			s.store.SaveClaim(digest, &Claim{Index: kept.Index, Free: true})
		}
	}
	return nil
}
