package bundle_test

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

func wantRefused(t *testing.T, file []byte, key, want string) {
	t.Helper()
	if _, err := bundle.Verify(file, app.Kinds, key); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
}

func TestAnEditedBundleIsRefused(t *testing.T) {
	o := start(t)
	file := o.bundle(o.ours, false)
	for _, c := range [][3]string{
		{`"invoice":"NW-1"`, `"invoice":"NW-2"`, "payload is not the one"},
		{`"state":"submitted"`, `"state":"succeeded"`, "not in the log"},
		{`"action":"` + o.ours, `"action":"` + o.theirs, "does not hold the proposal"},
		{`bundle/v1`, `bundle/v2`, "neither a bundle nor a receipt"},
	} {
		wantRefused(t, []byte(gatetest.Edit(t, string(file), c[0], c[1])), o.LogKey, c[2])
	}
	wantRefused(t, file[:bytes.LastIndexByte(file[:len(file)-1], '\n')], o.LogKey, "cut short")
	wantRefused(t, nil, o.LogKey, "neither")
	wantRefused(t, file, gatetest.StartPayables(t).LogKey, "not a checkpoint signed by this key")
}

// A forgery is a log in the hands of someone who has its key, and the entries that they will show.
type forgery struct {
	log []*entry.Entry
	// proposed is the subject's proposal, and signed has its signatures.
	proposed *entry.Entry
	signed   []*entry.Entry
	shown    map[int64]bool
}

// rewrite ends the log with the proposal and then entries of these facts.
func (f *forgery) rewrite(facts ...entry.Facts) {
	f.log = f.log[:f.proposed.Index+1]
	for _, one := range facts {
		f.shown[int64(len(f.log))] = true
		f.log = append(f.log, &entry.Entry{Index: int64(len(f.log)), Time: f.proposed.Time, Facts: one})
	}
}

func (f *forgery) find(match func(*entry.Entry) bool) *entry.Entry {
	return f.log[slices.IndexFunc(f.log, func(e *entry.Entry) bool { return f.shown[e.Index] && match(e) })]
}

// forge returns the bundle of our payment as edited, with every hash and proof made good.
func (o *office) forge(t *testing.T, export, honest []byte, edit func(*forgery)) []byte {
	t.Helper()
	f, salts := &forgery{shown: map[int64]bool{}}, map[*entry.Entry]action.Salt{}
	for line := range bytes.Lines(export) {
		sealed, err := entry.ParseLine(line)
		check(t, err)
		e, err := sealed.Open()
		check(t, err)
		f.log, salts[e], f.shown[e.Index] = append(f.log, e), sealed.Salt, bytes.Contains(honest, line[:bytes.IndexByte(line, ',')+1])
		if p := e.Facts.Proposed; p != nil && p.Action.String() == o.ours {
			f.proposed = e
		} else if f.proposed != nil && e.Facts.Signed != nil {
			f.signed = append(f.signed, e)
		}
	}
	edit(f)

	var tree entry.Tree
	var stored []tlog.Hash
	b := &bundle.Bundle{Action: f.proposed.Facts.Proposed.Action}
	for _, e := range f.log {
		sealed, err := e.Seal(salts[e])
		check(t, err)
		hashes, err := tree.Append(e.Hash)
		check(t, err)
		if stored = append(stored, hashes...); e.Erased {
			sealed.Payload = nil
		}
		if f.shown[e.Index] {
			b.Entries = append(b.Entries, sealed)
		}
	}
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for _, sealed := range b.Entries {
		path, err := tlog.ProveRecord(tree.Size(), sealed.Index, reader)
		check(t, err)
		var pin tlog.TreeProof
		if signed := f.log[sealed.Index].Facts.Signed; signed != nil {
			statement, err := signature.ParseStatement(signed.Statement)
			check(t, err)
			pin, err = tlog.ProveTree(tree.Size(), statement.LogSize, reader)
			check(t, err)
		}
		b.Proofs = append(b.Proofs, bundle.Proof{Path: audit.NewProof(path), Pin: audit.NewProof(pin)})
	}
	signer, _, err := audit.NewSigner("test.example/gate", ed25519.NewKeyFromSeed(o.Steal("log")))
	check(t, err)
	checkpoint, err := audit.Sign(signer, &tree)
	check(t, err)
	b.Checkpoint = string(checkpoint)
	file, err := b.Encode()
	check(t, err)
	return file
}

