package audit_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"regexp"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
)

// A tile's path is one that C2SP has, and names a file inside the folder of tiles.
func FuzzParseTilePath(f *testing.F) {
	for _, seed := range []string{"tile/0/000", "tile/entries/x001/x234/067.p/8", "tile/1/000.p/256", "tile/data/000", "tile/0/../1", "tile/0/x000/001", "tile/64/000"} {
		f.Add(seed)
	}
	c2sp := regexp.MustCompile(`^tile/(entries|0|[1-9]\d*)/(x\d{3}/)*\d{3}(\.p/[1-9]\d{0,2})?$`)
	f.Fuzz(func(t *testing.T, path string) {
		tile, ok := audit.ParseTilePath(path)
		if ok && (!c2sp.MatchString(path) || tile.W < 1 || tile.W > audit.TileWidth || tile.L < audit.EntriesLevel || tile.N < 0 || audit.TilePath(tile) != path) {
			t.Fatalf("%q is read as %+v", path, tile)
		}
	})
}

// Nothing opens but as the one checkpoint that the key has signed.
func FuzzOpen(f *testing.F) {
	signer, key, err := audit.NewSigner("fuzz.example/gate", ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	var log entry.Tree
	_, appending := log.Append(action.Hash{1})
	signed, signing := audit.Sign(signer, &log)
	if err := errors.Join(err, appending, signing); err != nil {
		f.Fatal(err)
	}
	f.Add(signed)
	f.Add(bytes.Replace(signed, []byte("\n1\n"), []byte("\n2\n"), 1))
	f.Add(append(bytes.Clone(signed), "— witness.example AAAAAAAA\n"...))
	f.Fuzz(func(t *testing.T, text []byte) {
		if got, err := audit.Open(text, key); err == nil && got != (audit.Checkpoint{Size: 1, Root: action.Hash{1}}) || err != nil && bytes.Equal(text, signed) {
			t.Fatalf("%q gives %+v, %v", text, got, err)
		}
	})
}
