package witness_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/witness"
	"github.com/countersign-gate/countersign/internal/witness/witnesstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func logKey(t *testing.T) (note.Signer, string) {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, key, err := audit.NewSigner("test.example/gate", private)
	check(t, err)
	return signer, key
}

// cosign offers a log that has an entry for each letter.
func cosign(t *testing.T, w *witness.Witness, signer note.Signer, letters string) error {
	var tree entry.Tree
	var stored []tlog.Hash
	for _, letter := range letters {
		hashes, err := tree.Append(action.Sum([]byte{byte(letter)}))
		check(t, err)
		stored = append(stored, hashes...)
	}
	signed, err := audit.Sign(signer, &tree)
	check(t, err)
	_, err = w.Cosign(t.Context(), signed, tree.Size(), func(old int64) (tlog.TreeProof, error) {
		return tlog.ProveTree(tree.Size(), old, tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
			for _, i := range indexes {
				hashes = append(hashes, stored[i])
			}
			return hashes, nil
		}))
	})
	return err
}

func TestOnlyALogThatGrowsIsCosigned(t *testing.T) {
	for _, old := range []bool{false, true} {
		signer, key := logKey(t)
		fake := witnesstest.Start(t)
		fake.Old.Store(old)
		check(t, fake.Follow(key))
		spec := config.WitnessSpec{URL: fake.URL, Key: fake.Key}
		running := witness.New(spec)
		check(t, cosign(t, running, signer, "abc"))
		fake.LoseReplies.Store(true)
		if err := cosign(t, running, signer, "abcd"); err == nil || fake.Size() != 4 {
			t.Fatalf("with its reply lost: %v, and the witness holds %d", err, fake.Size())
		}
		fake.LoseReplies.Store(false)
		check(t, cosign(t, running, signer, "abcde"))
		check(t, cosign(t, witness.New(spec), signer, "abcde"))
		for _, other := range []string{"abcd", "abcdX", "abXdefg"} {
			for _, w := range []*witness.Witness{running, witness.New(spec)} {
				err := cosign(t, w, signer, other)
				if conflict, ok := errors.AsType[*witness.Conflict](err); !ok || conflict.Size != 5 {
					t.Errorf("%s: got %v; want a conflict with 5 entries", other, err)
				}
			}
		}
	}
}

func TestAWitnessThatIsSetUpWronglyIsNoConflict(t *testing.T) {
	signer, key := logKey(t)
	_, otherKey := logKey(t)
	fake := witnesstest.Start(t)
	w := witness.New(config.WitnessSpec{URL: fake.URL, Key: witnesstest.Start(t).Key})
	for _, step := range []struct{ follows, want string }{{"", "404"}, {otherKey, "403"}, {key, "no cosignature by the key"}} {
		if step.follows != "" {
			check(t, fake.Follow(step.follows))
		}
		if err := cosign(t, w, signer, "abc"); !strings.Contains(fmt.Sprint(err), step.want) {
			t.Errorf("got %v; want %s", err, step.want)
		}
	}
}
