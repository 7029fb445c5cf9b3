package state

import (
	"errors"
	"fmt"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Apply folds the log's next entry into the state. It refuses an entry that
// cannot follow the ones before it, after which the State must not be used.
func (s *State) Apply(e *entry.Entry) error {
	f := e.Facts
	switch {
	case e.Index != s.Size:
		return fmt.Errorf("entry %d stands where entry %d should", e.Index, s.Size)
	case e.Time.Before(s.Now):
		return errors.New("its time is before that of the entry above it")
	case f.Kinds() != 1:
		return errors.New("an entry records exactly one thing")
	case (f.Founded != nil) != (e.Index == 0):
		return errors.New("a log is founded by its first entry, and only once")
	}
	s.Size, s.Now = e.Index+1, e.Time
	switch {
	case f.Founded != nil:
		return s.applyFounded(e)
	case f.Started != nil:
		s.store.SaveTask(NewTask(e, false))
	case f.Revoked != nil:
		task := s.store.Task(f.Revoked.Task)
		if task == nil {
			return fmt.Errorf("task %s was never started", f.Revoked.Task)
		}
		revoked := *task
		revoked.Revoked = true
		s.store.SaveTask(&revoked)
	case f.Proposed != nil:
		if f.Proposed.Action.Index() != e.Index {
			return fmt.Errorf("the id %s does not belong to this entry", f.Proposed.Action)
		}
		s.applyRetry(f.Proposed.Retry, f.Proposed.Action)
		return s.step(nil, e)
	case f.Repeated != nil:
		s.applyRetry(f.Repeated.Retry, f.Repeated.Action)
	case f.Signed != nil:
		return s.applySigned(e)
	case f.Dispatched != nil:
		for _, id := range f.Dispatched.Actions {
			if err := s.step(s.store.Action(id), e); err != nil {
				return err
			}
		}
	case f.Moved != nil:
		return s.step(s.store.Action(f.Moved.Action), e)
	}
	return nil
}

func (s *State) applyFounded(e *entry.Entry) (err error) {
	s.Identity, s.Founded, s.hashKey = e.Hash, e.Facts.Founded, e.Payload.HashKey
	s.mac = s.newMAC()
	if s.Config, err = config.Load(e.Payload.Config, s.kinds); err != nil {
		return fmt.Errorf("its configuration does not load: %w", err)
	}
	return nil
}

func (s *State) applyRetry(retry *entry.Retry, id action.ID) {
	if retry != nil {
		s.store.SaveClaim(retry.Key, &Claim{Action: id, Call: retry.Call})
	}
}

func (s *State) applySigned(e *entry.Entry) error {
	statement, err := signature.ParseStatement(e.Facts.Signed.Statement)
	if err != nil {
		return err
	}
	s.store.SaveClaim(s.nonceKey(statement), &Claim{})
	for _, line := range e.Facts.Signed.Lines {
		// A line whose action ended while the signer was reading does not spoil the rest of the run.
		if a := s.store.Action(line.Action); a != nil && a.State == action.Held {
			if err := s.step(a, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// step takes an action through one entry, with all that follows from it.
func (s *State) step(before *Action, e *entry.Entry) error {
	a, err := before.after(e)
	if err != nil {
		return err
	}
	s.store.SaveAction(a)
	if e.Facts.Signed != nil {
		return nil
	}
	claim := &Claim{Action: a.ID, State: a.State, Free: !a.KeepsKeys}
	for _, key := range a.Proposed.Keys {
		s.store.SaveClaim(key, claim)
	}
	if hold := a.Proposed.Hold; hold != nil && (before == nil || repeatable(before.State)) {
		s.store.SaveClaim(hold.Repeat, claim)
	}
	s.meter(before, a)
	if a.State == action.Succeeded && a.Proposed.Governs {
		request, err := a.Request()
		if err != nil || request.Change == nil {
			return errors.Join(fmt.Errorf("action %s names no change", a.ID), err)
		}
		s.applyChange(a.ID, request.Change)
	}
	return nil
}

func (s *State) applyChange(by action.ID, change *op.Change) {
	switch {
	case change.Add != nil:
		for _, row := range change.Add.Rows {
			s.store.SaveListEntry(change.Add.List, row.Key, &op.ListEntry{Fields: row.Fields, Added: s.Now, Action: by})
		}
	case change.Remove != nil:
		for _, row := range change.Remove.Rows {
			s.store.SaveListEntry(change.Remove.List, row.Key, nil)
		}
	case change.Freeze != nil:
		s.Freeze = by
	case change.Unfreeze != nil:
		s.Freeze = action.ID{}
	}
}
