package audit

import (
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Proof is an RFC 6962 proof of inclusion or of consistency.
type Proof []action.Hash

// NewProof takes what package tlog has proved.
func NewProof(hashes []tlog.Hash) Proof {
	proof := make(Proof, len(hashes))
	for i, h := range hashes {
		proof[i] = action.Hash(h)
	}
	return proof
}

func (p Proof) hashes() []tlog.Hash {
	hashes := make([]tlog.Hash, len(p))
	for i, h := range p {
		hashes[i] = tlog.Hash(h)
	}
	return hashes
}

// Includes reports whether the log at this checkpoint has a leaf of this hash at this index.
func (c Checkpoint) Includes(index int64, leaf action.Hash, p Proof) bool {
	return tlog.CheckRecord(p.hashes(), c.Size, tlog.Hash(c.Root), index, tlog.Hash(leaf)) == nil
}

// Extends reports whether the log at this checkpoint begins with the log at an earlier one.
func (c Checkpoint) Extends(earlier Checkpoint, p Proof) bool {
	return tlog.CheckTree(p.hashes(), c.Size, tlog.Hash(c.Root), earlier.Size, tlog.Hash(earlier.Root)) == nil
}

// LeafHash returns the Merkle hash of a leaf.
func LeafHash(leaf []byte) action.Hash { return action.Hash(tlog.RecordHash(leaf)) }
