package entry_test

import (
	"crypto/sha256"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// rfc6962 is the tree hash of section 2.1, over leaves that are hashed already.
func rfc6962(leaves []action.Hash) action.Hash {
	if len(leaves) == 1 {
		return leaves[0]
	}
	k := 1
	for 2*k < len(leaves) {
		k *= 2
	}
	left, right := rfc6962(leaves[:k]), rfc6962(leaves[k:])
	return sha256.Sum256(slices.Concat([]byte{1}, left[:], right[:]))
}

func TestRootIsRFC6962(t *testing.T) {
	var (
		grown, reloaded entry.Tree
		leaves          []action.Hash
		stored          []tlog.Hash
	)
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for size := int64(1); size <= 260; size++ {
		leaves = append(leaves, sha256.Sum256([]byte{0, byte(size), byte(size >> 8)}))
		for _, tree := range []*entry.Tree{&grown, &reloaded} {
			hashes, err := tree.Append(leaves[size-1])
			if err != nil {
				t.Fatal(err)
			}
			if root, err := tree.Root(); err != nil || root != rfc6962(leaves) {
				t.Fatalf("at size %d the root is %s, %v; want %s", size, root, err, rfc6962(leaves))
			}
			if tree == &grown {
				stored = append(stored, hashes...)
			}
		}
		var err error
		if reloaded, err = entry.LoadTree(size, read); err != nil {
			t.Fatal(err)
		}
	}
}
