package ledger

import (
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/audit"
)

// Holds reports whether the log begins with the entries that a checkpoint covers.
func (l *Ledger) Holds(ctx context.Context, checkpoint audit.Checkpoint) (bool, error) {
	if err := l.keepViewAhead(checkpoint.Size - 1); err != nil { // another replica may have signed it
		return false, err
	}
	view := l.View()
	if checkpoint.Size > view.Size {
		return false, nil
	}
	root, err := view.Tree.Root()
	if err != nil {
		return false, err
	}
	// A proof ties the checkpoint to the head that will be signed next. The stored hashes alone would not.
	proof, err := l.ProveGrowth(ctx, checkpoint.Size, view.Size)
	return err == nil && tlog.CheckTree(proof, view.Size, tlog.Hash(root), checkpoint.Size, tlog.Hash(checkpoint.Root)) == nil, err
}

// ProveGrowth proves that the log at one committed size extends the log at an earlier one.
func (l *Ledger) ProveGrowth(ctx context.Context, from, to int64) (tlog.TreeProof, error) {
	return tlog.ProveTree(to, from, l.hashReader(ctx))
}
