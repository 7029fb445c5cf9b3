package verify

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/transparency-dev/formats/log"
	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
)

// A Kept is a signed checkpoint that the auditor holds.
type Kept struct {
	// Name is how an error speaks of it.
	Name   string
	Signed []byte
	// Stray marks one that may be another log's. It counts only if a key of this log signed it.
	Stray bool
}

// A Keeper yields the checkpoints that were kept of the gate with this identity. The log must agree with every one.
type Keeper func(identity action.Hash) iter.Seq2[Kept, error]

// One is the Keeper of a single checkpoint.
func One(signed []byte) Keeper {
	return func(action.Hash) iter.Seq2[Kept, error] {
		return func(yield func(Kept, error) bool) { yield(Kept{Name: "your checkpoint", Signed: signed}, nil) }
	}
}

// sizeOf returns the size that a checkpoint claims, or zero if it is none.
func sizeOf(signed []byte) int64 {
	var claimed log.Checkpoint
	if _, err := claimed.Unmarshal(signed); err != nil || claimed.Size > math.MaxInt64 {
		return 0
	}
	return int64(claimed.Size)
}

// verifiers reads the witnesses' keys, and finds a mistyped key before the long work.
func (c Check) verifiers() (witnesses []note.Verifier, err error) {
	if _, err := note.NewVerifier(c.Key); err != nil {
		return nil, errors.New("the key is not a log key; `countersign audit key` prints one, like name+1a2b3c4d+AbCd…")
	}
	for _, key := range c.Witnesses {
		witness, err := cosignature.NewVerifierForCosignatureV1(key)
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a witness's key; give it as the configuration has it", key)
		}
		witnesses = append(witnesses, witness)
	}
	return witnesses, nil
}

var errNotCosigned = errors.New("the checkpoint is not cosigned by each witness that you named")

// Cosigned demands the witnesses' cosignatures of a checkpoint that is not an export's.
func (c Check) Cosigned(signed []byte) error {
	witnesses, err := c.verifiers()
	if err == nil && !cosigned(signed, witnesses) {
		return errNotCosigned
	}
	return err
}

// cosigned reports whether each of these witnesses has cosigned a checkpoint.
func cosigned(signed []byte, witnesses []note.Verifier) bool {
	return !slices.ContainsFunc(witnesses, func(witness note.Verifier) bool {
		_, err := note.Open(signed, note.VerifierList(witness))
		return err != nil
	})
}

// checkCheckpoints holds the log, once folded, against the export's checkpoint, which it returns, and against those that were kept.
func (v *verification) checkCheckpoints(signed []byte, witnesses []note.Verifier) (head audit.Checkpoint, err error) {
	r, size := &v.report, v.store.tree.Size()
	if size == 0 {
		return head, errors.New("the export has no entries")
	}
	if !slices.ContainsFunc(r.Keys, func(k Key) bool { return k.Key == v.Key }) {
		return head, errors.New("the export's checkpoint: it is not a checkpoint signed by this key, and the log never had this key: it is another log, or was rolled back to before that key")
	}
	key := r.keyAt(max(1, sizeOf(signed)))
	head, err = audit.Open(signed, key)
	switch root, _ := v.store.Root(size); {
	case err != nil:
		return head, fmt.Errorf("the export's checkpoint: %w", err)
	case size != head.Size:
		return head, fmt.Errorf("the export has %d entries, and its checkpoint says %d", size, head.Size)
	case root != head.Root:
		return head, errors.New("the entries are not the ones that the export's checkpoint was signed for")
	}
	r.KeyOnlyNamed = key != v.Key
	for kept, err := range v.Kept(v.auditor.Head().Identity) {
		if err == nil {
			err = v.checkKept(kept, witnesses)
		}
		if err != nil {
			return head, err
		}
	}
	switch {
	case r.Protected == 0:
		return head, errors.New("none of your checkpoints is of this log")
	case witnesses != nil && r.Witnessed == 0:
		return head, errNotCosigned
	}
	return head, nil
}

func (v *verification) checkKept(kept Kept, witnesses []note.Verifier) error {
	r := &v.report
	var own audit.Checkpoint
	var err error
	signer := slices.IndexFunc(r.Keys, func(k Key) bool {
		own, err = audit.Open(kept.Signed, k.Key)
		return err == nil
	})
	switch {
	case signer < 0 && kept.Stray:
		return nil
	case signer < 0 && sizeOf(kept.Signed) > 0:
		return fmt.Errorf("%s is not signed by any key that this log has had: it is damaged or another log's, or the log was rolled back to before that key", kept.Name)
	case signer < 0:
		return fmt.Errorf("%s: %w", kept.Name, err)
	}
	for _, successor := range r.Successors {
		if r.Keys[signer].From <= successor.Entry && own.Size > successor.Entry {
			return fmt.Errorf("%s covers %d entries, and the log was rolled back to %d and restored as %s, so the rest are lost; to check what remains, bring a checkpoint of that successor",
				kept.Name, own.Size, successor.Entry, successor.Name)
		}
	}
	switch root, known := v.store.Root(own.Size); {
	case !known:
		return fmt.Errorf("%s covers %d entries and the export only %d: the log was rolled back, or this export is older than the checkpoint", kept.Name, own.Size, v.store.tree.Size())
	case root != own.Root:
		return fmt.Errorf("the first %d entries are not the ones that %s was signed for: the log was rewritten", own.Size, kept.Name)
	case r.keyAt(own.Size) != r.Keys[signer].Key:
		return fmt.Errorf("%s is signed by a key that the log did not have at %d entries", kept.Name, own.Size)
	}
	r.Protected, r.KeyOnlyNamed = max(r.Protected, own.Size), r.KeyOnlyNamed && r.Keys[signer].Key != v.Key
	if witnesses != nil && own.Size > r.Witnessed && cosigned(kept.Signed, witnesses) {
		r.Witnessed = own.Size
	}
	return nil
}
