package gate

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/state"
)

// keepErasing erases what the retention, or a signed erasure by date, has made due: a page at a time, between other writes.
func (g *Gate) keepErasing() {
	const every = time.Hour
	var doneUpTo time.Time
	var from int64 // nothing before it will ever be due
	failures := failureLog{g, "payloads that are due for erasure could not be erased", ""}
	for ok := g.lead(); ok; ok = g.pause() && g.lead() {
		head := g.View().Head
		head.Now = g.Now()
		due := head.ErasedBefore()
		if !due.After(doneUpTo) || due.Sub(doneUpTo) < every && !due.Equal(head.EraseBefore) {
			continue
		}
		var err error
		if from, err = g.eraseDue(from, due); err == nil {
			doneUpTo = due
		}
		failures.note(err)
	}
}

// eraseDue returns the index from which to look next time.
func (g *Gate) eraseDue(from int64, due time.Time) (int64, error) {
	settled := true
	for at := from; ; {
		entries, next, err := g.ledger.Unerased(g.stopping, at, due)
		later := false
		if err == nil && entries != nil {
			err = g.ledger.Do(func(s *state.State) { later = s.Expire(entries) })
			g.trails.Purge()
		}
		if err != nil || next == 0 {
			return from, err
		}
		if at, settled = next, settled && !later; settled {
			from = next
		}
	}
}

// A Mention is an action or a task that has some text in a payload. For an entry that belongs to neither, the ID is zero.
type Mention struct {
	ID action.ID
	// Stays says why it cannot be erased now, or is empty.
	Stays string
}

// Mentions finds for a person what an erasure must name for some text to be gone: a name, an address or an account.
// It reads the whole log, and ignores the case of letters and the spaces in an IBAN.
func (g *Gate) Mentions(ctx context.Context, who state.Principal, text string) (mentions []Mention, err error) {
	const shortest, most = 3, 10_000
	if !who.Person {
		return nil, errPeopleOnly
	}
	if len(text) < shortest {
		return nil, action.Because(action.InvalidArgument, "give at least %d characters to look for", shortest)
	}
	spellings := [][]byte{bytes.ToLower([]byte(text))}
	if account, err := iban.Parse(text); err == nil {
		spellings = [][]byte{bytes.ToLower([]byte(account.String())), bytes.ToLower([]byte(account.Grouped()))}
	}
	var ids []action.ID
	var others []Mention
	seen, files := map[action.ID]bool{}, map[action.Hash]bool{}
	err = g.ledger.EachEntry(ctx, g.View().Size, func(sealed *entry.Sealed) error {
		has := func(content []byte) bool {
			lowered := bytes.ToLower(content)
			return slices.ContainsFunc(spellings, func(spelt []byte) bool { return bytes.Contains(lowered, spelt) })
		}
		found, aboutFile := has(sealed.Payload), bytes.HasPrefix(sealed.Facts, []byte(`{"kept"`)) || len(files) > 0 && bytes.Contains(sealed.Facts, []byte(`"source"`))
		if !found && !aboutFile || len(ids)+len(others) >= most {
			return nil
		}
		e, err := sealed.Open()
		if err != nil {
			return err
		}
		about := e.Facts.Actions()
		switch f := e.Facts; {
		case f.Kept != nil && has(e.Payload.Document):
			files[f.Kept.Digest] = true
		case f.Started != nil:
			about = []action.ID{f.Started.Task}
		case f.Dispatched != nil && slices.ContainsFunc(about, func(id action.ID) bool { return seen[id] }):
			about = nil // the file goes with the payment that has been found
		case f.Proposed != nil && !found && (!files[f.Proposed.Source] || e.Erased):
			about = nil
		case found && f.Founded != nil:
			others = append(others, Mention{Stays: "the founding configuration is never erased"})
		case found && (f.Imported != nil || f.Rejected != nil):
			others = append(others, Mention{Stays: fmt.Sprintf("entry %d, the notes on a bank's file or a refused attempt, goes only by --before or the retention", e.Index)})
		}
		for _, id := range about {
			if !seen[id] {
				seen[id], ids = true, append(ids, id)
			}
		}
		return nil
	})
	if err != nil {
		return nil, g.unavailable(err)
	}
	return do(g, func(s *state.State) (mentions []Mention, _ error) {
		for _, id := range ids {
			mentions = append(mentions, Mention{id, s.Stays(id)})
		}
		return append(mentions, others...), nil
	})
}
