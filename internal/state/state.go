// Package state decides. Its commands turn a request into log entries, and
// Apply folds entries into state. It has no I/O, clock or randomness of its
// own, so the gate and the offline verifier run the same code.
package state

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
)

// Tables keep what the fold has made. A read sees every earlier write, and
// returns nil for what is not there. Values are never changed once saved.
//
// No method returns an error. Tables that fail remember it, and their owner must
// then throw away the State together with everything decided since its last commit.
type Tables interface {
	// Root returns the Merkle root that the log had at a committed size.
	Root(size int64) (action.Hash, bool)
	Action(action.ID) *Action
	SaveAction(*Action)
	Task(action.ID) *Task
	SaveTask(*Task)
	ListEntry(list, key string) *op.ListEntry
	// SaveListEntry removes the entry when given nil.
	SaveListEntry(list, key string, e *op.ListEntry)
	Claim(key action.Hash) *Claim
	SaveClaim(key action.Hash, c *Claim)
	Meter(key action.Hash) Meter
	// MeterAt returns the meter as it was last saved at or before t.
	MeterAt(key action.Hash, t time.Time) Meter
	SaveMeter(key action.Hash, m Meter)
}

// A Log is what commands need beside Tables. A State that only folds and audits has none.
type Log interface {
	// Append seals a new entry and sets its Hash.
	Append(*entry.Entry)
	// Fail reports that a command made an entry that Apply refused.
	Fail(error)
	// Waiting lists a task's held and approved actions.
	Waiting(task action.ID) []action.ID
	// Children lists the tasks that a task has delegated.
	Children(task action.ID) []action.ID
	// Marked returns, newest first, actions with this mark that have not come to nothing.
	Marked(mark action.Hash, limit int) []*Action
	// Notify queues a notice for a channel.
	Notify(channel string, n notice.Notice)
}

// A Head is the part of the state that is small enough to copy.
type Head struct {
	// Identity is the hash of the first entry. Signatures are made out to it.
	Identity action.Hash
	Founded  *entry.Founded
	*Governance
	// Config is Governance's compiled, and Roster has every key that is good now.
	Config *config.Config
	Roster config.Roster
	// Size is the number of entries, and Now the time of the next. It never goes back.
	Size int64
	Now  time.Time

	hashKey action.Hash
}

// A State is the fold of a log. It is not safe for concurrent use.
type State struct {
	Head
	kinds    op.Kinds
	store    Tables
	log      Log
	mac      hash.Hash
	compiled *config.Config
	// opened remembers the signatures checked at this instant, since one can cover a thousand actions.
	opened map[*entry.Signed]*decision
}

// New returns the state of an empty log.
func New(kinds op.Kinds, store Tables, log Log) *State {
	return &State{kinds: kinds, store: store, log: log}
}

// Resume takes up a log whose tables have been folded up to and including last.
func (s *State) Resume(first, last *entry.Entry, g Governance) error {
	if first.Facts.Founded == nil {
		return errors.New("the first entry does not found a log")
	}
	s.adopt(first)
	s.Size, s.Now = last.Index+1, last.Time
	return s.govern(g)
}

func (s *State) adopt(first *entry.Entry) {
	s.Identity, s.Founded, s.hashKey = first.Hash, first.Facts.Founded, first.Payload.HashKey
	s.mac = s.newMAC()
}

// Advance moves time on to now. An earlier time is ignored, so a clock that steps back revives nothing.
func (s *State) Advance(now time.Time) {
	if now = time.UnixMicro(now.UnixMicro()).UTC(); now.After(s.Now) {
		s.Now = now
	}
	clear(s.opened)
}

// Found seals the first entry of a new log.
func (s *State) Found(founded entry.Founded, c *config.Config, hashKey action.Hash) {
	s.record(entry.Facts{Founded: &founded}, entry.Payload{Config: c.Stored, HashKey: hashKey})
}

// record is the only way in which a command changes anything: by an entry.
func (s *State) record(facts entry.Facts, payload entry.Payload) {
	e := &entry.Entry{Index: s.Size, Time: s.Now, Facts: facts, Payload: payload}
	s.log.Append(e)
	if err := s.Apply(e); err != nil {
		s.log.Fail(err)
		return
	}
	s.announce(e)
}

// reject records an attempt that was not a call, and returns why it failed.
func (s *State) reject(attempt string, by entry.Caller, reason *action.Reason) error {
	s.record(entry.Facts{Rejected: &entry.Rejected{Attempt: attempt, By: by, Code: reason.Code}}, entry.Payload{Message: reason.Message})
	return reason
}

// keyed hashes parts under the log's key, so that facts can be matched without revealing them.
func (s *State) keyed(parts ...string) action.Hash { return sumParts(s.mac, parts) }

// key is keyed for whoever has only a Head.
func (h *Head) key(parts ...string) action.Hash { return sumParts(h.newMAC(), parts) }

func (h *Head) newMAC() hash.Hash { return hmac.New(sha256.New, h.hashKey[:]) }

func sumParts(mac hash.Hash, parts []string) (sum action.Hash) {
	message := make([]byte, 0, 128)
	for _, part := range parts {
		message = append(binary.AppendUvarint(message, uint64(len(part))), part...)
	}
	mac.Reset()
	mac.Write(message)
	mac.Sum(sum[:0])
	return sum
}
