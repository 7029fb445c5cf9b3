package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/entry"
)

const (
	// TilesFolder is where the tiles stand, beside the checkpoint.
	TilesFolder = "tile"
	// TileHeight is the only one that C2SP has.
	TileHeight = 8
	// TileWidth is how many hashes or leaves fill a tile.
	TileWidth = 1 << TileHeight
	// EntriesLevel is the level of the tiles that hold leaves instead of hashes.
	EntriesLevel = -1

	// LeafBytes is the length of every leaf.
	LeafBytes = 81
)

// TilePath returns C2SP's name for a tile.
func TilePath(t tlog.Tile) string {
	return TilesFolder + "/" + strings.Replace(strings.TrimPrefix(t.Path(), "tile/8/"), "data", "entries", 1)
}

// ParseTilePath reads the one spelling that TilePath writes.
func ParseTilePath(path string) (tlog.Tile, bool) {
	t, err := tlog.ParseTilePath("tile/8/" + strings.Replace(strings.TrimPrefix(path, TilesFolder+"/"), "entries", "data", 1))
	return t, err == nil && t.N >= 0 && TilePath(t) == path
}

// AppendLeaf adds a leaf to a tile of entries.
func AppendLeaf(tile, leaf []byte) []byte {
	return append(binary.BigEndian.AppendUint16(tile, uint16(len(leaf))), leaf...)
}

// A Tiler turns leaves into tiles as they come, and holds one unfinished tile of each level.
type Tiler struct {
	emit   func(path string, tile []byte) error
	tree   entry.Tree
	leaves []byte
	hashes [6][]byte
}

// NewTiler returns a Tiler that hands each tile to emit, which must not keep it.
func NewTiler(emit func(path string, tile []byte) error) *Tiler { return &Tiler{emit: emit} }

// Add takes the log's next leaf.
func (t *Tiler) Add(leaf []byte) error {
	completed, err := t.tree.Append(LeafHash(leaf))
	if err != nil {
		return err
	}
	t.leaves = AppendLeaf(t.leaves, leaf)
	for height := 0; height < len(completed); height += TileHeight {
		t.hashes[height/TileHeight] = append(t.hashes[height/TileHeight], completed[height][:]...)
	}
	return t.flush(TileWidth)
}

// Close emits the partial tiles.
func (t *Tiler) Close() error { return t.flush(1) }

// flush emits each tile that is at least so wide.
func (t *Tiler) flush(least int) error {
	for level := range t.hashes {
		tile := tlog.Tile{H: TileHeight, L: level, W: len(t.hashes[level]) / tlog.HashSize}
		if tile.W < least {
			continue
		}
		tile.N = (t.tree.Size()>>(level*TileHeight) - 1) / TileWidth
		err := t.emit(TilePath(tile), t.hashes[level])
		if t.hashes[level] = t.hashes[level][:0]; err == nil && level == 0 {
			tile.L = EntriesLevel
			err, t.leaves = t.emit(TilePath(tile), t.leaves), t.leaves[:0]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckTiles checks that an export's tiles are those of the log with this checkpoint. They are then
// those of any entries that give the same root. An export whose tiles have been removed has none to check.
func CheckTiles(export fs.FS, head Checkpoint) error {
	if _, err := fs.Stat(export, TilesFolder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	tiler := NewTiler(func(path string, want []byte) error {
		got, err := fs.ReadFile(export, path)
		if err == nil && !bytes.Equal(got, want) {
			err = fmt.Errorf("%s does not agree with the tiles of entries", path)
		}
		return err
	})
	for from := int64(0); from < head.Size; from += TileWidth {
		tile := tlog.Tile{H: TileHeight, L: EntriesLevel, N: from / TileWidth, W: int(min(TileWidth, head.Size-from))}
		leaves, err := fs.ReadFile(export, TilePath(tile))
		if err == nil && len(leaves) != tile.W*(2+LeafBytes) {
			err = fmt.Errorf("%s does not hold %d leaves", TilePath(tile), tile.W)
		}
		for ; err == nil && len(leaves) > 0; leaves = leaves[2+LeafBytes:] {
			err = tiler.Add(leaves[2 : 2+LeafBytes])
		}
		if err != nil {
			return err
		}
	}
	if err := tiler.Close(); err != nil {
		return err
	}
	if root, err := tiler.tree.Root(); err != nil || root != head.Root {
		return errors.New("the tiles are not those of the export's entries")
	}
	return nil
}
