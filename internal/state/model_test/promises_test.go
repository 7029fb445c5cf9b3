package model_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// caps are in euros.
type caps struct{ each, daily, bySupplier int }

// These repeat the configuration.
const (
	large      = 200
	coolingOff = time.Hour
	signWithin = 48 * time.Hour
)

var (
	// suppliers has who holds each account. One has two.
	suppliers = map[string]string{gatetest.Northwind: "Northwind", gatetest.Stranger: "Northwind", gatetest.Contoso: "Contoso"}
	accounts  = slices.Sorted(maps.Keys(suppliers))
	// spellings has the ways of writing each invoice's number.
	spellings = [][]string{{"INV-3317", "inv 3317", "INV03317"}, {"1-23", "1/23"}, {"12-3", "12.3"}, {"A"}, {"B"}, {"C"}}

	// The people whose keys count. carol's is a plain file.
	finance, admins = []string{"alice", "bob"}, []string{"alice", "erin"}

	graph = map[action.State][]action.State{
		"":               {action.Denied, action.Held, action.Running},
		action.Held:      {action.Refused, action.Expired, action.Cancelled, action.Denied, action.Approved},
		action.Approved:  {action.Running, action.Expired, action.Cancelled, action.Denied},
		action.Running:   {action.Succeeded, action.Failed, action.Unknown, action.Submitted},
		action.Unknown:   {action.Succeeded, action.Failed, action.Returned, action.Submitted},
		action.Submitted: {action.Succeeded, action.Failed, action.Returned, action.Submitted},
		action.Succeeded: {action.Returned, action.Succeeded},
		action.Failed:    {action.Failed, action.Submitted, action.Succeeded},
		action.Returned:  {action.Returned},
	}
)

// A payment is what an agent asks for. Its invoice is an index into spellings.
type payment struct {
	account        string
	euros, invoice int
}

// A record is all that the model knows of an action.
type record struct {
	id       action.ID
	state    action.State
	proposed time.Time
	// approvals are the keys that have signed for it.
	approvals []string
	// It runs only once so many of these people have approved.
	signers []string
	quorum  int
	// effect is what a change to the gate does to the model.
	effect func()

	*payment
	task action.ID
	// notAlone is someone whose signature was not enough by itself when it was proposed.
	notAlone string
	// left is set once it may have reached the bank, and freed while it is known or signed to have paid nothing.
	left, freed bool
	paid        time.Time
}

// A listing is when an account was signed onto the list, and by whom.
type listing struct {
	at time.Time
	by string
}

// A model keeps the promises in the plainest way: it has no meters, claims or hashes, and goes through every record.
type model struct {
	t       *rapid.T
	now     time.Time
	records []*record
	caps    caps
	listed  map[string]listing
	frozen  bool
	// revoked has keys by name, and tasks by id.
	revoked map[string]bool
	// reached counts, across histories, the moves and denials that were seen.
	reached map[string]int
}

func (m *model) record(id action.ID) *record {
	return m.records[slices.IndexFunc(m.records, func(r *record) bool { return r.id == id })]
}

func (m *model) observe(e *entry.Entry) {
	switch f := e.Facts; {
	case f.Proposed != nil:
		m.move(m.record(f.Proposed.Action), f.Proposed.State, f.Proposed.Code)
	case f.Moved != nil:
		m.move(m.record(f.Moved.Action), f.Moved.State, f.Moved.Code)
	case f.Dispatched != nil:
		for _, id := range f.Dispatched.Actions {
			m.move(m.record(id), action.Running, "")
		}
	}
}

func (m *model) move(r *record, to action.State, code action.Code) {
	if !slices.Contains(graph[r.state], to) {
		m.t.Fatalf("action %s goes from %q to %s", r.id, r.state, to)
	}
	if r.payment != nil {
		m.reached[fmt.Sprint(r.state, ">", to)]++
		m.reached[fmt.Sprint(r.state, ">", to, " ", code)]++
	}
	switch {
	case to == action.Running:
		m.mayRun(r)
		r.left = true
	case to == action.Expired && m.now.Before(r.proposed.Add(signWithin)) && r.payment != nil:
		m.t.Fatalf("action %s expires early", r.id)
	case to == action.Denied && r.state != "" && r.payment != nil && code != action.Changed && code != action.BadSignature && m.obstacle(r) != code:
		m.t.Fatalf("action %s is denied (%s) as it waits; want %q", r.id, code, m.obstacle(r))
	case to == action.Succeeded && r.effect != nil:
		r.effect()
	case to == action.Succeeded && r.paid.IsZero():
		r.paid = m.now
	}
	if r.state == action.Failed && to != action.Failed {
		r.freed = false
	}
	r.state = to
}

// quorate counts people, by the keys that they still have.
func (m *model) quorate(r *record) bool {
	var people []string
	for _, person := range r.signers {
		if slices.ContainsFunc(r.approvals, func(key string) bool { return holder(key) == person && !m.revoked[key] }) {
			people = append(people, person)
		}
	}
	return len(people) >= r.quorum && (len(people) != 1 || people[0] != r.notAlone && people[0] != m.notAlone(r))
}

// notAlone returns who listed a payment's account, as long as nothing has been sent to it.
func (m *model) notAlone(r *record) string {
	if r.payment == nil || slices.ContainsFunc(m.records, func(other *record) bool { return other.payment != nil && other.left && other.account == r.account }) {
		return ""
	}
	return m.listed[r.account].by
}

func (m *model) mayRun(r *record) {
	switch {
	case !m.quorate(r):
		m.t.Fatalf("action %s runs with the signatures %q, and needs %d of %q", r.id, r.approvals, r.quorum, r.signers)
	case r.payment == nil:
	case m.revoked[r.task.String()] || !m.now.Before(r.proposed.Add(signWithin)):
		m.t.Fatalf("action %s runs after its deadline, or after its task was revoked", r.id)
	case m.obstacle(r) != "":
		m.t.Fatalf("action %s runs; want it denied (%s)", r.id, m.obstacle(r))
	}
}

// obstacle returns why a payment cannot be made now, if it cannot.
func (m *model) obstacle(r *record) action.Code {
	duplicate, daily, bySupplier := false, r.euros, r.euros
	for _, other := range m.records {
		if other == r || other.payment == nil {
			continue
		}
		same := suppliers[other.account] == suppliers[r.account]
		duplicate = duplicate || same && other.invoice == r.invoice && (other.left && !other.freed || other.state.Waiting() && !r.state.Waiting())
		within := func(window time.Duration) bool {
			return other.state.Unfinished() || !other.paid.IsZero() && m.now.Sub(other.paid) < window
		}
		if within(24 * time.Hour) {
			daily += other.euros
		}
		if same && within(720*time.Hour) {
			bySupplier += other.euros
		}
	}
	switch added, listed := m.listed[r.account]; {
	case m.frozen:
		return action.Frozen
	case !listed:
		return action.NotOnList
	case m.now.Sub(added.at) < coolingOff:
		return action.CoolingOff
	case duplicate:
		return action.Duplicate
	case r.euros > m.caps.each || daily > m.caps.daily || bySupplier > m.caps.bySupplier:
		return action.LimitExceeded
	}
	return ""
}
