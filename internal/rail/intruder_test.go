package rail_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// Whoever has a gate's database and keys is held to none of its checks. They can write any request,
// have a signer shown anything, and speak to the rail in the gate's name. They lack only people's keys.

// forgedList has every account on it.
type forgedList struct {
	builtin.Gate
	now time.Time
}

func (l forgedList) Proposed() time.Time { return l.now }

func (forgedList) ListEntry(_, iban string) *op.ListEntry {
	name := map[string]string{northwind: "Northwind Supplies", contoso: "Contoso", stranger: "Fabrikam"}[iban]
	return &op.ListEntry{Fields: map[string]string{"iban": iban, "name": name, "supplier": name}}
}

func (f *firm) newID() action.ID {
	var random action.Entropy
	rand.Read(random[:])
	return action.NewID(f.Core().View().Size, random)
}

func (f *firm) forge(tool string, request *op.Request) state.Dossier {
	f.t.Helper()
	stored, err := op.Encode(request)
	check(f.t, err)
	d := state.Dossier{ID: f.newID(), Tool: tool, Request: stored}
	if rand.Read(d.Salt[:]); request.Change != nil {
		d.Sequence = 1
	}
	return d
}

func (f *firm) forgePayment(iban, amount, invoice string) state.Dossier {
	f.t.Helper()
	request, err := f.Core().View().Config.Tools["pay"].Operation.Prepare([]byte(gatetest.Payment(iban, amount, invoice)), forgedList{now: f.Now()})
	check(f.t, err)
	return f.forge("pay", request)
}

func (f *firm) forgeChange(tool, arguments string, change op.Change) state.Dossier {
	f.t.Helper()
	return f.forge(tool, &op.Request{Args: []byte(arguments), Change: &change})
}

// stolen returns all that the gate's database has of an action.
func (f *firm) stolen(text string) *state.Delivery {
	f.t.Helper()
	id, err := action.ParseID(text)
	check(f.t, err)
	actions, err := f.Core().Adopted(f.t.Context(), []action.ID{id})
	check(f.t, err)
	var d state.Delivery
	if d.Add(actions[0], nil, 0); actions[0].Proposed.Governs {
		d.Actions[0].Sequence = 1
	}
	return &d
}

// unsignedChange returns a change in the very bytes that an honest gate holds for signing.
func (f *firm) unsignedChange(tool, arguments string) state.Dossier {
	f.t.Helper()
	a, err := f.As("dave").Call(f.t.Context(), tool, []byte(arguments))
	check(f.t, err)
	gatetest.Want(f.t, a, "held")
	return f.stolen(a.ID).Actions[0]
}

// approval is what a key signs for the person whose name it begins with, once it has been spoilt.
func (f *firm) approval(key string, spoil func(*signature.Statement), dossiers ...state.Dossier) *entry.Signed {
	f.t.Helper()
	view := f.Core().View()
	person, _, _ := strings.Cut(key, "-")
	signed := &entry.Signed{Person: person, Key: f.fingerprint(key)}
	for _, d := range dossiers {
		line, err := signature.LineFor(d.ID, view.Config.Tools[d.Tool].Definition, d.Salt, d.Request)
		check(f.t, err)
		signed.Lines = append(signed.Lines, line)
	}
	s := &signature.Statement{Decision: signature.Approve, Gate: view.Identity, Signer: action.Sum([]byte(person)), Expires: f.Now().Add(7 * 24 * time.Hour).Unix(), LogSize: view.Size + 1}
	rand.Read(s.Nonce[:])
	if s.Cover(signed.Lines); spoil != nil {
		spoil(s)
	}
	made := f.Signature(key, s)
	signed.Statement, signed.SSH = made.Statement, made.SSH
	return signed
}

// bring delivers one action, and ends the test unless the rail's answer is as wanted.
func (f *firm) bring(want string, d state.Dossier, signatures ...*entry.Signed) {
	f.t.Helper()
	reply := f.rail.Post(link.Deliveries, state.Delivery{Actions: []state.Dossier{d}, Signatures: signatures})
	answer, answered := reply.Answers[d.ID]
	if !answered {
		f.t.Fatalf("the rail gave no answer, but %v; want %s", reply.Reason, want)
	}
	a := &client.Action{Tool: d.Tool, State: string(answer.State)}
	if answer.Reason != nil {
		a.Reason = &client.Reason{Code: string(answer.Reason.Code), Message: answer.Reason.Message}
	}
	gatetest.Want(f.t, a, want)
}

// bringSigned has the holders of these keys fooled into signing first.
func (f *firm) bringSigned(want string, d state.Dossier, keys ...string) {
	f.t.Helper()
	var signatures []*entry.Signed
	for _, key := range keys {
		signatures = append(signatures, f.approval(key, nil, d))
	}
	f.bring(want, d, signatures...)
}

// fresh returns a payment to Northwind that nothing but its signatures could stop.
func (f *firm) fresh() state.Dossier {
	f.t.Helper()
	return f.forgePayment(northwind, "100.00", fmt.Sprint("F", rand.Text()[:12]))
}
