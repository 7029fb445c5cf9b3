package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/entry"
)

// Export writes the whole log into dir, for `countersign verify`, and its tiles for other tools. It never replaces an earlier export.
func (c *Client) Export(ctx context.Context, dir string) (*Log, error) {
	log, err := c.Log(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	taken, tilesDir := fmt.Errorf("%s holds an export already; name a new folder", dir), filepath.Join(dir, audit.TilesFolder)
	if _, err := os.Lstat(tilesDir); err == nil {
		return nil, taken
	}
	entries, err := os.OpenFile(filepath.Join(dir, audit.EntriesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, taken
	} else if err != nil {
		return nil, err
	}
	// Tiles are not synced: there are thousands, and they hold nothing that the entries do not.
	tiles := &tileWriter{Tiler: audit.NewTiler(func(path string, tile []byte) error {
		path = filepath.Join(dir, path)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, tile, 0o600))
	})}
	err = c.do(ctx, request{method: http.MethodGet, path: "/v1/log/entries", query: url.Values{"size": {strconv.FormatInt(log.Size, 10)}}}, io.MultiWriter(entries, tiles))
	if err := errors.Join(err, tiles.Close(), entries.Sync(), entries.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(entries.Name()), os.RemoveAll(tilesDir))
	}
	return log, durable.Create(filepath.Join(dir, audit.CheckpointFile), []byte(log.Checkpoint), 0o600)
}

// A tileWriter makes tiles of an export's lines as they pass.
type tileWriter struct {
	*audit.Tiler
	line []byte
}

func (w *tileWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if w.line = append(w.line, part...); part[len(part)-1] != '\n' {
			break
		}
		// A damaged entry must reach the verifier, which will name it.
		if err := w.Add(entry.LeafOfLine(w.line)); err != nil {
			return 0, err
		}
		w.line = w.line[:0]
	}
	return len(p), nil
}
