package anchor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// A Sequel is a log key's word that, after Size entries, its log goes on under Key:
// a new one after a rotation or in a successor, or the same one after a move.
type Sequel struct {
	Size int64
	Key  string
}

// No checkpoint can begin so, since a log's name has no space.
const sequelText = "countersign sequel v1\n%d\n%s\n"

// Sequels lie apart, so that finding them lists no checkpoint.
func (l Log) sequels() string { return strings.Replace(l.prefix(), "/", "/sequels/", 1) }

// PutSequel adds a sequel, signed with the log's key.
func (a *Anchor) PutSequel(ctx context.Context, log Log, signer note.Signer, s Sequel) error {
	signed, err := note.Sign(&note.Note{Text: fmt.Sprintf(sequelText, s.Size, s.Key)}, signer)
	if err != nil {
		return err
	}
	return a.store.create(ctx, log.sequels()+rand.Text()+".sequel", signed)
}

// Sequels returns those that the log's key has signed, and passes over everything else.
func (a *Anchor) Sequels(ctx context.Context, log Log) (sequels []Sequel, _ error) {
	verifier, err := note.NewVerifier(log.Key)
	if err != nil {
		return nil, err
	}
	for f, err := range a.store.list(ctx, log.sequels()) {
		if err != nil {
			return nil, err
		}
		signed, err := a.store.read(ctx, f)
		if err != nil && !errors.Is(err, errRefused) {
			return nil, err
		}
		if opened, err := note.Open(signed, note.VerifierList(verifier)); err == nil {
			var s Sequel
			if _, err := fmt.Sscanf(opened.Text, sequelText, &s.Size, &s.Key); err == nil {
				sequels = append(sequels, s)
			}
		}
	}
	return sequels, nil
}
