package azure_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// guid makes ids as the tests run, so that no file here holds one for `countersign sanitize` to find.
func guid(n int) string { return fmt.Sprintf("%08d-0000-4000-8000-%012d", n, n) }

func compile(t *testing.T, text string) *config.Config {
	t.Helper()
	compiled, err := config.Parse([]byte(text), t.TempDir(), app.Kinds)
	gatetest.Check(t, err)
	return compiled
}

func TestToolsCompileAndOnlyReadByDefault(t *testing.T) {
	var byGrant map[string]map[string]any
	gatetest.Check(t, yaml.Unmarshal([]byte(read(t, "tools.yaml")), &byGrant))
	tools := map[string]any{}
	for _, granted := range byGrant {
		maps.Copy(tools, granted)
	}
	encoded, err := json.Marshal(tools)
	gatetest.Check(t, err)
	compiled := compile(t, new(gatetest.Keys).Fill(fmt.Sprintf(`
name: soc.example/gate
people: { lead: { groups: [responders], ssh_keys: [{{sk lead}}] } }
governance: { signers: lead }
connectors:
  soc: { type: azure, workspace: %s, subscription: %s, resource_group: soc, workspace_name: sentinel }
  channel: { type: channel, service: teams, url: { env: NOTIFY_URL } }
tools: %s
`, guid(1), guid(2), encoded)))

	var signed []string
	for name := range tools {
		tool := compiled.Tools[name]
		if tool.Effect.NeedsSignature() {
			signed = append(signed, name)
		}
		if byGrant["always"][name] != nil {
			equal(t, name+"'s effect", fmt.Sprint(tool.Effect), "read")
		}
	}
	slices.Sort(signed)
	equal(t, "tools that a person signs", signed, []string{"close_incident", "isolate_machine", "release_machine"})
}
