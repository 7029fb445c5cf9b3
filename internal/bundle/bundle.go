// Package bundle is the evidence of one action that verifies alone and offline: a receipt, which proves
// one entry, and a bundle, which proves the action's story. It imports no server code.
package bundle

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/signature"
)

const format = "countersign-bundle/v1"

// A Bundle is some entries of a log, in order, each with its proof under one checkpoint.
type Bundle struct {
	// Action is whose story it tells. One that has only the log's rotations names none.
	Action     action.ID `json:"action,omitzero"`
	Checkpoint string    `json:"checkpoint"`
	Proofs     []Proof   `json:"proofs"`

	Entries []*entry.Sealed `json:"-"`
}

// A Proof ties one entry to the checkpoint.
type Proof struct {
	Path audit.Proof `json:"path"`
	// Pin shows that the history which a signature pins is this log's.
	Pin audit.Proof `json:"pin,omitempty"`
}

// header is the first line. The others are lines of an export.
type header struct {
	Format string `json:"format"`
	Bundle `json:",embed"`
}

// Encode returns the file.
func (b *Bundle) Encode() ([]byte, error) {
	file, err := json.Marshal(header{format, *b})
	file = append(file, '\n')
	for _, e := range b.Entries {
		file = e.AppendLine(file)
	}
	return file, err
}

func parse(file []byte) (*Bundle, error) {
	first, rest, _ := bytes.Cut(file, []byte("\n"))
	var h header
	if err := json.Unmarshal(first, &h, json.RejectUnknownMembers(true)); err != nil || h.Format != format {
		return nil, errors.New("it is neither a bundle nor a receipt, as `countersign audit bundle` and `audit receipt` write them")
	}
	for line := range bytes.Lines(rest) {
		sealed, err := entry.ParseLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", len(h.Entries)+2, err)
		}
		h.Entries = append(h.Entries, sealed)
	}
	if len(h.Entries) != len(h.Proofs) || h.Entries == nil {
		return nil, fmt.Errorf("it has %d entries and %d proofs; it may have been cut short", len(h.Entries), len(h.Proofs))
	}
	return &h.Bundle, nil
}

// proved is a bundle whose entries are all in the log.
type proved struct {
	*Bundle
	head    audit.Checkpoint
	entries []*entry.Entry
	// roots are those that its signatures pin, by size.
	roots map[int64]action.Hash
}

func prove(file []byte, key string) (*proved, error) {
	b, err := parse(file)
	if err != nil {
		return nil, err
	}
	p := &proved{Bundle: b, roots: map[int64]action.Hash{}}
	if p.head, err = openCheckpoint([]byte(b.Checkpoint), key); err != nil {
		return nil, err
	}
	for i, sealed := range b.Entries {
		if err := p.add(sealed, b.Proofs[i]); err != nil {
			return nil, fmt.Errorf("entry %d: %w", sealed.Index, err)
		}
	}
	return p, nil
}

func (p *proved) add(sealed *entry.Sealed, proof Proof) error {
	if !p.head.Includes(sealed.Index, sealed.Hash(), proof.Path) {
		return errNotIncluded
	}
	e, err := sealed.Open()
	if err != nil {
		return err
	}
	if p.entries = append(p.entries, e); e.Facts.Signed == nil {
		return nil
	}
	statement, err := signature.ParseStatement(e.Facts.Signed.Statement)
	if err == nil && statement.LogSize <= e.Index && p.head.Extends(audit.Checkpoint{Size: statement.LogSize, Root: statement.LogRoot}, proof.Pin) {
		p.roots[statement.LogSize] = statement.LogRoot
	}
	return err
}

var errNotIncluded = errors.New("it is not in the log that the checkpoint was signed for")

// openCheckpoint lets no earlier key vouch for a later one: anyone can write a log that names a key and then replaces it.
func openCheckpoint(signed []byte, key string) (audit.Checkpoint, error) {
	head, err := audit.Open(signed, key)
	if err != nil {
		return head, fmt.Errorf("its checkpoint: %w; if the log's key has changed, give the one that `countersign audit key` printed when this file was made", err)
	}
	return head, nil
}
