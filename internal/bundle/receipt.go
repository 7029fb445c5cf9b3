package bundle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/transparency-dev/formats/proof"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

const receiptHeader = "c2sp.org/tlog-proof@"

// Receipt returns a C2SP proof of an entry. Its extra data is the leaf and then, if asked for, the facts.
func Receipt(e *entry.Sealed, withFacts bool, path audit.Proof, checkpoint []byte) []byte {
	receipt := proof.TLogProof{Index: uint64(e.Index), Checkpoint: checkpoint, ExtraData: e.Leaf()}
	if withFacts {
		receipt.ExtraData = append(receipt.ExtraData, e.Facts...)
	}
	for _, h := range path {
		receipt.Hashes = append(receipt.Hashes, h)
	}
	return receipt.Marshal()
}

func verifyReceipt(file []byte, key string) (*Report, error) {
	var receipt proof.TLogProof
	if err := receipt.Unmarshal(file); err != nil {
		return nil, err
	}
	head, err := openCheckpoint(receipt.Checkpoint, key)
	if err != nil {
		return nil, err
	}
	if len(receipt.ExtraData) < audit.LeafBytes {
		return nil, errors.New("it does not hold the leaf that it proves")
	}
	leaf, facts, index := receipt.ExtraData[:audit.LeafBytes], receipt.ExtraData[audit.LeafBytes:], int64(receipt.Index)
	var path audit.Proof
	for _, h := range receipt.Hashes {
		path = append(path, h)
	}
	if !head.Includes(index, audit.LeafHash(leaf), path) {
		return nil, fmt.Errorf("entry %d: %w", index, errNotIncluded)
	}
	r := &Report{Name: op.GateKeys{Log: key}.Origin(), Size: head.Size, Checkpoint: string(receipt.Checkpoint), Entries: 1, Limits: []string{
		"what was asked for, who signed, or what happened later; `countersign audit bundle` has the story",
	}}
	what := "The log has this entry. The receipt has only its hashes, which a bundle or an export can match."
	if len(facts) > 0 {
		var f entry.Facts
		if action.Sum(facts) != action.Hash(leaf[17:49]) || json.Unmarshal(facts, &f) != nil {
			return nil, fmt.Errorf("entry %d: its facts are not the ones that were recorded", index)
		}
		switch {
		case f.Proposed != nil:
			r.Action, r.State = f.Proposed.Action, f.Proposed.State
		case f.Moved != nil:
			r.Action, r.State = f.Moved.Action, f.Moved.State
		case f.Dispatched == nil:
			return nil, fmt.Errorf("entry %d gives no action its state", index)
		}
		if what = fmt.Sprintf("Action %s was %s.", r.Action, r.State); f.Dispatched != nil {
			what = fmt.Sprintf("These actions started: %s.", f.Dispatched.Actions)
		}
	}
	r.Story = []Event{{index, time.UnixMicro(int64(binary.BigEndian.Uint64(leaf[9:]))).UTC(), what}}
	return r, nil
}
