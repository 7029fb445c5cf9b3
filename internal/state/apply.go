package state

import (
	"errors"
	"fmt"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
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
		s.adopt(e)
		return s.govern(Governance{Stored: e.Payload.Config, Enrolled: f.Founded.Passkeys})
	case f.Started != nil:
		s.store.SaveTask(NewTask(e))
		if f.Started.Implicit {
			s.store.SaveClaim(s.standingKey(f.Started.By, f.Started.Role), &Claim{Action: f.Started.Task})
		}
	case f.Revoked != nil:
		return s.editTask(f.Revoked.Task, func(t *Task) { t.Revoked = true })
	case f.Suspended != nil:
		return s.editTask(f.Suspended.Task, func(t *Task) { t.Suspended = true })
	case f.Proposed != nil:
		return s.applyProposed(e)
	case f.Reminded != nil:
		return s.step(s.store.Action(f.Reminded.Action), e)
	case f.Repeated != nil:
		s.applyRetry(f.Repeated.Retry, f.Repeated.Action)
		if f.Repeated.Noted {
			s.noteRepeat(e)
		}
	case f.Erased != nil:
		return s.applyErased(e)
	case f.Restored != nil:
		return s.applyRestored(e)
	case f.Signed != nil:
		return s.applySigned(e)
	case f.Kept != nil:
		s.store.SaveClaim(f.Kept.Digest, &Claim{Index: e.Index})
	case f.Downloaded != nil:
		s.store.SaveClaim(s.DownloadKey(f.Downloaded.Run), &Claim{Index: e.Index})
	case f.Imported != nil:
		s.store.SaveClaim(f.Imported.Digest, &Claim{Index: e.Index})
		s.store.SaveClaim(s.LastImportKey(), &Claim{Index: e.Index})
	case f.Dispatched != nil:
		if run := f.Dispatched.Run; run != "" {
			s.noteRun(run, e.Index)
		}
		for _, id := range f.Dispatched.Actions {
			if err := s.step(s.store.Action(id), e); err != nil {
				return err
			}
		}
	case f.Moved != nil:
		for _, key := range f.Moved.Seen {
			s.store.SaveClaim(key, &Claim{Action: f.Moved.Action})
		}
		if !f.Moved.News.IsZero() {
			s.store.SaveClaim(f.Moved.News, &Claim{Action: f.Moved.Action})
		}
		return s.step(s.store.Action(f.Moved.Action), e)
	}
	return nil
}

func (s *State) editTask(id action.ID, edit func(*Task)) error {
	task := s.store.Task(id)
	if task == nil {
		return fmt.Errorf("task %s was never started", id)
	}
	edited := *task
	edit(&edited)
	s.store.SaveTask(&edited)
	return nil
}

func (s *State) applyProposed(e *entry.Entry) error {
	p := e.Facts.Proposed
	if p.Action.Index() != e.Index {
		return fmt.Errorf("the id %s does not belong to this entry", p.Action)
	}
	s.applyRetry(p.Retry, p.Action)
	if !p.By.Invitation.IsZero() && s.store.Claim(s.InvitationKey(p.By.Invitation)) == nil {
		s.store.SaveClaim(s.InvitationKey(p.By.Invitation), &Claim{Action: p.Action})
	}
	if !p.Origin.IsZero() {
		s.applyAdopted(p)
	}
	if isStrike(p) {
		if err := s.editTask(p.By.Task, func(t *Task) { t.Strikes++ }); err != nil {
			return err
		}
	}
	return s.step(nil, e)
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
		if a := s.signedAs(line.Action); a != nil && a.State == action.Held {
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
	if aside(e) {
		return nil
	}
	if err := s.countHeld(before, a); err != nil {
		return err
	}
	claim := &Claim{Action: a.ID, State: a.State, Free: !a.KeepsKeys}
	for _, key := range a.Keys {
		s.claimKey(key, *claim, a.State == action.Succeeded || a.State == action.Submitted && before.State == action.Failed)
	}
	if hold := a.Proposed.Hold; hold != nil && (before == nil || repeatable(before.State)) {
		s.store.SaveClaim(hold.Repeat, claim)
	}
	s.meter(before, a)
	for _, key := range a.Proposed.Planted {
		if (a.State == action.Running || a.State == action.Allowed) && s.store.Claim(key) == nil {
			s.store.SaveClaim(key, &Claim{Index: e.Index})
		}
	}
	if a.State == action.Running && !a.Proposed.Payee.IsZero() {
		// The latest payment that left for this account, and for this supplier.
		s.store.SaveClaim(a.Proposed.Payee, claim)
		s.store.SaveClaim(a.Proposed.Supplier, claim)
	}
	if a.State != action.Succeeded || !a.Proposed.Governs {
		return nil
	}
	if change := a.Change(); change != nil {
		s.number(a, change)
		return s.applyChange(a, change)
	}
	return fmt.Errorf("action %s names no change", a.ID)
}
