package verify_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/memory"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// A rogue is a gate in the hands of someone who has its database and its log key. It goes on
// from any point of an honest log, with the real core or by hand, and people still sign for it.
type rogue struct {
	*memory.Tables
	t       *testing.T
	g       *gatetest.Gate
	s       *state.State
	signer  note.Signer
	actions map[action.ID]*state.Action
	entries []*entry.Entry
	sealed  []*entry.Sealed
	tree    entry.Tree
	// task is the latest that was started.
	task action.ID
	// blind hides meters and claims from the core, and lie edits each entry before it is sealed.
	blind bool
	lie   func(*entry.Entry)
}

func takeOver(t *testing.T, g *gatetest.Gate, lines [][]byte) *rogue {
	t.Helper()
	r := &rogue{Tables: memory.New(), t: t, g: g, actions: map[action.ID]*state.Action{}}
	r.s = state.New(app.Kinds, r, r)
	var err error
	r.signer, _, err = audit.NewSigner("test.example/gate", ed25519.NewKeyFromSeed(g.Steal("log")))
	check(t, err)
	for _, line := range lines {
		sealed, err := entry.ParseLine(line)
		check(t, err)
		e, err := sealed.Open()
		check(t, err)
		r.keep(e, sealed)
		check(t, r.s.Apply(e))
	}
	return r
}

func (r *rogue) keep(e *entry.Entry, sealed *entry.Sealed) {
	r.entries, r.sealed, r.Now = append(r.entries, e), append(r.sealed, sealed), e.Time
	_, err := r.tree.Append(e.Hash)
	check(r.t, err)
	r.Roots[r.tree.Size()], err = r.tree.Root()
	check(r.t, err)
	if e.Facts.Started != nil {
		r.task = e.Facts.Started.Task
	}
	if e.Facts.Erased != nil {
		r.strip(e.Facts.Erased.Entries)
	}
}

func (r *rogue) strip(indexes []int64) {
	for _, index := range indexes {
		r.sealed[index].Payload = nil
	}
}

func (r *rogue) Append(e *entry.Entry) {
	if r.lie != nil {
		r.lie(e)
	}
	sealed, err := e.Seal(random())
	check(r.t, err)
	r.keep(e, sealed)
}

func (r *rogue) Fail(err error)                        { check(r.t, err) }
func (*rogue) Waiting(action.ID) []action.ID           { return nil }
func (*rogue) Children(action.ID) []action.ID          { return nil }
func (*rogue) Marked(action.Hash, int) []*state.Action { return nil }
func (*rogue) Notify(string, notice.Notice)            {}
func (r *rogue) Action(id action.ID) *state.Action     { return r.actions[id] }
func (r *rogue) SaveAction(a *state.Action)            { r.actions[a.ID] = a }

func (r *rogue) Meter(key action.Hash) state.Meter {
	if r.blind {
		return state.Meter{}
	}
	return r.Tables.Meter(key)
}

func (r *rogue) Claim(key action.Hash) *state.Claim {
	if r.blind {
		return nil
	}
	return r.Tables.Claim(key)
}

func random() (h action.Hash) {
	rand.Read(h[:])
	return h
}

func entropy() action.Entropy {
	h := random()
	return action.Entropy(h[:])
}

func (r *rogue) wait(d time.Duration) { r.s.Advance(r.s.Now.Add(d)) }

func (r *rogue) record(facts ...entry.Facts) {
	for _, f := range facts {
		e := &entry.Entry{Index: r.s.Size, Time: r.s.Now, Facts: f}
		r.Append(e)
		check(r.t, r.s.Apply(e))
	}
}

func (r *rogue) person(name string) entry.Caller {
	var key signature.SSHKey
	text := r.g.Keys.Fill("{{key " + name + "}}")
	check(r.t, key.UnmarshalText([]byte(text[1:len(text)-1])))
	return entry.Caller{Name: name, Key: key.Fingerprint()}
}

func (r *rogue) agent() entry.Caller { return entry.Caller{Task: r.task} }

func (r *rogue) start() {
	_, err := r.s.StartTask(state.Start{Caller: r.person("alice"), Role: "payables", Entropy: entropy()})
	check(r.t, err)
}

func (r *rogue) call(want action.State, by entry.Caller, tool, arguments string) action.ID {
	r.t.Helper()
	a, _ := r.s.Propose(&state.Call{Caller: by, Tool: tool, Body: []byte(arguments), Entropy: entropy(), Salt: random()})
	if a.State != want {
		r.t.Fatalf("%s is %s (%v); want %s", tool, a.State, a.Reason(), want)
	}
	return a.ID
}

