package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/durable"
)

// Log returns the head of the log, with a signed checkpoint.
func (c *Client) Log(ctx context.Context) (*Log, error) {
	return fetch[Log](ctx, c, request{method: http.MethodGet, path: "/v1/log"})
}

// Export writes the whole log into dir, for `countersign verify`. It never replaces an earlier export.
func (c *Client) Export(ctx context.Context, dir string) (*Log, error) {
	log, err := c.Log(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.OpenFile(filepath.Join(dir, audit.EntriesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s holds an export already; name a new folder", dir)
	} else if err != nil {
		return nil, err
	}
	err = c.do(ctx, request{method: http.MethodGet, path: "/v1/log/entries", query: url.Values{"size": {strconv.FormatInt(log.Size, 10)}}}, entries)
	if err := errors.Join(err, entries.Sync(), entries.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(entries.Name()))
	}
	return log, durable.Create(filepath.Join(dir, audit.CheckpointFile), []byte(log.Checkpoint), 0o600)
}
