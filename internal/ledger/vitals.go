package ledger

import (
	"maps"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// Vitals count what this process's writer has done.
type Vitals struct {
	// Queued is how many commands wait for the writer.
	Queued int
	// Commits are those that succeeded. They held Written entries, and took CommitTime in all.
	Commits, Written uint64
	CommitTime       time.Duration
	// Failures counts the batches that could not be decided or committed.
	Failures uint64
	// Reached counts the times that an action came to each state.
	Reached map[action.State]uint64
}

type vitals struct {
	mu sync.Mutex
	Vitals
	// failing is set from a failure until the next commit.
	failing bool
}

// Vitals returns the counts so far.
func (l *Ledger) Vitals() Vitals {
	l.vitals.mu.Lock()
	defer l.vitals.mu.Unlock()
	v := l.vitals.Vitals
	v.Queued, v.Reached = len(l.urgent)+len(l.offered), maps.Clone(v.Reached)
	return v
}

// Check reports whether the writer can do its work. After a failure only a commit shows that, since a full disk can still be read.
func (l *Ledger) Check() error {
	l.vitals.mu.Lock()
	failing := l.vitals.failing
	l.vitals.mu.Unlock()
	return l.Do(func(*state.State) {
		if failing {
			l.session.besides = append(l.session.besides, probe...)
		}
	})
}

func (v *vitals) committed(s *session, took time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Commits, v.Written, v.CommitTime, v.failing = v.Commits+1, v.Written+uint64(len(s.entries)), v.CommitTime+took, false
	if v.Reached == nil {
		v.Reached = map[action.State]uint64{}
	}
	for _, reached := range s.reached {
		v.Reached[reached]++
	}
}

func (v *vitals) failed(writing bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if writing {
		v.Failures, v.failing = v.Failures+1, true
	}
}

// probe needs about the room that a batch of calls does, and leaves nothing.
var probe = []write{
	{`INSERT INTO outbox (channel, idx, body) VALUES ('', 0, $1)`, []any{make([]byte, 128<<10)}},
	{`DELETE FROM outbox WHERE channel = ''`, nil},
}
