//go:build e2e

package client_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTesserasFsckAcceptsTheTiles(t *testing.T) {
	t.Parallel()
	tools := os.Getenv("COUNTERSIGN_TOOLS")
	if tools == "" {
		t.Fatal("set COUNTERSIGN_TOOLS to a folder with Tessera's fsck; scripts/e2e.sh does")
	}
	g, _ := longLog(t)
	gatetest.Check(t, os.WriteFile(g.Path("log.key"), []byte(g.LogKey), 0o600))
	dir, checkpoint := g.Export("alice")
	head, err := audit.Open([]byte(checkpoint), g.LogKey)
	gatetest.Check(t, err)
	// It exits 0 on failure, and with one worker it hangs at a bad tile.
	want := func(sound bool, url string, flags ...string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		flags = append(flags, "--storage_url="+url, "--public_key="+g.Path("log.key"), "--origin=test.example/gate", "--ui=false", "--N=8")
		out, err := exec.CommandContext(ctx, filepath.Join(tools, "fsck"), flags...).CombinedOutput()
		passed, failed := strings.Contains(string(out), fmt.Sprintf("Successfully fsck'd log with size %d", head.Size)), strings.Contains(string(out), "fsck failed")
		if passed != sound || failed == sound {
			t.Errorf("%s: want sound %t; fsck ended with %v and said\n%s", url, sound, err, out)
		}
	}
	want(true, g.URL+"/v1/log/", "--bearer_token="+tokenOf(t, g.As("dave")))
	want(true, "file://"+dir+"/")
	for _, path := range []string{"tile/entries/001", "tile/0/000"} {
		path = filepath.Join(dir, path)
		tile, err := os.ReadFile(path)
		gatetest.Check(t, err)
		tile[20]++
		gatetest.Check(t, os.WriteFile(path, tile, 0o600))
		want(false, "file://"+dir+"/")
		tile[20]--
		gatetest.Check(t, os.WriteFile(path, tile, 0o600))
	}
}
