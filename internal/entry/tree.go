package entry

import (
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Tree is the right edge of the log's Merkle tree: all that is needed to
// append a leaf and to compute the root. The zero Tree is empty, and a copy is independent.
type Tree struct {
	size int64
	// edge holds the newest complete subtree of each height.
	edge [48]tlog.Hash
}

// LoadTree rebuilds the edge of a tree of the given size from its stored hashes.
func LoadTree(size int64, stored tlog.HashReader) (Tree, error) {
	t := Tree{size: size}
	var indexes []int64
	for level := 0; size>>level > 0; level++ {
		indexes = append(indexes, tlog.StoredHashIndex(level, size>>level-1))
	}
	hashes, err := stored.ReadHashes(indexes)
	copy(t.edge[:], hashes)
	return t, err
}

// Size returns the number of leaves.
func (t *Tree) Size() int64 { return t.size }

// Append adds a leaf. It returns the hashes to store with it: its own, then
// that of each subtree that it completes.
func (t *Tree) Append(leaf action.Hash) ([]tlog.Hash, error) {
	hashes, err := tlog.StoredHashesForRecordHash(t.size, tlog.Hash(leaf), t)
	if err == nil {
		copy(t.edge[:], hashes)
		t.size++
	}
	return hashes, err
}

// Root returns the RFC 6962 root.
func (t *Tree) Root() (action.Hash, error) {
	root, err := tlog.TreeHash(t.size, t)
	return action.Hash(root), err
}

// ReadHashes implements tlog.HashReader for the hashes on the edge.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		if n != t.size>>level-1 {
			return nil, fmt.Errorf("hash %d is not on the edge of a tree of %d leaves", index, t.size)
		}
		hashes[i] = t.edge[level]
	}
	return hashes, nil
}
