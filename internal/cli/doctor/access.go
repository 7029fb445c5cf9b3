package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// nearest returns the path, or the nearest folder above it that this account can see.
func nearest(path string) string {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	return path
}

// howRead says how this account can read a file, or "". It opens the file and reads nothing.
func howRead(path string) (how string, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	switch {
	case err == nil:
		return "can read it", file.Close()
	case !errors.Is(err, fs.ErrPermission):
		return "", err
	case mayChangeMode(nearest(path)):
		return "owns " + nearest(path) + ", and so can unlock it", nil
	}
	return "", nil
}

// howWrite says how this account can change what stands at a path, or "".
func howWrite(path string) (how string, err error) {
	seen := nearest(path)
	_, err = os.Stat(path)
	switch {
	case seen == path && mayWrite(path):
		return "can write to it", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", err
	case mayChangeMode(seen):
		return "owns " + seen + ", and so can unlock it", nil
	}
	resolved, err := filepath.EvalSymlinks(seen)
	for _, part := range []string{seen, resolved} {
		for ; filepath.Dir(part) != part; part = filepath.Dir(part) {
			if mayRename(part) {
				return "can put something else in the place of " + part, nil
			}
		}
	}
	return "", err
}

// holds reports whether a folder has a path somewhere inside it.
func holds(folder, path string) bool {
	resolve := func(path string) string {
		seen := nearest(path)
		resolved, _ := filepath.EvalSymlinks(seen) // it was seen just now
		return resolved + path[len(seen):]
	}
	within, err := filepath.Rel(resolve(folder), resolve(path))
	return err == nil && filepath.IsLocal(within)
}
