//go:build e2e

package faults

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/client"
)

// A journal is what clients and upstreams saw for themselves, outside the gate's processes.
type journal struct {
	mu sync.Mutex
	records
	// requests are found by their nonce.
	requests map[string]*request
	// approvals say when each person first put their key to each action, whether or not the gate heard of it.
	approvals map[string]map[string]time.Time
	// ahead is the furthest that a gate's clock has rightly been set forward.
	ahead time.Duration
}

// records are what the checker has yet to look at.
type records struct {
	answers     []answer
	checkpoints []string
	effects     []effect
	violations  []violation
}

// A request is one thing that an agent wants done, however often it has to ask.
type request struct {
	task *task
	tool string
	// key is the business key. nonce is the idempotency key, and also travels upstream, where it names the request.
	key, nonce string
	// cost is what it takes of its cap.
	cost int64
	// action is the id in the gate's answer. lied is set if the upstream misreported its outcome.
	action string
	lied   bool
	// effects counts how often it has happened.
	effects int
}

// An answer is the gate's word that a step of an action or task is on record: a state, "started", "revoked" or "signed by NAME".
type answer struct{ id, step string }

// An effect is something that an upstream or the bank has done.
type effect struct {
	tool, nonce string
	cost        int64
	at          time.Time
}

func newJournal() *journal {
	return &journal{requests: map[string]*request{}, approvals: map[string]map[string]time.Time{}}
}

func (j *journal) write(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

// want notes a new request. With no business key given, it gets one of its own.
func (j *journal) want(by *task, tool, key string, cost int64) *request {
	q := &request{task: by, tool: tool, key: key, cost: cost}
	j.write(func() {
		if q.nonce = "N" + strconv.Itoa(len(j.requests)); key == "" {
			q.key = "K" + q.nonce
		}
		j.requests[q.nonce] = q
	})
	return q
}

func (j *journal) answered(q *request, a client.Action) {
	j.write(func() {
		if q.action == "" {
			q.action = a.ID
		} else if q.action != a.ID {
			j.violations = append(j.violations, violation{atMostOnce, fmt.Sprintf("the idempotency key %s gave %s and then %s", q.nonce, q.action, a.ID)})
		}
	})
	j.told(a)
}

func (j *journal) told(a client.Action) { j.acknowledged(a.ID, a.State) }

func (j *journal) acknowledged(id, step string) {
	j.write(func() { j.answers = append(j.answers, answer{id, step}) })
}

func (j *journal) approving(person string, ids []string) {
	j.write(func() {
		for _, id := range ids {
			if j.approvals[id] == nil {
				j.approvals[id] = map[string]time.Time{}
			}
			if _, before := j.approvals[id][person]; !before {
				j.approvals[id][person] = time.Now()
			}
		}
	})
}

func (j *journal) saw(checkpoint string) {
	j.write(func() { j.checkpoints = append(j.checkpoints, checkpoint) })
}

func (j *journal) happened(tool, nonce string, cost int64) {
	j.write(func() {
		j.effects = append(j.effects, effect{tool, nonce, cost, time.Now()})
		if q := j.requests[nonce]; q != nil {
			q.effects++
		}
	})
}

func (j *journal) effectsOf(q *request) (n int) {
	j.write(func() { n = q.effects })
	return n
}

func (j *journal) broken(p promise, format string, args ...any) {
	j.write(func() { j.violations = append(j.violations, violation{p, fmt.Sprintf(format, args...)}) })
}

// take hands over the records so far.
func (j *journal) take() (taken records) {
	j.write(func() { taken, j.records = j.records, records{} })
	return taken
}
