package ledger

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// writes returns the statements that store a batch: its entries and the rows that they changed.
func (s *session) writes() (writes []write, err error) {
	add := func(query string, args ...any) { writes = append(writes, write{query, args}) }
	encode := func(v any) []byte {
		body, encodeErr := op.Encode(v)
		err = errors.Join(err, encodeErr)
		return body
	}
	for _, e := range s.entries {
		var hashes []byte
		for _, h := range e.hashes {
			hashes = append(hashes, h[:]...)
		}
		// The primary key is the last defence against a second writer: its commit fails here.
		add(`INSERT INTO entries (idx, at, facts, payload_hash, hashes, salt, payload) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			e.Index, e.Time, []byte(e.Facts), e.PayloadHash[:], hashes, e.Salt[:], []byte(e.Payload))
	}
	if s.state.Freeze != s.frozenBy {
		add(`INSERT INTO gate (one, frozen_by) VALUES (1, $1) ON CONFLICT (one) DO UPDATE SET frozen_by = excluded.frozen_by`, s.state.Freeze.String())
	}
	for id := range s.actions.dirty {
		a := s.actions.rows[id]
		add(`INSERT INTO actions (idx, later, task, effect, state, deadline) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (idx) DO UPDATE SET later = excluded.later, state = excluded.state, deadline = excluded.deadline`,
			id.Index(), laterIndexes(a), a.Proposed.By.Task.Index(), string(a.Proposed.Effect), string(a.State), deadline(a))
	}
	for id := range s.tasks.dirty {
		t := s.tasks.rows[id]
		add(`INSERT INTO tasks (idx, starter, ends, revoked) VALUES ($1, $2, $3, $4) ON CONFLICT (idx) DO UPDATE SET revoked = excluded.revoked`,
			id.Index(), t.By.Name, t.Ends.UnixMicro(), t.Revoked)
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
	for key := range s.meters.dirty {
		// Kept as text, so that the format has room for a unit finer than an int64 can count.
		m := s.meters.rows[key]
		add(`INSERT INTO meters (meter, at, reserved, spent) VALUES ($1, $2, $3, $4)
			ON CONFLICT (meter, at) DO UPDATE SET reserved = excluded.reserved, spent = excluded.spent`,
			key[:], s.state.Now.UnixMicro(), strconv.FormatInt(m.Open, 10), strconv.FormatInt(m.Spent, 10))
	}
	return writes, err
}

func laterIndexes(a *state.Action) []byte {
	indexes := []byte{}
	for _, e := range a.Entries[1:] {
		indexes = binary.BigEndian.AppendUint64(indexes, uint64(e.Index))
	}
	return indexes
}

// deadline is zero unless the action is waiting, which keeps the index of deadlines small.
func deadline(a *state.Action) int64 {
	if !a.State.Waiting() {
		return 0
	}
	return a.Proposed.Hold.Deadline.UnixMicro()
}
