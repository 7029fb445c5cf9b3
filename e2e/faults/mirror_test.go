//go:build e2e

package faults

import (
	"encoding/hex"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/client"
)

// A mirror is the checker's copy of the log, built from its events. It is never read again, so a log that changes its past stops matching it.
type mirror struct {
	size   int64
	hashes []tlog.Hash
	// stories are found by the id of an action or task.
	stories map[string]*story
	// underWay holds the actions that are approved or running.
	underWay map[string]bool
	// reached counts the actions that came to each state, and for a denial to each code.
	reached map[string]int
}

// A story is what the log says of one action or task.
type story struct {
	state string
	// steps say when each was first recorded.
	steps map[string]time.Time
}

func (m *mirror) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = m.hashes[index]
	}
	return hashes, nil
}

func (m *mirror) add(e client.LogEvent) error {
	leaf, err := hex.DecodeString(e.Hash)
	if err != nil || len(leaf) != tlog.HashSize || e.Index != m.size {
		return fmt.Errorf("in place of entry %d there is %+v", m.size, e)
	}
	m.hashes = append(m.hashes, must(tlog.StoredHashesForRecordHash(m.size, tlog.Hash(leaf), m))...)
	m.size++
	switch e.Kind {
	case "started", "revoked":
		m.step(e.Task, e.Kind, e.Time)
	case "repeated":
		m.step(e.Action, e.Kind, e.Time)
	case "signed":
		for _, id := range e.Actions {
			m.step(id, "signed by "+e.Who, e.Time)
		}
	case "dispatched":
		for _, id := range e.Actions {
			m.move(id, e)
		}
	case "proposed", "moved":
		m.move(e.Action, e)
	}
	return nil
}

func (m *mirror) step(id, step string, at time.Time) *story {
	s := m.stories[id]
	if s == nil {
		s = &story{steps: map[string]time.Time{}}
		m.stories[id] = s
	}
	if _, before := s.steps[step]; !before {
		s.steps[step] = at
	}
	return s
}

func (m *mirror) move(id string, e client.LogEvent) {
	m.step(id, e.State, e.Time).state = e.State
	if delete(m.underWay, id); e.State == client.Approved || e.State == client.Running {
		m.underWay[id] = true
	}
	if m.reached[e.State]++; e.State == client.Denied {
		m.reached[e.Code]++
	}
}

// when returns the time of a step, if the log has it.
func (m *mirror) when(id, step string) (at time.Time, recorded bool) {
	if s := m.stories[id]; s != nil {
		at, recorded = s.steps[step]
	}
	return at, recorded
}

func (m *mirror) state(id string) string {
	if s := m.stories[id]; s != nil {
		return s.state
	}
	return ""
}
