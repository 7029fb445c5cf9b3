package audit_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

type storedHashes []tlog.Hash

func (s storedHashes) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, s[i])
	}
	return hashes, nil
}

// tiled returns the tiles of a log, and its hashes as package tlog works them out.
func tiled(t *testing.T, size int64) (files fstest.MapFS, stored storedHashes, head audit.Checkpoint) {
	t.Helper()
	files = fstest.MapFS{}
	tiler := audit.NewTiler(func(path string, tile []byte) error {
		files[path] = &fstest.MapFile{Data: bytes.Clone(tile)}
		return nil
	})
	for i := range size {
		leaf := binary.BigEndian.AppendUint64(make([]byte, audit.LeafBytes-8), uint64(i))
		hashes, err := tlog.StoredHashes(i, leaf, stored)
		gatetest.Check(t, err)
		stored = append(stored, hashes...)
		gatetest.Check(t, tiler.Add(leaf))
	}
	gatetest.Check(t, tiler.Close())
	root, err := tlog.TreeHash(size, stored)
	gatetest.Check(t, err)
	return files, stored, audit.Checkpoint{Size: size, Root: action.Hash(root)}
}

func TestTilesAreThoseOfPackageTlog(t *testing.T) {
	for _, size := range []int64{1, 255, 256, 257, 600, 1 << 16, 1<<16 + 300} {
		files, stored, head := tiled(t, size)
		tiles := tlog.NewTiles(audit.TileHeight, 0, size)
		for _, tile := range tiles {
			want, err := tlog.ReadTileData(tile, stored)
			gatetest.Check(t, err)
			if got := files[audit.TilePath(tile)]; got == nil || !bytes.Equal(got.Data, want) {
				t.Errorf("%d entries: %s is missing or wrong", size, audit.TilePath(tile))
			}
		}
		if want := len(tiles) + int(size+255)/256; len(files) != want {
			t.Errorf("%d entries make %d files; want %d", size, len(files), want)
		}
		gatetest.Check(t, audit.CheckTiles(files, head))
	}
}

func TestAnyAlteredOrMissingTileIsFound(t *testing.T) {
	files, _, head := tiled(t, 600)
	want := []string{"tile/0/000", "tile/0/001", "tile/0/002.p/88", "tile/1/000.p/2", "tile/entries/000", "tile/entries/001", "tile/entries/002.p/88"}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) {
		t.Fatalf("the files are %q", got)
	}
	for path, file := range files {
		first, last := bytes.Clone(file.Data), bytes.Clone(file.Data)
		first[0]++
		last[len(last)-1]++
		for i, data := range [][]byte{first, last, file.Data[1:], nil} {
			altered := maps.Clone(files)
			if altered[path] = (&fstest.MapFile{Data: data}); data == nil {
				delete(altered, path)
			}
			if audit.CheckTiles(altered, head) == nil {
				t.Errorf("%s passes with alteration %d", path, i)
			}
		}
	}
	if head.Root[0]++; audit.CheckTiles(files, head) == nil {
		t.Error("the tiles of another log pass")
	}
}

func TestATileHasOnePath(t *testing.T) {
	for path, want := range map[string]bool{
		"tile/0/x001/x234/067": true, "tile/entries/000.p/255": true, "tile/2/001.p/1": true,
		"tile/data/000": false, "tile/8/0/000": false, "tile/0/1": false, "tile/0/000.p/0": false, "tile/0/000.p/256": false,
		"tile/-1/000": false, "tile/0/x000/001": false, "tile/0/../000": false, "tile/": false, "tile/0/x999/x999/x999/x999/x999/x999/x999/999": false,
	} {
		if _, got := audit.ParseTilePath(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}