func TestAForgerWithTheLogKeyIsCaught(t *testing.T) {
	o := start(t)
	honest := o.bundle(o.ours, false)
	dir, _ := o.Export("alice")
	export, err := os.ReadFile(filepath.Join(dir, audit.EntriesFile))
	check(t, err)
	o.wantTold(o.forge(t, export, honest, func(*forgery) {}), "submitted")

	id, err := action.ParseID(o.ours)
	check(t, err)
	approved := entry.Facts{Moved: &entry.Moved{Action: id, State: action.Approved}}
	isEnrolment := func(e *entry.Entry) bool { return e.Facts.Proposed != nil && e.Facts.Proposed.Governs }
	redirect := func(e *entry.Entry) {
		e.Payload.Request = bytes.ReplaceAll(e.Payload.Request, []byte(gatetest.Northwind), []byte(gatetest.Stranger))
	}
	for _, c := range []struct {
		name, want string
		edit       func(*forgery)
	}{
		{"never held", "ran without one", func(f *forgery) {
			f.proposed.Facts.Proposed.State, f.proposed.Facts.Proposed.Hold = action.Running, nil
		}},
		{"never held, and its request withheld", "ran without one", func(f *forgery) {
			f.proposed.Facts.Proposed.State, f.proposed.Facts.Proposed.Hold, f.proposed.Erased = action.Running, nil, true
		}},
		{"never signed", "without the signatures", func(f *forgery) { f.rewrite(approved) }},
		{"never signed, and said to be lost in a restore", "cannot have been lost", func(f *forgery) {
			f.rewrite(entry.Facts{Moved: &entry.Moved{Action: id, State: action.Unknown, Code: action.Restored}})
		}},
		{"one signature of two", "without the signatures", func(f *forgery) { f.rewrite(f.signed[0].Facts, approved) }},
		{"one signature twice", "used already", func(f *forgery) { f.rewrite(f.signed[0].Facts, f.signed[0].Facts, approved) }},
		{"a quorum below its rule's", "fewer signatures", func(f *forgery) { f.proposed.Facts.Proposed.Hold.Quorum = 1 }},
		{"a quorum below its rule's, and its task's words withheld", "fewer signatures", func(f *forgery) {
			f.rewrite()
			f.proposed.Facts.Proposed.Hold.Quorum, f.log[f.proposed.Facts.Proposed.By.Task.Index()].Erased = 1, true
		}},
		{"a quorum below its rule's, and its task left out", "fewer signatures", func(f *forgery) {
			f.rewrite()
			f.proposed.Facts.Proposed.Hold.Quorum, f.shown[f.proposed.Facts.Proposed.By.Task.Index()] = 1, false
		}},
		{"a quorum below its rule's, and its request withheld", "fewer signatures", func(f *forgery) {
			f.rewrite()
			f.proposed.Facts.Proposed.Hold.Quorum, f.proposed.Erased = 1, true
		}},
		{"never held, and passed off as a read", "not one that read_invoice makes", func(f *forgery) {
			p := f.proposed.Facts.Proposed
			p.Tool, p.State, p.Hold = "read_invoice", action.Running, nil
			f.rewrite(entry.Facts{Moved: &entry.Moved{Action: id, State: action.Succeeded}})
		}},
		{"a payee added under cover of a freeze", "not one that gate.freeze makes", func(f *forgery) {
			f.proposed = f.log[1]
			f.shown[1] = true
			p := f.proposed.Facts.Proposed
			p.Tool, p.State, p.Hold = "gate.freeze", action.Running, nil
			f.rewrite(entry.Facts{Moved: &entry.Moved{Action: p.Action, State: action.Succeeded}})
		}},
		{"another payee", "is not its request", func(f *forgery) { redirect(f.proposed) }},
		{"another payee and line", "not this log's", func(f *forgery) {
			redirect(f.proposed)
			p := f.proposed.Payload
			line, err := signature.LineFor(id, p.Definition, p.RequestSalt, p.Request)
			check(t, err)
			f.proposed.Facts.Proposed.Hold.Line = line
		}},
		{"another history under the signature", "not this log's", func(f *forgery) { f.log[1].Payload.Note = "added since" }},
		{"another kept file", "not the one that the payment names", func(f *forgery) {
			f.rewrite()
			f.find(func(e *entry.Entry) bool { return e.Facts.Kept != nil }).Payload.Document = []byte("other")
		}},
		{"a key enrolled unsigned", "ran without one", func(f *forgery) {
			p := f.find(isEnrolment).Facts.Proposed
			p.State, p.Hold = action.Running, nil
		}},
		{"a key whose enrolment is withheld", "not enrolled", func(f *forgery) { f.find(isEnrolment).Erased = true }},
		{"the configuration withheld", "must come first", func(f *forgery) { f.log[0].Erased = true }},
		{"a settlement that nobody signed", "without a signed decision", func(f *forgery) {
			last := f.log[len(f.log)-1]
			f.shown[last.Index+1] = true
			f.log = append(f.log, &entry.Entry{Index: last.Index + 1, Time: last.Time, Facts: entry.Facts{Moved: &entry.Moved{
				Action: id, State: action.Failed, SettledBy: f.find(isEnrolment).Facts.Proposed.Action,
			}}})
		}},
	} {
		t.Run(c.name, func(t *testing.T) { wantRefused(t, o.forge(t, export, honest, c.edit), o.LogKey, c.want) })
	}
}
