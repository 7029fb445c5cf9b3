package state

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// Evidence is the Tables of an audit, which can also go back to what it has read.
type Evidence interface {
	Tables
	// Entry returns an entry that has been folded.
	Entry(index int64) *entry.Entry
}

// An Auditor folds a log that someone else recorded, and takes each of its decisions again.
type Auditor struct {
	s    *State
	past Evidence
	// change is the change to the gate that is running. Nothing but its own effects comes before its success.
	change *Action
	does   *op.Change
	// delegated is set once that change has started its task.
	delegated bool
	// config is that in force, for those who work ahead.
	config atomic.Pointer[config.Config]
}

// NewAuditor returns the auditor of an empty log.
func NewAuditor(kinds op.Kinds, past Evidence) *Auditor {
	return &Auditor{s: New(kinds, past, nil), past: past}
}

// Head returns the state as the last entry left it.
func (au *Auditor) Head() *Head { return &au.s.Head }

// Fold takes the next entry, or says why no gate that kept its rules wrote it. After an error the auditor must not be used.
func (au *Auditor) Fold(e *entry.Entry, ahead Prepared) error {
	s, governance := au.s, au.s.Governance
	if e.Erased && au.neverErased(e.Facts) {
		return errors.New("its payload is missing, and that of a change to the gate is never erased")
	}
	// Apply refuses whatever this passes over.
	if s.Size > 0 && e.Facts.Kinds() == 1 && !e.Time.Before(s.Now) {
		s.Now = e.Time
		if err := au.check(e, ahead); err != nil {
			return err
		}
	}
	if err := s.Apply(e); err != nil {
		return err
	}
	// A run's signatures are needed again for each of its actions, so they are not forgotten with every entry.
	const remembered = 32
	if s.Governance != governance || len(s.opened) > remembered {
		clear(s.opened)
	}
	if s.Governance != governance {
		au.config.Store(s.Config)
	}
	au.follow(e)
	return nil
}

func (au *Auditor) check(e *entry.Entry, ahead Prepared) error {
	s, f := au.s, e.Facts
	if au.change != nil && !au.ofRunningChange(f) {
		return fmt.Errorf("the change %s began, and did not take effect", au.change.ID)
	}
	if err := au.checkClaims(f); err != nil {
		return err
	}
	switch {
	case f.Started != nil:
		return au.checkStart(e)
	case f.Renewed != nil:
		return au.checkRenewal(f.Renewed)
	case f.Revoked != nil:
		return au.checkRevocation(f.Revoked)
	case f.Proposed != nil:
		return au.checkProposal(e, ahead)
	case f.Repeated != nil && s.store.Action(f.Repeated.Action) == nil:
		return fmt.Errorf("it repeats action %s, which was never proposed", f.Repeated.Action)
	case f.Signed != nil:
		return au.checkSignature(f.Signed)
	case f.Dispatched != nil:
		return au.checkDispatch(e)
	case f.Moved != nil:
		return au.checkMove(f.Moved)
	case f.Kept != nil && !e.Erased && f.Kept.Digest != s.SourceKey(action.Sum(e.Payload.Document)):
		return errors.New("the file that it keeps is not the one that it names")
	case f.Erased != nil:
		return au.checkErasure(e)
	}
	return nil
}

func (au *Auditor) ofRunningChange(f entry.Facts) bool {
	switch id := au.change.ID; {
	case f.Moved != nil:
		return f.Moved.SettledBy == id || f.Moved.Action == id && f.Moved.State == action.Succeeded
	case f.Erased != nil:
		return f.Erased.Action == id
	default:
		return f.Started != nil && f.Started.Delegation == id
	}
}

// running returns what the running change does, if it has this id, and otherwise an empty change.
func (au *Auditor) running(id action.ID) *op.Change {
	if au.change == nil || au.change.ID != id {
		return new(op.Change)
	}
	return au.does
}

