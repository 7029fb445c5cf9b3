package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

// storyReads bounds the reads of a story, since a task may have made any number.
const storyReads = 200

// A Story is all that the log has on one action. Each list is oldest first, and any entry may be erased.
type Story struct {
	// Action has the proposal, the signatures, the dispatch with its envelope, and each later move.
	Action *state.Action
	// Tasks ends with the one that proposed it, after any that delegated that one. It is empty for what a person did.
	Tasks []*state.Task
	// Reads are the latest of that task before the proposal. MoreReads is set if there were earlier ones.
	Reads     []*state.Action
	MoreReads bool
	// Kept has the file that a payment named, or is nil.
	Kept *entry.Entry
	// Imports are the bank's files that moved it, and Settlements the signed decisions that did.
	Imports     []*entry.Entry
	Settlements []*state.Action
	// Founding, Changes and Restorations say whose keys counted, and which key signs the log. Changes has
	// those to the configuration and the keys, up to the action's last entry or the last rotation.
	Founding     *entry.Entry
	Changes      []*state.Action
	Restorations []*entry.Entry
}

// Story returns to a person one action's whole story.
func (g *Gate) Story(ctx context.Context, who state.Principal, id action.ID) (_ *Story, err error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	s := new(Story)
	if s.Action, err = g.Action(ctx, who, id, 0); err != nil {
		return nil, err
	}
	if s.Reads, err = g.Sources(ctx, who, s.Action, storyReads+1); err != nil {
		return nil, err
	}
	s.Reads, s.MoreReads = s.Reads[:min(len(s.Reads), storyReads)], len(s.Reads) > storyReads
	slices.Reverse(s.Reads)
	for by := s.Action.Proposed.By; by.IsAgent(); by = (entry.Caller{Task: s.Tasks[0].Parent}) {
		task, err := g.TaskOf(ctx, by)
		if err != nil {
			return nil, err
		}
		if task == nil {
			return nil, action.Because(action.Changed, "task %s is missing; someone has edited the database, so export the log and verify it", by.Task)
		}
		s.Tasks = slices.Insert(s.Tasks, 0, task)
	}
	if source := s.Action.Proposed.Source; !source.IsZero() {
		if s.Kept, err = g.entryAt(ctx, source); err != nil {
			return nil, err
		}
	}
	if err = g.addOutcomes(ctx, s); err == nil {
		err = g.addAuthority(ctx, s, s.Action.Entries[len(s.Action.Entries)-1].Index)
	}
	s.Changes = slices.DeleteFunc(s.Changes, func(a *state.Action) bool { return a.ID == id })
	if err != nil {
		return nil, g.unavailable(err)
	}
	return s, nil
}

func (g *Gate) addOutcomes(ctx context.Context, s *Story) error {
	for _, e := range s.Action.Entries {
		switch moved := e.Facts.Moved; {
		case moved == nil:
		case !moved.SettledBy.IsZero():
			settlement, err := g.ledger.Action(ctx, moved.SettledBy)
			if err != nil {
				return err
			}
			if settlement != nil {
				s.Settlements = append(s.Settlements, settlement)
			}
		case moved.Code == action.Reported:
			file, err := g.ledger.ImportBefore(ctx, e.Index)
			if err != nil {
				return err
			}
			if file != nil && file.Time.Equal(e.Time) && (s.Imports == nil || s.Imports[len(s.Imports)-1].Index != file.Index) {
				s.Imports = append(s.Imports, file)
			}
		}
	}
	return nil
}

// addAuthority takes the index of the action's last entry.
func (g *Gate) addAuthority(ctx context.Context, s *Story, last int64) (err error) {
	if s.Founding, err = g.ledger.Entry(ctx, 0); err != nil {
		return err
	}
	if s.Restorations, err = g.ledger.Restorations(ctx, g.View().Restored); err != nil {
		return err
	}
	indexes, err := g.ledger.ChangesBy(ctx, mayChangeAuthority)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(indexes, 200) {
		page, err := g.ledger.ActionsAt(ctx, some)
		if err != nil {
			return err
		}
		for _, a := range page {
			if change := a.Change(); state.ChangesAuthority(change) {
				// A rotation is signed too, so it needs the roster of its own time.
				if s.Changes = append(s.Changes, a); change.Rotate != nil {
					last = max(last, a.Latest().Index)
				}
			}
		}
	}
	s.Changes = slices.DeleteFunc(s.Changes, func(a *state.Action) bool { return a.Latest().Index > last })
	return nil
}

// mayChangeAuthority rules out, by name, the gate's own tools whose actions are many or large. A configured name tells nothing.
func mayChangeAuthority(tool string) bool {
	own, isOwn := strings.CutPrefix(tool, builtin.Name+".")
	operation, _, _ := strings.Cut(own, ".")
	return !isOwn || !slices.Contains([]string{builtin.ListAdd, builtin.ListImport, builtin.ListRemove, builtin.PaidImport, builtin.Settle, builtin.Override, builtin.Erase}, operation)
}
