package clientfile_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// Putting the bridge in a client's file leaves a file that reads the same, but for the servers that it replaces.
func FuzzReplaced(f *testing.F) {
	f.Add(asVSCodeKeepsIt, uint8(0b101))
	f.Add("\ufeff{\"mcp\":{\"servers\":{\"a\":{},\r\n\"countersign\":{\"env\":{\"K\":1}},\"c\":7}}}", uint8(0b110))
	f.Add(`{"mcpServers":{"a":{"command":"a"}},"projects":{"/p":{"mcpServers":{"b":{}}}}}`, uint8(1))
	bridge := clientfile.Bridge{Type: "stdio", Command: "countersign", Args: []string{"connect", "fuzz"}}
	f.Fuzz(func(t *testing.T, text string, picked uint8) {
		before, err := read(t, text)
		if err != nil {
			return
		}
		var gone, want, got []string
		for i, s := range before.Servers {
			if picked>>i&1 == 0 {
				want = append(want, s.Name+" "+s.Launch())
			} else if gone = append(gone, s.Name); len(gone) == 1 {
				want = append(want, "bridge")
			}
		}
		edited, err := before.Replaced(gone, bridge)
		gatetest.Check(t, err)
		after, err := read(t, string(edited))
		if err != nil {
			t.Fatalf("without %q, %q becomes %q: %v", gone, text, edited, err)
		}
		for _, s := range after.Servers {
			if got = append(got, s.Name+" "+s.Launch()); before.Find(s.Name) == nil && s.IsBridge() {
				got[len(got)-1] = "bridge"
			}
		}
		if !slices.Equal(got, want) || len(after.OfProjects) != len(before.OfProjects) {
			t.Fatalf("without %q, %q becomes %q", gone, text, edited)
		}
	})
}

// A value in quotes is read back from an environment file, whatever its neighbours.
func FuzzReadEnv(f *testing.F) {
	for _, seed := range []string{"plain", " a # b ", `"`, "a\nB=c", ""} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), ".env")
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.ReplaceAll(value, "'", "")
		gatetest.Check(t, os.WriteFile(path, []byte("# note\nA=1 # one\nexport K = '"+value+"'\r\nZ=\"z\"\n"), 0o600))
		if env, err := clientfile.ReadEnv(path); err != nil || !maps.Equal(env, map[string]clientfile.Text{"A": "1", "K": clientfile.Text(value), "Z": "z"}) {
			t.Fatalf("%q gives %q, %v", value, env, err)
		}
	})
}
