// Package audit is what leaves the gate as evidence: signed checkpoints in the
// C2SP format, and the layout of an export.
package audit

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// The files of an export.
const (
	CheckpointFile = "checkpoint"
	EntriesFile    = "entries.jsonl"
)

// NotAnExport explains a failure to open one of those files.
func NotAnExport(err error) error {
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the folder has no file %s", missing.Path)
	}
	return fmt.Errorf("this is not an export; make one with `countersign audit export DIR`: %w", err)
}

// A Checkpoint is the gate's word that its log had this root at this size.
type Checkpoint struct {
	Size int64
	Root action.Hash
}

// NewSigner returns the signer for the log of this name, and the key that verifies it.
func NewSigner(name string, key ed25519.PrivateKey) (note.Signer, string, error) {
	verifying, err := note.NewEd25519VerifierKey(name, key.Public().(ed25519.PublicKey))
	if err != nil {
		return nil, "", err
	}
	// A signing key is written as its verifying key is, with the seed in place of the public half.
	const algorithmEd25519 = 1
	nameAndHash := strings.SplitN(verifying, "+", 3)[:2]
	signer, err := note.NewSigner("PRIVATE+KEY+" + strings.Join(nameAndHash, "+") + "+" + base64.StdEncoding.EncodeToString(append([]byte{algorithmEd25519}, key.Seed()...)))
	return signer, verifying, err
}

// Sign returns the signed checkpoint of a committed tree.
func Sign(signer note.Signer, tree *entry.Tree) ([]byte, error) {
	root, err := tree.Root()
	if err != nil {
		return nil, err
	}
	body := log.Checkpoint{Origin: signer.Name(), Size: uint64(tree.Size()), Hash: root[:]}.Marshal()
	return note.Sign(&note.Note{Text: string(body)}, signer)
}

// Open checks a signed checkpoint against the log's verifying key.
func Open(signed []byte, key string) (Checkpoint, error) {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return Checkpoint{}, errors.New("the key is not a log key; `countersign audit key` prints one, like name+1a2b3c4d+AbCd…")
	}
	parsed, _, opened, err := log.ParseCheckpoint(signed, verifier.Name(), verifier)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("it is not a checkpoint signed by this key: %w", err)
	}
	// Base64 has spare bits, in which a changed byte would otherwise go unseen.
	_, err = base64.StdEncoding.Strict().DecodeString(opened.Sigs[0].Base64)
	if err != nil || len(parsed.Hash) != len(action.Hash{}) || parsed.Size < 1 || parsed.Size > math.MaxInt64 {
		return Checkpoint{}, errors.New("it is not a well-formed checkpoint")
	}
	return Checkpoint{int64(parsed.Size), action.Hash(parsed.Hash)}, nil
}
