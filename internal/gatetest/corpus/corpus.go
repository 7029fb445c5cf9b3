// Package corpus finds other people's files, which the repository does not carry,
// for the tests behind the e2e tag. It imports nothing of the gate, so any test can use it.
package corpus

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the absolute path of a file in COUNTERSIGN_CORPUS, and ends the test if it is not there.
func Path(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(os.Getenv("COUNTERSIGN_CORPUS"), name)
	if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
		t.Fatalf("set COUNTERSIGN_CORPUS to the absolute path of the folder that holds %s", name)
	}
	return path
}
