package gate_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/verify"
)

// How much an editor of the database recomputes to cover an edit.
type diligence int

const (
	noHashes diligence = iota
	entryHashes
	// everyHash includes the line that people sign.
	everyHash
)

var editors = map[string]diligence{"no hashes": noHashes, "the entry's hashes": entryHashes, "every hash": everyHash}

// editProposal rewrites the first entry of an action in the database.
func editProposal(t *testing.T, g *gatetest.Gate, id string, recompute diligence, edit func(*entry.Entry)) {
	t.Helper()
	parsed, err := action.ParseID(id)
	check(t, err)
	db, stored := g.DB(), entry.Sealed{Index: parsed.Index()}
	var facts, payload, salt, hashes []byte
	check(t, db.QueryRow(`SELECT at, facts, payload, salt, hashes FROM entries WHERE idx = $1`, stored.Index).Scan(&stored.Time, &facts, &payload, &salt, &hashes))
	stored.Facts, stored.Payload, stored.Salt = facts, payload, action.Salt(salt)
	stored.PayloadHash = action.SaltedSum(stored.Salt, payload)
	e, err := stored.Open()
	check(t, err)

	edit(e)
	if recompute == everyHash {
		p := e.Facts.Proposed
		line, err := signature.LineFor(p.Action, e.Payload.Definition, e.Payload.RequestSalt, e.Payload.Request)
		check(t, err)
		p.Hold.Line = line
	}
	edited, err := e.Seal(stored.Salt)
	check(t, err)
	if e.Hash == stored.Hash() {
		t.Fatal("the edit changed nothing")
	}
	if recompute == noHashes {
		edited.PayloadHash = stored.PayloadHash
	} else {
		copy(hashes, e.Hash[:])
	}
	_, err = db.Exec(`UPDATE entries SET facts = $1, payload = $2, payload_hash = $3, hashes = $4 WHERE idx = $5`,
		[]byte(edited.Facts), []byte(edited.Payload), edited.PayloadHash[:], hashes, stored.Index)
	check(t, err)
}

// raise makes a request that the gate would have held just as readily.
func raise(e *entry.Entry) {
	e.Payload.Request = bytes.ReplaceAll(e.Payload.Request, []byte(large), []byte("19000.00"))
}

func wantExposed(t *testing.T, g *gatetest.Gate) {
	t.Helper()
	dir, checkpoint := g.Export("alice")
	if _, err := verify.Export(os.DirFS(dir), app.Kinds, g.LogKey, []byte(checkpoint)); err == nil {
		t.Fatal("the edited log verifies")
	}
}

func TestRequestEditedBetweenSignatures(t *testing.T) {
	t.Parallel()
	for name, recompute := range editors {
		t.Run(name, func(t *testing.T) {
			g, agent := payables(t)
			id := hold(agent, northwind, large, "A1")
			g.Sign("held", "alice", id)
			// Bob has read the true request by the time of the edit.
			honest := g.Signature("bob", g.Statement("bob", id), id)
			editProposal(t, g, id, recompute, raise)

			actions, err := g.As("bob").Submit(t.Context(), honest)
			if recompute == everyHash {
				wantError(t, err, "bad_signature does not cover")
				// If he reads and signs the new request instead, he is alone in that.
				g.Restart()
				g.Sign("held", "bob", id)
			} else {
				check(t, err)
				gatetest.Want(t, &actions[0], "denied changed")
			}
			g.WantPaid()
			wantExposed(t, g)
		})
	}
}

func TestRequestEditedAfterApproval(t *testing.T) {
	t.Parallel()
	for name, recompute := range editors {
		t.Run(name, func(t *testing.T) {
			g, agent := payables(t)
			id := hold(agent, northwind, large, "A1")
			g.Sign("held", "alice", id)
			g.CrashWhileSigning(gatetest.AfterApproval, "bob", id)
			editProposal(t, g, id, recompute, raise)
			g.Restart()

			want := "denied changed"
			if recompute == everyHash {
				want = "denied bad_signature"
			}
			g.Await(want, "alice", id)
			g.WantPaid()
			wantExposed(t, g)
		})
	}
}

func TestQuorumLoweredInTheDatabase(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, large, "A1")
	hold(agent, contoso, "5.00", "B1") // the seal alone would expose an edit of the last entry
	editProposal(t, g, id, everyHash, func(e *entry.Entry) { e.Facts.Proposed.Hold.Quorum = 1 })
	g.Restart()
	g.Sign("held", "alice", id)
	g.WantPaid()
}

func TestApprovalMarkedInTheDatabase(t *testing.T) {
	t.Parallel()
	for want, query := range map[string]string{
		"held": `UPDATE actions SET state = 'approved' WHERE idx = $1`,
		// With the signature and approval of another action.
		"denied bad_signature": `UPDATE actions SET state = 'approved', later = (SELECT substr(later, 1, 16) FROM actions WHERE state = 'submitted') WHERE idx = $1`,
	} {
		t.Run(want, func(t *testing.T) {
			g, agent := payables(t)
			g.Sign("submitted", "alice", hold(agent, contoso, "5.00", "B1"))
			id, err := action.ParseID(hold(agent, northwind, "100.00", "A1"))
			check(t, err)
			// The sweep that sends this one has looked at the marked one too.
			later := hold(agent, contoso, "6.00", "B2")
			g.CrashWhileSigning(gatetest.AfterApproval, "alice", later)
			_, err = g.DB().Exec(query, id.Index())
			check(t, err)
			g.Restart()
			g.Await("submitted", "alice", later)
			g.Await(want, "alice", id.String())
			g.WantPaid(contoso+" 5.00", contoso+" 6.00")
		})
	}
}