func (r *rogue) read(file string) action.ID {
	id := r.call(action.Running, r.agent(), "read_invoice", `{"file":"`+file+`"}`)
	r.s.Finish(id, op.Outcome{State: action.Failed, Message: "there is no such file"})
	return id
}

// hold proposes a payment, whatever the books say.
func (r *rogue) hold(to, amount, invoice string, lie func(*entry.Proposed)) action.ID {
	r.t.Helper()
	r.blind = true
	if lie != nil {
		r.lie = func(e *entry.Entry) { lie(e.Facts.Proposed) }
	}
	defer func() { r.blind, r.lie = false, nil }()
	return r.call(action.Held, r.agent(), "pay", gatetest.Payment(to, amount, invoice))
}

// approval is a real signature by alice, who works the line out from the request as the command line does.
func (r *rogue) approval(id action.ID) *entry.Signed { return r.approvalBy("alice", id) }

func (r *rogue) approvalBy(name string, id action.ID) *entry.Signed {
	a, signer := r.Action(id), r.person(name)
	shown := a.Proposal().Payload
	line, err := signature.LineFor(id, shown.Definition, shown.RequestSalt, shown.Request)
	check(r.t, err)
	statement := signature.Statement{Decision: signature.Approve, Gate: r.s.Identity, Signer: action.Sum([]byte(name)), Nonce: random(), LogSize: r.s.Size, LogRoot: r.Roots[r.s.Size]}
	statement.LastUntil(a.Proposed.Hold.Deadline)
	statement.Cover([]signature.Line{line})
	signed, err := client.SignerKey(r.g.Keys.Signer(name)).Sign(r.t.Context(), signature.StatementNamespace, statement.Bytes())
	check(r.t, err)
	return &entry.Signed{Person: signer.Name, Key: signer.Key, Statement: statement.Bytes(), SSH: signed, Lines: []signature.Line{a.Proposed.Hold.Line}}
}

// govern makes a change as an honest gate would.
func (r *rogue) govern(tool, arguments string) {
	r.t.Helper()
	r.governAs(r.person("alice"), tool, arguments)
}

func (r *rogue) governAs(proposer entry.Caller, tool, arguments string) {
	r.t.Helper()
	id := r.call(action.Held, proposer, tool, arguments)
	for _, name := range []string{"alice", "erin"} {
		if r.Action(id).State == action.Held {
			signed := r.approvalBy(name, id)
			_, err := r.s.Sign(state.Signing{Caller: r.person(name), Statement: signed.Statement, SSH: signed.SSH, Actions: []action.ID{id}})
			check(r.t, err)
		}
	}
	if done := r.Action(id); done.State != action.Succeeded {
		r.t.Fatalf("%s is %s: %v", tool, done.State, done.Reason())
	}
}

func moved(id action.ID, to action.State) entry.Facts {
	return entry.Facts{Moved: &entry.Moved{Action: id, State: to}}
}

// force takes a held action to its success by hand, with any effects on the way.
func (r *rogue) force(id action.ID, effects ...entry.Facts) action.ID {
	sent := &entry.Dispatched{Connector: r.s.Config.Tools[r.Action(id).Proposed.Tool].Connector, Actions: []action.ID{id}}
	r.record(moved(id, action.Approved), entry.Facts{Dispatched: sent})
	r.record(append(effects, moved(id, action.Succeeded))...)
	return id
}

func (r *rogue) signAndForce(id action.ID) action.ID {
	r.record(entry.Facts{Signed: r.approval(id)})
	return r.force(id)
}

// indexes returns the entries of an action that have a payload to erase.
func (r *rogue) indexes(id action.ID) (indexes []int64) {
	for _, e := range r.Action(id).Entries {
		if e.Facts.Signed == nil {
			indexes = append(indexes, e.Index)
		}
	}
	return indexes
}

// latest returns the last action of a tool.
func (r *rogue) latest(tool string) action.ID {
	for _, e := range slices.Backward(r.entries) {
		if p := e.Facts.Proposed; p != nil && p.Tool == tool {
			return p.Action
		}
	}
	r.t.Fatalf("nothing has called %s", tool)
	return action.ID{}
}

func erasing(id action.ID) string {
	return fmt.Sprintf(`{"ids":[%q],"because":"it names a person"}`, id)
}

func (r *rogue) export() (e export) {
	for _, sealed := range r.sealed {
		e.entries = sealed.AppendLine(e.entries)
	}
	var err error
	e.checkpoint, err = audit.Sign(r.signer, &r.tree)
	check(r.t, err)
	e.key = r.g.LogKey
	return e
}
