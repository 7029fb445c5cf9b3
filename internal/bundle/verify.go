package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Verify checks a bundle or a receipt, however it was saved, against the key that signs the log's checkpoints.
func Verify(file []byte, kinds op.Kinds, key string) (*Report, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	file = append(bytes.TrimSpace(bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))), '\n')
	if bytes.HasPrefix(file, []byte(receiptHeader)) {
		return verifyReceipt(file, key)
	}
	p, err := prove(file, key)
	if err != nil {
		return nil, err
	}
	excerpt, err := p.replay(kinds, key)
	if err != nil {
		return nil, err
	}
	if excerpt.Action(p.Action) == nil {
		return nil, fmt.Errorf("it does not hold the proposal of action %s", p.Action)
	}
	return p.report(excerpt)
}

func (p *proved) replay(kinds op.Kinds, key string) (*state.Excerpt, error) {
	excerpt := state.NewExcerpt(kinds, p.roots)
	for _, e := range p.entries {
		if err := excerpt.Add(e); err != nil {
			return nil, fmt.Errorf("entry %d: %w", e.Index, err)
		}
	}
	if excerpt.Head().OwnKeys().Log != key {
		return nil, errors.New("its entries do not make this key the log's")
	}
	return excerpt, nil
}

// VerifyRotation checks, in a bundle of rotations, that the log with this identity took this key by a rotation at
// or after an index. Without the configuration, which only people are given, the signers cannot be checked.
func VerifyRotation(file []byte, kinds op.Kinds, identity, key string, since int64) (signersChecked bool, err error) {
	p, err := prove(file, key)
	if err != nil {
		return false, err
	}
	if first := p.entries[0]; first.Index != 0 || first.Hash.String() != identity {
		return false, errors.New("its rotations are another log's")
	}
	if signersChecked = !p.entries[0].Erased; signersChecked {
		if _, err := p.replay(kinds, key); err != nil {
			return false, err
		}
	}
	for _, e := range p.entries {
		if e.Facts.Proposed == nil {
			continue
		}
		a, err := state.Fold(slices.DeleteFunc(slices.Clone(p.entries), func(other *entry.Entry) bool { return !slices.Contains(other.Facts.Actions(), e.Facts.Proposed.Action) })...)
		if err != nil {
			return false, err
		}
		if change := a.Change(); change != nil && change.Rotate != nil && change.Rotate.Log == key && a.State == action.Succeeded && a.Dispatch() != nil && a.Latest().Index >= since {
			return signersChecked, nil
		}
	}
	return false, errors.New("its log has no signed rotation to that key")
}
