package azure_test

import (
	"fmt"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestMistakesAreFoundAtLoad(t *testing.T) {
	const workspace, health = "workspace: " + azuretest.Workspace, "use: soc.sentinel_health"
	query := func(kql, input string) string {
		return fmt.Sprintf("use: soc.query, with: { kql: %q }, input: { type: object, %s }", kql, input)
	}
	for _, c := range [][3]string{
		{"workspace: prod", health, "a GUID"},
		{workspace + ", subscription: prod", health, "a GUID"},
		{workspace + ", resource_group: a/b", health, "the name alone"},
		{workspace + ", timeout: 0s", health, "from 1s to 10m"},
		{workspace + `, endpoints: { logs: "http://logs.example" }`, health, "use https"},
		{workspace + `, endpoints: { logs: "https://logs.example" }`, "use: soc.defender_incidents", "add endpoints.graph to"},
		{workspace, "use: soc.close_incident", "add subscription, resource_group, workspace_name to"},
		{workspace, "use: soc.health_advisories", "add subscription to"},
		{workspace, "use: soc.isolate_machine, effect: reversible", "never laxer"},
		{workspace, "use: soc.isolate_machine, with: { isolation: Some }", "Selective"},
		{workspace, health + ", with: { rows: 5000 }", "from 1 to 1000"},
		{workspace, health + ", with: { timespan: 0s }", "how far back"},
		{workspace, health + ", with: { kql: Usage }", "kql"},
		{workspace, "use: soc.query", "write a KQL query"},
		{workspace, query(".show tables", ""), "write a KQL query"},
		{workspace, query("Usage | take param_n", ""), "declare n under input"},
		{workspace, query("Usage", "additionalProperties: true"), "only named arguments"},
		{workspace, query("Usage | where 'param_n' != '' // param_n", "properties: { n: { type: integer } }"), "does not use this argument"},
		{workspace, query("Usage | take param_n", "properties: { n: {} }"), "give it one type"},
		{workspace, query("Usage | take param_n", "properties: { n: { type: array } }"), "give it one type"},
		{workspace, query("Usage", "properties: { a-b: { type: string } }"), "letters, digits"},
	} {
		source := fmt.Sprintf(preamble+"  tool: { %s }\n", "{ type: azure, "+c[0]+" }", c[1])
		_, err := config.Parse([]byte(new(gatetest.Keys).Fill(source)), t.TempDir(), app.Kinds)
		wantText(t, fmt.Sprint(err), c[2])
	}
}

func TestAWorkspaceIsEnoughForReports(t *testing.T) {
	source := fmt.Sprintf(preamble, "{ type: azure, workspace: "+azuretest.Workspace+" }") + `
  health:   { use: soc.sentinel_health }
  defender: { use: soc.defender_incidents }
  usage:    { use: soc.query, with: { kql: Usage } }
`
	_, err := config.Parse([]byte(new(gatetest.Keys).Fill(source)), t.TempDir(), app.Kinds)
	gatetest.Check(t, err)
}
