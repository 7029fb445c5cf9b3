package clientfile_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func read(t *testing.T, text string) (*clientfile.File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), ".mcp.json")
	gatetest.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return clientfile.Read(path)
}

const asVSCodeKeepsIt = `{
	// "servers": { "old": {} },
	"inputs": [{ "id": "key", "password": true },],
	"servers": {
		"a": { "command": "a", "args": ["http://x/*y*/", "q\",}"] },
		// b is for the wiki, or was
		"b": { "command": "b", },
		"c": { "url": "https://c.example/mcp" } /* last, */ ,
	},
}
`

func TestReplacingLeavesTheRestAsItWas(t *testing.T) {
	bridge := clientfile.Bridge{Type: "stdio", Command: "countersign", Args: []string{"connect", "agent"}}
	for _, text := range []string{asVSCodeKeepsIt, "\ufeff" + strings.ReplaceAll(asVSCodeKeepsIt, "\n", "\r\n"), strings.ReplaceAll(asVSCodeKeepsIt, "/ ,", "/")} {
		for _, gone := range []string{"a", "b", "c", "ab", "ac", "bc", "abc"} {
			file, err := read(t, text)
			gatetest.Check(t, err)
			edited, err := file.Replaced(strings.Split(gone, ""), bridge)
			gatetest.Check(t, err)
			after, err := read(t, string(edited))
			if err != nil {
				t.Fatalf("without %s: %v\n%s", gone, err, edited)
			}
			head, _, _ := strings.Cut(text, `"a"`)
			if len(after.Servers) != 4-len(gone) || !after.Find("countersign").IsBridge() || after.Comments() != file.Comments() ||
				!strings.HasPrefix(string(edited), head) || strings.Count(string(edited), "\r") != strings.Count(string(edited), "\n")*min(1, strings.Count(text, "\r")) {
				t.Errorf("without %s:\n%s", gone, edited)
			}
			if a := after.Find("a"); !strings.Contains(gone, "a") && !slices.Equal(a.Args, []clientfile.Text{"http://x/*y*/", `q",}`}) {
				t.Errorf("the arguments have become %q", a.Args)
			}
		}
	}
}

func TestAMistakeIsPlacedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"{\"mcpServers\": {\n\"a\": {\"env\": {\"K\": hunter2}}}}": ":2: this is not JSON",
		"{\"mcpServers\": {\"a\": {},\n\n\"a\": {}}}":              ":3: this name is written twice",
		`{"servers": []}`:  `no "mcpServers"`,
		"":                 ":1: the file is empty",
		"```json\n{}\n```": ":1: this is a Markdown fence",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func TestSecretsAreToldFromSettings(t *testing.T) {
	const random = "a8Kd93Lq0Zx7Vb2Nm5Tr1Yw4"
	for entry, secret := range map[string]bool{
		`"env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "hunter2"}`:                   true,
		`"env": {"DB": "postgres://app:hunter2@db/x"}`:                         true,
		`"env": {"ANYTHING": "` + random + `"}`:                                true,
		`"env": {"OPENAPI_MCP_HEADERS": "{\"Authorization\": \"Bearer ab\"}"}`: true,
		`"env": {"API_KEY": "${API_KEY:-hunter2}"}`:                            true,
		`"env": {"AWS_SECRET": "/wJalrXUtnFEMI/KMDENG/bPxRfiCYEXAMPLEKEY"}`:    true,
		`"headers": {"X-Api-Key": "hunter2"}`:                                  true,
		`"args": ["--access-token", "hunter2"]`:                                true,
		`"command": "server --token hunter2"`:                                  true,
		`"args": ["-c", "exec server --password hunter2"]`:                     true,
		`"args": ["--api-key=hunter2"]`:                                        true,
		`"args": ["-e", "SLACK_TOKEN=hunter2"]`:                                true,
		`"args": ["--header", "Authorization:Bearer hunter2"]`:                 true,
		`"args": ["https://x.example/mcp?apiKey=hunter2"]`:                     true,
		`"url": "https://x.example/s/` + random + `/mcp"`:                      true,
		`"url": "https://x.example/0b5c1f3e-7a52-4c1d-9f00-3d2a6b8e4c71/mcp"`:  true,

		`"env": {"API_KEY": "${env:API_KEY}", "TOKEN": "${input:token}"}`:                        false,
		`"headers": {"Authorization": "Bearer ${TOKEN}"}`:                                        false,
		`"env": {"COUNTERSIGN_KEY": "/home/ann/bridge.key"}`:                                     false,
		`"env": {"LOG_LEVEL": "info", "MAX_TOKENS": 4096, "USE_AUTH": true}`:                     false,
		`"env": {"GOOGLE_APPLICATION_CREDENTIALS": "/etc/gcp/` + random + `.json"}`:              false,
		`"args": ["run", "-e", "GITHUB_TOKEN", "ghcr.io/acme/auth-server:latest"]`:               false,
		`"args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/Users/me/notes"]`: false,
		`"args": ["mcp/fetch@sha256:` + strings.Repeat("0a1b", 16) + `"]`:                        false,
	} {
		file, err := read(t, `{"mcpServers": {"s": {`+entry+`}}}`)
		gatetest.Check(t, err)
		if found := file.Servers[0].Secrets(); (found != nil) != secret || file.Servers[0].Fault != nil || strings.Contains(file.Servers[0].Launch(), "hunter2") {
			t.Errorf("%s has the secrets %q", entry, found)
		}
	}
}
