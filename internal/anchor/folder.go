package anchor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"

	"github.com/countersign-gate/countersign/internal/durable"
)

type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) create(_ context.Context, name string, content []byte) error {
	if _, err := os.Stat(string(f)); err != nil { // made here, it would stand in for a share that is not mounted
		return err
	}
	if err := makeDir(filepath.Dir(f.path(name))); err != nil {
		return err
	}
	return durable.Create(f.path(name), content, 0o640)
}

// makeDir is os.MkdirAll with each new name synced.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(dir))
}

func (f folder) list(ctx context.Context, prefix string) iter.Seq2[file, error] {
	return func(yield func(file, error) bool) {
		// A folder that has gone, as with a share that is not mounted, is not an empty one.
		if _, err := os.Stat(string(f)); err != nil {
			yield(file{}, err)
			return
		}
		err := fs.WalkDir(os.DirFS(string(f)), path.Clean(prefix), func(name string, entry fs.DirEntry, err error) error {
			switch err = cmp.Or(ctx.Err(), err); {
			case errors.Is(err, fs.ErrNotExist):
			case err != nil:
				return err
			case entry.Type().IsRegular() && !yield(file{name: name}, nil):
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield(file{}, fmt.Errorf("in %s: %w", f, err))
		}
	}
}

func (f folder) read(_ context.Context, one file) ([]byte, error) {
	opened, err := os.Open(f.path(one.name))
	if err != nil { // never junk: it may be the one that shows a rollback
		return nil, err
	}
	defer opened.Close()
	content, err := io.ReadAll(io.LimitReader(opened, maxCheckpoint+1))
	if len(content) > maxCheckpoint {
		return nil, nil
	}
	return content, err
}
