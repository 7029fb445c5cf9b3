// Package azure_test checks the deployment files without Azure.
package azure_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	gatetest.Check(t, err)
	return string(data)
}

func readJSON(t *testing.T, path string) (value any) {
	t.Helper()
	gatetest.Check(t, json.Unmarshal([]byte(read(t, path)), &value))
	return value
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	gatetest.Check(t, err)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

// at follows keys into JSON objects. It returns nil if one is missing.
func at(value any, keys ...string) any {
	for _, key := range keys {
		value = object(value)[key]
	}
	return value
}

func object(value any) map[string]any {
	members, _ := value.(map[string]any)
	return members
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}
