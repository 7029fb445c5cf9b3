// Package memory keeps the last checkpoint that the command line saw of each gate, and refuses a gate that contradicts it.
package memory

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/op"
)

// ErrContradiction means that a gate's log is not a continuation of the one last seen at its URL.
var ErrContradiction = errors.New("this gate contradicts what you last saw of it")

// A Gate is the client.Memory of the gate at one URL.
type Gate struct {
	URL   string
	Kinds op.Kinds
	// Note tells the person something that does not stop the command.
	Note func(format string, args ...any)

	warned bool
}

// seen is what is kept of a gate.
type seen struct {
	URL        string `json:"url"`
	Identity   string `json:"identity"`
	Key        string `json:"key"`
	Checkpoint string `json:"checkpoint"`
	// Unchecked is set while nobody here has checked who signed the rotation to Key. It is the size last seen under the key before.
	Unchecked int64 `json:"unchecked,omitzero"`
}

// Head implements client.Memory. Commands take turns, so none can mistake another's newer checkpoint for a rollback.
func (g *Gate) Head(ctx context.Context, gate *client.Client, signing bool) (*client.Log, error) {
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	file, unlock, unwritable := lock(ctx, g.URL)
	if errors.Is(unwritable, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another countersign command holds %s; let it finish, or end it", file+lockSuffix)
	}
	defer unlock()
	last, before, err := read(file)
	if err != nil {
		return nil, err
	}
	log, err := gate.LogSince(ctx, before.Size)
	if err != nil {
		return nil, err
	}
	head, err := audit.Open([]byte(log.Checkpoint), log.Key)
	if err != nil || head.Size != log.Size {
		return nil, errors.Join(fmt.Errorf("%w: its checkpoint is not of its own key and size", ErrContradiction), err)
	}
	now := seen{URL: g.URL, Identity: log.Identity, Key: log.Key, Checkpoint: log.Checkpoint}
	switch {
	case last == seen{}:
	case log.Key != last.Key && expected(log.Key):
		g.Note("This is now the log %s, as you expected; the one before is remembered in %s.", log.Name, last.keep(file, before))
	case log.Identity != last.Identity:
		return nil, another(log.Key, "it is another gate than the one that was at "+g.URL, last.keep(file, before))
	case op.GateKeys{Log: log.Key}.Origin() != op.GateKeys{Log: last.Key}.Origin():
		return nil, another(log.Key, "it was restored from a backup that lacked the end of its log, and what you saw done may be missing", last.keep(file, before))
	case head.Size < before.Size:
		return nil, rewritten(fmt.Sprintf("its log has %d entries, and had %d", head.Size, before.Size), file, last.keep(file, before))
	case !head.Extends(before, log.Proof):
		return nil, rewritten(fmt.Sprintf("the first %d entries of its log are not the ones that it had", before.Size), file, last.keep(file, before))
	case log.Key != last.Key || signing && last.Unchecked > 0:
		if now.Unchecked, err = g.followRotation(ctx, gate, last, before, log.Key, signing); errors.Is(err, errUnproved) {
			return nil, another(log.Key, err.Error(), last.keep(file, before))
		} else if err != nil {
			return nil, err
		}
	default:
		now.Unchecked = last.Unchecked
	}
	if now != last && unwritable == nil {
		unwritable = now.write(file)
	}
	if unwritable == nil {
		_ = os.Remove(expectation(now.Key)) // it serves once, if there is one
	}
	if unwritable != nil && !g.warned {
		g.warned = true
		g.Note("warning: this gate's checkpoint cannot be remembered, so a rollback would go unnoticed here; set COUNTERSIGN_STATE to a folder that you can write: %v", unwritable)
	}
	return &log.Log, nil
}

var errUnproved = errors.New("its key has changed")

// followRotation returns what to keep as Unchecked.
func (g *Gate) followRotation(ctx context.Context, gate *client.Client, last seen, before audit.Checkpoint, key string, signing bool) (int64, error) {
	rotations, err := gate.Rotations(ctx)
	if err != nil {
		return 0, err
	}
	since := before.Size
	if key == last.Key {
		since = last.Unchecked
	}
	checked, err := bundle.VerifyRotation(rotations, g.Kinds, last.Identity, key, since)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w, and %w", errUnproved, err)
	case checked:
		g.Note("The log's key has been rotated, with the signatures that this needs. It is now %s", key)
		return 0, nil
	case signing:
		return 0, fmt.Errorf("%w, and it will not show who signed that", errUnproved)
	}
	g.Note("The log records a rotation of its key to %s. Only with a person's key can its signers be checked.", key)
	return since, nil
}

func another(key, what, kept string) error {
	return fmt.Errorf("%w: %s.\nIf you did that yourself, or whoever runs the gate confirms this key, run:\n  countersign audit accept %s\nIf not, sign nothing, and give your auditor %s", ErrContradiction, what, key, kept)
}

func rewritten(what, file, kept string) error {
	return fmt.Errorf("%w: %s, so it was rolled back or rewritten.\nSign nothing. `countersign freeze` and `countersign audit export` still work; give your auditor the export and %s\nOnce that is explained, delete %s to go on", ErrContradiction, what, kept, file)
}
