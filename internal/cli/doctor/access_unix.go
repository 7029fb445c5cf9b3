//go:build unix

package doctor

import (
	"os"
	"path/filepath"
	"syscall"
)

// The kernel is asked, so access lists and read-only mounts count.
func accessError(path string) error {
	const forWriting = 2
	return syscall.Access(path, forWriting)
}

func mayWrite(path string) bool { return accessError(path) == nil }

// mayChangeMode is true of an owner, whatever the mode is now.
func mayChangeMode(path string) bool {
	info, err := os.Stat(path)
	return err == nil && isOwn(info) && accessError(path) != syscall.EROFS //nolint:errorlint // it is a bare Errno
}

func isOwn(info os.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// mayRename reports whether something else can be put in the place of a path that exists.
func mayRename(path string) bool {
	parent := filepath.Dir(path)
	folder, err := os.Stat(parent)
	own, ownErr := os.Lstat(path)
	return err == nil && ownErr == nil && (mayChangeMode(parent) || mayWrite(parent) && (folder.Mode()&os.ModeSticky == 0 || isOwn(own)))
}
