package verify_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"slices"
	"testing"
	"testing/fstest"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/verify"
)

// newKeys has the rogue sign its checkpoints with a new key.
func (r *rogue) newKeys(name string) op.GateKeys {
	public, private, err := ed25519.GenerateKey(nil)
	check(r.t, err)
	keys := op.GateKeys{Token: public}
	r.signer, keys.Log, err = audit.NewSigner(name, private)
	check(r.t, err)
	return keys
}

func (r *rogue) rotation() (arguments, key string) {
	keys := r.newKeys("test.example/gate")
	encoded, err := op.Encode(keys)
	check(r.t, err)
	return string(encoded), keys.Log
}

func TestKeyAndCheckpointMayBeOfAnyPointInTheChain(t *testing.T) {
	b := keepBooks(t)
	r := b.from(t, 0)
	retired := r.signer
	keys, checkpoints := []string{b.key}, [][]byte{b.checkpoint}
	for range 2 {
		arguments, key := r.rotation()
		r.govern("gate.rotate_keys", arguments)
		keys, checkpoints = append(keys, key), append(checkpoints, r.export().checkpoint)
	}
	e := r.export()
	for i := range keys {
		for j, kept := range checkpoints {
			e.key = keys[i]
			report, err := e.report(kept)
			if check(t, err); len(report.Keys) != 3 || report.KeyOnlyNamed != (i != j && i != 2) {
				t.Errorf("with key %d and checkpoint %d the report is %+v", i, j, report)
			}
		}
	}
	r.signer = retired
	wantError(t, r.export().verify(b.checkpoint), "the export's checkpoint")
	wantError(t, e.verify(r.export().checkpoint), "a key that the log did not have at")
	wantError(t, b.verify(checkpoints[1]), "rolled back to before that key")

	r = b.from(t, 0)
	arguments, _ := r.rotation()
	wantError(t, r.export().verify(b.checkpoint), "the export's checkpoint")
	r.force(r.call(action.Held, r.person("alice"), "gate.rotate_keys", arguments))
	wantError(t, r.export().verify(b.checkpoint), "0 of the 1 signatures")
}

func TestSuccessorIsReportedAndHidesNoRollback(t *testing.T) {
	b := keepBooks(t)
	succeed := func(anchor func(*rogue) []byte) (r *rogue, before []byte) {
		r = b.from(t, b.unpaid)
		before = r.export().checkpoint
		r.s.Succeed(entry.Restored{Anchor: string(anchor(r)), Keys: r.newKeys("test.example/gate/2")}, entropy(), []action.ID{r.latest("pay")})
		return r, before
	}
	r, before := succeed(func(*rogue) []byte { return b.checkpoint })
	for _, frozen := range []bool{true, false} {
		e := r.export()
		for _, kept := range [][]byte{before, e.checkpoint} {
			report, err := e.report(kept)
			check(t, err)
			if s := report.Successors; len(s) != 1 || s[0].Entry != int64(b.unpaid) || s[0].Lost != int64(len(b.lines())-b.unpaid) || s[0].Frozen != frozen || report.Actions[action.Unknown] != 1 {
				t.Errorf("the report is %+v", report)
			}
		}
		wantError(t, e.verify(b.checkpoint), "rolled back")
		if frozen {
			r.govern("gate.unfreeze", `{}`)
			for r.s.Size <= int64(len(b.lines())) { // so that the successor is the longer
				r.call(action.Denied, r.person("alice"), "none", `{}`)
			}
		}
	}

	r, before = succeed(func(*rogue) []byte { return b.checkpoint })
	r.s.Freeze, r.s.Restored = action.ID{}, 0
	r.read("a.pdf")
	wantError(t, r.export().verify(before), "the task has ended")

	r, before = succeed(func(*rogue) []byte { return b.checkpoint })
	r.s.Freeze = action.ID{}
	r.start()
	r.read("a.pdf")
	wantError(t, r.export().verify(before), "frozen")

	r, before = succeed(func(r *rogue) []byte {
		r.newKeys("test.example/gate")
		return r.export().checkpoint
	})
	wantError(t, r.export().verify(before), "a successor cites a checkpoint by the key before it")
}

func TestDemandedWitnessMustHaveCosigned(t *testing.T) {
	e := small(t)
	witness := func() (key string, line []byte) {
		private, public, err := note.GenerateKey(rand.Reader, "witness.example")
		check(t, err)
		signer, err := cosignature.NewSignerForCosignatureV1(private)
		check(t, err)
		text := e.checkpoint[:slices.Index(e.checkpoint, "—"[0])-1]
		signed, err := note.Sign(&note.Note{Text: string(text)}, signer)
		check(t, err)
		key, err = cosignature.VKeyToCosignatureV1(public)
		check(t, err)
		return key, signed[len(text)+1:]
	}
	key, line := witness()
	other, _ := witness()
	demand := func(kept []byte, keys ...string) (*verify.Report, error) {
		files := fstest.MapFS{audit.EntriesFile: {Data: e.entries}, audit.CheckpointFile: {Data: e.checkpoint}}
		return verify.Check{Kinds: app.Kinds, Key: e.key, Kept: verify.One(kept), Witnesses: keys}.Export(files)
	}
	cosigned := slices.Concat(e.checkpoint, line)
	check(t, e.verify(cosigned))
	report, err := demand(cosigned, key)
	if check(t, err); report.Witnessed != report.Entries {
		t.Errorf("the report is %+v", report)
	}
	_, err = demand(e.checkpoint, key)
	wantError(t, err, "not cosigned")
	_, err = demand(cosigned, key, other)
	wantError(t, err, "not cosigned")
}
