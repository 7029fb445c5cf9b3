package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// Receipt proves the entry that gave an action its state, to whoever may see the action.
// Facts name people's keys and other actions, so only a person is given them.
func (g *Gate) Receipt(ctx context.Context, who state.Principal, id action.ID) ([]byte, error) {
	a, err := g.Action(ctx, who, id, 0)
	if err != nil {
		return nil, err
	}
	checkpoint, size, err := g.covering(a.Latest().Index)
	if err != nil {
		return nil, g.unavailable(err)
	}
	sealed, path, err := g.ledger.ProvedEntry(ctx, size, a.Latest().Index)
	if err != nil {
		return nil, g.unavailable(err)
	}
	return bundle.Receipt(sealed, who.Person, path, checkpoint), nil
}

// covering returns the checkpoint that is held elsewhere if it covers an entry and has the present key, or else a fresh one.
func (g *Gate) covering(index int64) (checkpoint []byte, size int64, err error) {
	checkpoint = g.Protection().Checkpoint
	view := g.View()
	if head, err := audit.Open(checkpoint, view.OwnKeys().Log); err == nil && index < head.Size {
		return checkpoint, head.Size, nil
	}
	checkpoint, err = g.signCheckpoint(view)
	return checkpoint, view.Size, err
}

// A selection has the indexes of a bundle's entries, each with whether its payload goes too.
type selection map[int64]bool

func (s selection) add(index int64, payload bool) { s[index] = s[index] || payload }

func (s selection) addAction(a *state.Action, payloads bool) {
	for _, e := range a.Entries {
		run := e.Facts.Dispatched
		s.add(e.Index, payloads && (run == nil || len(run.Actions) == 1))
	}
}

func (s selection) addAuthority(story *Story) {
	s.add(0, true)
	for _, e := range story.Restorations {
		s.add(e.Index, true)
	}
	for _, change := range story.Changes {
		if s.addAction(change, true); change.Proposed.By.IsAgent() {
			s.add(change.Proposed.By.Task.Index(), false)
		}
	}
}

// Bundle returns to a person an action's story as a file that verifies alone.
// Unless whole is set, it has no payload that speaks of other actions.
func (g *Gate) Bundle(ctx context.Context, who state.Principal, id action.ID, whole bool) ([]byte, error) {
	if g.View().IsRail() {
		return nil, action.Because(action.NotPermitted, "this is a rail; ask its gate for the bundle")
	}
	story, err := g.Story(ctx, who, id)
	if err != nil {
		return nil, err
	}
	s := selection{}
	s.addAuthority(story)
	s.addAction(story.Action, true)
	for _, task := range story.Tasks {
		s.add(task.Task.Index(), true)
	}
	for _, read := range story.Reads {
		// The entry with a read's result has keyed hashes of what it saw, and the bundle has their key.
		if s.add(read.ID.Index(), false); whole || readsSourceOf(read, story.Action) {
			s.addAction(read, true)
		}
	}
	if story.Kept != nil {
		s.add(story.Kept.Index, true)
	}
	for _, file := range story.Imports {
		s.add(file.Index, false)
	}
	for _, settlement := range story.Settlements {
		change := settlement.Change()
		s.addAction(settlement, change != nil && change.Settle != nil && len(change.Settle.Actions) == 1)
	}
	for index := range s {
		s.add(index, whole)
	}
	return g.encodeBundle(ctx, id, s)
}

func readsSourceOf(read, payment *state.Action) bool {
	source := payment.Proposal().Payload.Source
	request, err := read.Request()
	if source == nil || err != nil {
		return false
	}
	files, _ := contract.Values(request.Args, "file")
	return slices.Equal(files, []string{source.File})
}

// Rotations returns a bundle of the changes to the log's key. For a person it has what is
// needed to check their signers. A workload may not see the configuration, and has the rotations alone.
func (g *Gate) Rotations(ctx context.Context, who state.Principal) ([]byte, error) {
	if who.IsAgent() {
		return nil, errNotForAgents
	}
	story, s := new(Story), selection{0: false}
	if err := g.addAuthority(ctx, story, 0); err != nil {
		return nil, g.unavailable(err)
	}
	if who.Person {
		s.addAuthority(story)
	}
	for _, change := range story.Changes {
		if change.Change().Rotate != nil {
			s.addAction(change, who.Person)
			s.add(change.ID.Index(), true)
		}
	}
	return g.encodeBundle(ctx, action.ID{}, s)
}

func (g *Gate) encodeBundle(ctx context.Context, id action.ID, s selection) (_ []byte, err error) {
	defer func() { err = g.unavailable(err) }()
	indexes := slices.Sorted(maps.Keys(s))
	checkpoint, size, err := g.covering(indexes[len(indexes)-1])
	if err != nil {
		return nil, err
	}
	b := &bundle.Bundle{Action: id, Checkpoint: string(checkpoint), Proofs: make([]bundle.Proof, len(indexes))}
	for i, index := range indexes {
		sealed, path, err := g.ledger.ProvedEntry(ctx, size, index)
		if err != nil {
			return nil, err
		}
		if b.Entries, b.Proofs[i].Path = append(b.Entries, sealed), path; !s[index] {
			sealed.Payload = nil
		}
		// What is damaged goes as it is, for the verifier to name.
		if e, _ := sealed.Open(); e == nil || e.Facts.Signed == nil {
			continue
		} else if statement, err := signature.ParseStatement(e.Facts.Signed.Statement); err == nil {
			if b.Proofs[i].Pin, err = g.ledger.ProveExtension(ctx, size, statement.LogSize); err != nil {
				return nil, err
			}
		}
	}
	return b.Encode()
}
