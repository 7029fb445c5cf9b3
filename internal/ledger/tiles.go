package ledger

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
)

// Tile returns a tile that the log is known to have.
func (r Reader) Tile(ctx context.Context, t tlog.Tile) (tile []byte, err error) {
	if t.L > 0 {
		return tlog.ReadTileData(t, r.hashReader(ctx))
	}
	var row entryRow
	from, found := t.N*audit.TileWidth, 0
	err = r.each(ctx, `SELECT idx, at, facts, payload_hash, hashes FROM entries WHERE idx >= $1 AND idx < $2 ORDER BY idx`, []any{from, from + int64(t.W)}, row.columns()[:5], func() error {
		if found++; t.L == audit.EntriesLevel {
			tile = audit.AppendLeaf(tile, row.sealed().Leaf())
		} else {
			tile = append(tile, row.hashes[:min(len(row.hashes), tlog.HashSize)]...)
		}
		return nil
	})
	if err == nil && found != t.W {
		err = fmt.Errorf("entries of %s are missing", audit.TilePath(t))
	}
	return tile, err
}

// ProvedEntry returns an entry as it is stored, and the proof that the log of this size includes it.
func (r Reader) ProvedEntry(ctx context.Context, size, index int64) (*entry.Sealed, audit.Proof, error) {
	var row entryRow
	if found, err := r.one(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx = $1`, []any{index}, row.columns()...); !found {
		return nil, nil, errors.Join(fmt.Errorf("entry %d is missing", index), err)
	}
	path, err := tlog.ProveRecord(size, index, r.hashReader(ctx))
	return row.sealed(), audit.NewProof(path), err
}

// ProveExtension returns the proof that the log of this size begins with the log of an earlier one.
func (r Reader) ProveExtension(ctx context.Context, size, earlier int64) (audit.Proof, error) {
	proof, err := tlog.ProveTree(size, earlier, r.hashReader(ctx))
	return audit.NewProof(proof), err
}
