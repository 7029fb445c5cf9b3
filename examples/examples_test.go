package examples_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
)

func TestEveryExampleCompiles(t *testing.T) {
	found := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		found++
		if _, err := app.ReadConfig(path); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		return nil
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d examples: %v", found, err)
	}
}
