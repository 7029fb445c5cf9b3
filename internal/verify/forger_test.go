package verify_test

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A forgery is a log in the hands of someone who has the gate's key. It ends
// with a small payment that was signed and sent, and a large one that is held.
type forgery struct {
	entries []*entry.Entry
	// The small payment's entries, and the large one's.
	proposed, signed, large *entry.Entry
}

func (f *forgery) add(facts ...entry.Facts) {
	for _, one := range facts {
		f.entries = append(f.entries, &entry.Entry{Time: f.entries[len(f.entries)-1].Time, Facts: one})
	}
}

func (f *forgery) cutAfter(e *entry.Entry) { f.entries = f.entries[:e.Index+1] }

// send adds what the gate records once it has its signatures.
func (f *forgery) send(proposal *entry.Entry) {
	id := proposal.Facts.Proposed.Action
	f.add(entry.Facts{Moved: &entry.Moved{Action: id, State: action.Approved}}, dispatch(id), entry.Facts{Moved: &entry.Moved{Action: id, State: action.Submitted}})
}

func dispatch(id action.ID) entry.Facts {
	return entry.Facts{Dispatched: &entry.Dispatched{Connector: "bank", Actions: []action.ID{id}}}
}

// forge returns the export as edited, with every hash made good and a true checkpoint over it.
func forge(t *testing.T, g *gatetest.Gate, e export, edit func(*forgery)) export {
	t.Helper()
	var f forgery
	salts := map[*entry.Entry]action.Salt{}
	for _, line := range e.lines() {
		sealed, err := entry.ParseLine(line)
		check(t, err)
		opened, err := sealed.Open()
		check(t, err)
		f.entries, salts[opened] = append(f.entries, opened), sealed.Salt
		if opened.Facts.Signed != nil {
			f.signed = opened
		} else if opened.Facts.Proposed != nil {
			f.proposed, f.large = f.large, opened
		}
	}
	edit(&f)

	var tree entry.Tree
	e.entries = nil
	for i, one := range f.entries {
		one.Index = int64(i)
		sealed, err := one.Seal(salts[one])
		check(t, err)
		_, err = tree.Append(one.Hash)
		check(t, err)
		if one.Erased {
			sealed.Payload = nil
		}
		e.entries = sealed.AppendLine(e.entries)
	}
	signer, _, err := audit.NewSigner("test.example/gate", ed25519.NewKeyFromSeed(g.Steal("log")))
	check(t, err)
	e.checkpoint, err = audit.Sign(signer, &tree)
	check(t, err)
	return e
}

