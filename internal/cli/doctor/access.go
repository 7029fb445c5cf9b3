package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/countersign-gate/countersign/internal/cli/setup"
)

// howRead says how this account can read a file, or "". It opens the file and reads nothing.
func howRead(path string) (how string, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	switch {
	case err == nil:
		return "can read it", file.Close()
	case !errors.Is(err, fs.ErrPermission):
		return "", err
	case mayChangeMode(setup.Nearest(path)):
		return "owns " + setup.Nearest(path) + ", and so can unlock it", nil
	}
	return "", nil
}

// howWrite says how this account can change what stands at a path, or "".
func howWrite(path string) (how string, err error) {
	seen := setup.Nearest(path)
	_, err = os.Stat(path)
	switch {
	case seen == path && mayWrite(path):
		return "can write to it", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", err
	case mayChangeMode(seen):
		return "owns " + seen + ", and so can unlock it", nil
	}
	for _, inside := range filesIn(path) {
		if mayWrite(inside) || mayChangeMode(inside) {
			return "can write to " + inside, nil
		}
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
