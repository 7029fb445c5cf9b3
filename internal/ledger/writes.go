package ledger

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// writes returns the statements that store a batch: its entries and the rows that they changed.
func (s *session) writes() (writes []write, err error) {
	writes = make([]write, 0, 2+len(s.entries)+len(s.actions.dirty)+len(s.claims.dirty))
	add := func(query string, args ...any) { writes = append(writes, write{query, args}) }
	encode := func(v any) []byte {
		body, encodeErr := op.Encode(v)
		err = errors.Join(err, encodeErr)
		return body
	}
	for _, e := range s.entries {
		hashes := make([]byte, 0, len(e.hashes)*tlog.HashSize)
		for _, h := range e.hashes {
			hashes = append(hashes, h[:]...)
		}
		// The primary key is the last defence against a second writer: its commit fails here.
		add(`INSERT INTO entries (idx, at, facts, payload_hash, hashes, salt, payload) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			e.Index, e.Time, []byte(e.Facts), e.PayloadHash[:], hashes, e.Salt[:], []byte(e.Payload))
	}
	if s.state.Governance != s.governance {
		body := encode(s.state.Governance)
		add(`INSERT INTO governance (one, document) VALUES (1, $1) ON CONFLICT (one) DO UPDATE SET document = excluded.document`, body)
		s.governanceSum = action.Sum(body)
		for _, channel := range s.channels {
			if _, kept := s.state.Config.Document.Notify[channel]; !kept {
				s.dropNotices(channel, math.MaxInt64)
			}
		}
	}
	if n := len(s.entries); n > 0 {
		s.last, s.settled, s.retired = action.Hash(s.entries[n-1].hashes[0]), s.entries[n-1].Time, false
		add(`INSERT INTO seal (one, seal) VALUES (1, $1) ON CONFLICT (one) DO UPDATE SET seal = excluded.seal`, s.currentSeal())
	}
	var marks []write
	// In order, so that new rows go to the end of their table.
	for _, id := range slices.SortedFunc(maps.Keys(s.actions.dirty), func(a, b action.ID) int { return cmp.Compare(a.Index(), b.Index()) }) {
		a := s.actions.rows[id]
		if id.Index() < s.committedSize() {
			add(`UPDATE actions SET later = $2, state = $3, due = $4 WHERE idx = $1`, id.Index(), laterIndexes(a), string(a.State), due(a))
			continue
		}
		p := a.Proposed
		var supplier any
		if !p.Supplier.IsZero() {
			supplier = p.Supplier[:]
		}
		for _, mark := range p.Marks {
			marks = append(marks, write{`INSERT INTO marks (mark, idx) VALUES ($1, $2)`, []any{mark[:], id.Index()}})
		}
		add(`INSERT INTO actions (idx, later, task, tool, effect, governs, state, due, supplier, search, holder) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
			id.Index(), laterIndexes(a), p.By.Task.Index(), p.Tool, string(p.Effect), p.Governs, string(a.State), due(a), supplier, searchText(a), s.holders.rows[id])
	}
	for id := range s.holders.dirty {
		add(`UPDATE actions SET holder = $2 WHERE idx = $1`, id.Index(), s.holders.rows[id])
	}
	for id := range s.tasks.dirty {
		t := s.tasks.rows[id]
		add(`INSERT INTO tasks (idx, starter, parent, ends, revoked, suspended, strikes, held) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (idx) DO UPDATE SET revoked = excluded.revoked, suspended = excluded.suspended, strikes = excluded.strikes, held = excluded.held`,
			id.Index(), t.By.Name, t.Parent.Index(), t.Ends.UnixMicro(), t.Revoked, t.Suspended, t.Strikes, t.Held)
	}
	for k := range s.lists.dirty {
		if e := s.lists.rows[k]; e == nil {
			add(`DELETE FROM list_entries WHERE list = $1 AND item = $2`, k.list, []byte(k.key))
		} else {
			add(`INSERT INTO list_entries (list, item, search, body) VALUES ($1, $2, $3, $4)
				ON CONFLICT (list, item) DO UPDATE SET search = excluded.search, body = excluded.body`, k.list, []byte(k.key), e.SearchText(), encode(e))
		}
	}
	for key := range s.claims.dirty {
		add(`INSERT INTO claims (claim, body) VALUES ($1, $2) ON CONFLICT (claim) DO UPDATE SET body = excluded.body`, key[:], encode(s.claims.rows[key]))
	}
	return slices.Concat(writes, marks, s.erasing(), s.besides), err
}

func laterIndexes(a *state.Action) []byte {
	indexes := []byte{}
	for _, e := range a.Entries[1:] {
		indexes = binary.BigEndian.AppendUint64(indexes, uint64(e.Index))
	}
	return indexes
}

// due is zero unless time can change the action, which keeps its index small.
func due(a *state.Action) int64 {
	if t := a.Due(); !t.IsZero() {
		return t.UnixMicro()
	}
	return 0
}

// searchText is what a person might look an action up by. A plain call that was allowed has none.
func searchText(a *state.Action) any {
	if (a.Proposed.State == action.Running || a.Proposed.State == action.Allowed) && !a.Proposed.Governs {
		return nil
	}
	asked := a.Proposal().Payload
	text := asked.Tool + " " + string(asked.Args) + asked.Unparsed
	if request, err := a.Request(); err == nil {
		if text = request.Title(); request.Payment != nil {
			return op.FoldName(op.Abbreviate(text, 400) + " " + request.Payment.To + " " + request.Payment.Supplier)
		} else if request.Change == nil {
			text = string(request.Args)
		}
	}
	return op.FoldName(op.Abbreviate(text, 400))
}
