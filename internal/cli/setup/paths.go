package setup

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Nearest returns the path, or the nearest folder above it that this account can see.
func Nearest(path string) string {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	return path
}

// Holds reports whether a folder has a path somewhere inside it.
func Holds(folder, path string) bool {
	resolve := func(path string) string {
		seen := Nearest(path)
		resolved, _ := filepath.EvalSymlinks(seen) // it was seen just now
		return filepath.Join(resolved, path[len(seen):])
	}
	within, err := filepath.Rel(resolve(folder), resolve(path))
	return err == nil && filepath.IsLocal(within)
}

// PathOf returns the path that an argument would name to a server that runs in dir.
func PathOf(dir, argument string) string {
	_, value, _ := strings.Cut(argument, "=")
	path := cmp.Or(value, argument)
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) { // servers expand it themselves
		path = home + path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