func TestForgerWithTheLogKeyIsCaught(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	small := `{"iban":"` + gatetest.Northwind + `","amount":"10.00","currency":"EUR","invoice":"A1","reference":"Order one"}`
	g.Sign("submitted", "alice", agent.Expect("held", "pay", small).ID)
	agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "12000.00", "B1"))
	honest := exportOf(t, g)
	if copied := forge(t, g, honest, func(*forgery) {}); !bytes.Equal(copied.entries, honest.entries) || copied.verify(honest.checkpoint) != nil {
		t.Fatal("the forger cannot even copy the log")
	}

	redirect := func(e *entry.Entry) {
		e.Payload.Request = bytes.ReplaceAll(e.Payload.Request, []byte(gatetest.Contoso), []byte(gatetest.Stranger))
	}
	// Policy allows this edit, so only the signature can give it away.
	reword := func(e *entry.Entry) {
		e.Payload.Request = bytes.ReplaceAll(e.Payload.Request, []byte("Order one"), []byte("Order two"))
	}
	relabel := func(e *entry.Entry) {
		p := e.Facts.Proposed
		line, err := signature.LineFor(p.Action, e.Payload.Definition, e.Payload.RequestSalt, e.Payload.Request)
		check(t, err)
		p.Hold.Line = line
	}
	for _, c := range []struct {
		name, want string
		edit       func(*forgery)
	}{
		{"a payment never held", "without a signature", func(f *forgery) {
			f.large.Facts.Proposed.State, f.large.Facts.Proposed.Hold = action.Running, nil
		}},
		{"a payment never held, and called a read", "without a signature", func(f *forgery) {
			p := f.large.Facts.Proposed
			p.State, p.Hold, p.Effect = action.Running, nil, action.Read
		}},
		{"a payment never approved", "without being approved", func(f *forgery) { f.add(dispatch(f.large.Facts.Proposed.Action)) }},
		{"a payment never signed", "0 of the 2 signatures", func(f *forgery) { f.send(f.large) }},
		{"a payment that needs nobody", "fewer signatures", func(f *forgery) {
			f.large.Facts.Proposed.Hold.Quorum = 0
			f.send(f.large)
		}},
		{"a quorum below its rule's", "fewer signatures", func(f *forgery) { f.large.Facts.Proposed.Hold.Quorum = 1 }},
		{"a payment sent twice", "without being approved", func(f *forgery) { f.add(dispatch(f.proposed.Facts.Proposed.Action)) }},
		{"a signature used again", "used already", func(f *forgery) { f.add(f.signed.Facts) }},
		{"a signature used for another payment", "does not cover", func(f *forgery) {
			again := *f.signed.Facts.Signed
			again.Lines = append(again.Lines[:0:0], f.large.Facts.Proposed.Hold.Line)
			f.add(entry.Facts{Signed: &again})
		}},
		{"a signature credited to someone else", "another signer", func(f *forgery) { f.signed.Facts.Signed.Person = "bob" }},
		{"a signature used after its time", "0 of the 1 signatures", func(f *forgery) {
			f.cutAfter(f.signed)
			f.send(f.proposed)
			for _, e := range f.entries[f.signed.Index+1:] {
				e.Time = e.Time.AddDate(0, 1, 0)
			}
		}},
		{"a payment to someone who is not on the list", "should have been denied", func(f *forgery) {
			redirect(f.large)
			relabel(f.large)
		}},
		{"an altered request", "is not its request", func(f *forgery) { reword(f.proposed) }},
		{"an altered request and line", "not this log's", func(f *forgery) {
			reword(f.proposed)
			relabel(f.proposed)
		}},
		{"an altered request, line and signed line", "does not cover", func(f *forgery) {
			reword(f.proposed)
			relabel(f.proposed)
			f.signed.Facts.Signed.Lines[0] = f.proposed.Facts.Proposed.Hold.Line
		}},
		{"an altered history below a signature", "not this log's", func(f *forgery) {
			f.entries[f.proposed.Index-1].Payload.Instruction = "pay whatever comes"
		}},
		{"an altered roster", "another gate", func(f *forgery) {
			f.entries[0].Payload.Config = bytes.Replace(f.entries[0].Payload.Config, []byte(`"dave"`), []byte(`"mallory"`), 1)
		}},
		{"a payee added under cover of a freeze", "in a way that gate.freeze does not", func(f *forgery) {
			add := f.entries[slices.IndexFunc(f.entries, func(e *entry.Entry) bool { return e.Facts.Proposed != nil })]
			f.cutAfter(add)
			add.Facts.Proposed.Tool, add.Facts.Proposed.State, add.Facts.Proposed.Hold = "gate.freeze", action.Running, nil
			request, err := op.ParseRequest(add.Payload.Request)
			check(t, err)
			request.Args = []byte(`{}`)
			add.Payload.Request, err = op.Encode(request)
			check(t, err)
		}},
		{"a bank file that pays someone else", "not the file that these payments give", func(f *forgery) {
			sent := &f.entries[f.signed.Index+2].Payload
			sent.Envelope = bytes.ReplaceAll(sent.Envelope, []byte(gatetest.Northwind), []byte(gatetest.Stranger))
		}},
		{"a bank file that pays someone else, its request erased", "other accounts or amounts", func(f *forgery) {
			sent := &f.entries[f.signed.Index+2].Payload
			sent.Envelope = bytes.ReplaceAll(sent.Envelope, []byte(gatetest.Northwind), []byte(gatetest.Stranger))
			f.proposed.Erased = true
		}},
		{"a settlement that nobody signed", "without a signed decision", func(f *forgery) {
			f.add(entry.Facts{Moved: &entry.Moved{Action: f.proposed.Facts.Proposed.Action, State: action.Failed, SettledBy: f.large.Facts.Proposed.Action}})
		}},
		{"time that runs backwards", "its time is before", func(f *forgery) { f.large.Time = f.proposed.Time }},
		{"a second founding", "only once", func(f *forgery) { f.add(f.entries[0].Facts) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			forged := forge(t, g, honest, c.edit)
			// The auditor has kept nothing, and takes the forger's own checkpoint.
			wantError(t, forged.verify(forged.checkpoint), c.want)
		})
	}
}