// follow notes whom an entry that has been folded pays, and where it begins or ends a change.
func (au *Auditor) follow(e *entry.Entry) {
	if run := e.Facts.Dispatched; run != nil {
		au.notePaid(run, e.Index)
	}
	switch f := e.Facts; {
	case f.Proposed != nil && f.Proposed.Governs, f.Dispatched != nil:
		if a := au.s.store.Action(f.Actions()[0]); a.Proposed.Governs && a.State == action.Running {
			au.change, au.does, au.delegated = a, a.Change(), false
		}
	case f.Moved != nil && au.change != nil && f.Moved.Action == au.change.ID:
		if added := au.does.Add; added != nil {
			au.noteAccounts(added)
		}
		au.change = nil
	}
}

func (au *Auditor) paidKey(payee action.Hash) action.Hash {
	return au.s.keyed("paid to", string(payee[:]))
}

// notePaid marks the accounts that a run pays, in a claim of a shape that no facts can give.
func (au *Auditor) notePaid(run *entry.Dispatched, index int64) {
	for _, id := range run.Actions {
		if payee := au.s.store.Action(id).Proposed.Payee; !payee.IsZero() {
			au.s.store.SaveClaim(au.paidKey(payee), &Claim{Entries: []int64{index}})
		}
	}
}

// firstInDisguise finds a payee's claim that no payment made, which would let whoever alone listed it alone sign its first payment.
func (au *Auditor) firstInDisguise(payment *op.Payment) *action.Reason {
	if payment == nil || au.s.IsRail() { // which is told, as it is made, of the accounts that its gate has paid
		return nil
	}
	payee := au.s.payeeKey(payment)
	if paid := au.s.store.Claim(au.paidKey(payee)); au.s.store.Claim(payee) != nil && (paid == nil || paid.Entries == nil) {
		return action.Because(action.NotPermitted, "the log marks its payee as paid before, and no payment had left for it")
	}
	return nil
}

// checkClaims keeps an entry from passing off a business key as a claim of another sort, and so freeing it.
func (au *Auditor) checkClaims(f entry.Facts) error {
	var notes []action.Hash
	store, sound := au.s.store, true
	switch {
	case f.Proposed != nil:
		sound = f.Proposed.Retry == nil || store.Claim(f.Proposed.Retry.Key) == nil
		if hold := f.Proposed.Hold; hold != nil && store.Claim(hold.Repeat) != nil {
			// One that still waits would write the claim again as it ends, whoever had taken it by then.
			claim := store.Claim(hold.Repeat)
			earlier := store.Action(claim.Action)
			sound = sound && !repeatable(claim.State) && earlier != nil && earlier.Proposed.Hold != nil && earlier.Proposed.Hold.Repeat == hold.Repeat && !slices.Contains(earlier.Keys, hold.Repeat)
		}
	case f.Repeated != nil && f.Repeated.Retry != nil:
		claim := store.Claim(f.Repeated.Retry.Key)
		sound = claim == nil || claim.State == "" && claim.Action == f.Repeated.Action && claim.Call == f.Repeated.Retry.Call
	case f.Moved != nil:
		if notes = f.Moved.Seen; !f.Moved.News.IsZero() {
			notes = append(slices.Clip(notes), f.Moved.News)
		}
	case f.Kept != nil:
		notes = []action.Hash{f.Kept.Digest}
	case f.Imported != nil:
		notes = []action.Hash{f.Imported.Digest}
	case f.Erased != nil:
		notes = f.Erased.Files
	case f.Restored != nil:
		notes = f.Restored.Released
	}
	inUse := func(key action.Hash) bool {
		c := store.Claim(key)
		return c != nil && (c.State != "" || !c.Call.IsZero() || len(c.Accounts)+len(c.Parts)+len(c.Invoices)+len(c.Entries) > 0)
	}
	if !sound || slices.ContainsFunc(notes, inUse) {
		return errors.New("it takes a key, such as a business key or an idempotency key, that belongs to something else")
	}
	return nil
}
