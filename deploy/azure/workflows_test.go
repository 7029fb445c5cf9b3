package azure_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

const child = "sentinel-health"

// A step is a workflow's action.
type step struct {
	value    any
	siblings map[string]any
	// within is the way to it, like "If_allowed/else/".
	within string
}

func (s step) kind() any { return at(s.value, "type") }

func workflowPath(name string) string { return filepath.Join("workflows", name, "workflow.json") }

func workflowNames(t *testing.T) (names []string) {
	t.Helper()
	for _, path := range glob(t, workflowPath("*")) {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	return names
}

func stepsOf(t *testing.T, workflow string) map[string]step {
	t.Helper()
	steps := map[string]step{}
	var walk func(scope any, within string)
	walk = func(scope any, within string) {
		siblings := object(at(scope, "actions"))
		for name, value := range siblings {
			if _, taken := steps[name]; taken {
				t.Errorf("%s has two actions named %s", workflow, name)
			}
			// Another type could hold actions in a place where this does not look.
			if !slices.Contains([]any{"Agent", "Http", "If", "Response", "Workflow"}, at(value, "type")) {
				t.Errorf("%s: %s has a type that these tests do not know", workflow, name)
			}
			steps[name] = step{value, siblings, within}
			walk(value, within+name+"/")
			walk(at(value, "else"), within+name+"/else/")
			for tool, scope := range object(at(value, "tools")) {
				walk(scope, within+name+"/"+tool+"/")
			}
		}
	}
	walk(at(readJSON(t, workflowPath(workflow)), "definition"), "")
	if len(steps) == 0 {
		t.Fatalf("%s has no actions", workflow)
	}
	return steps
}

// arguments returns what the text's expressions pass to a function.
func arguments(text, function string) (names []string) {
	for _, match := range regexp.MustCompile(`\b`+function+`\('([^']*)'\)`).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestEveryReferenceResolves(t *testing.T) {
	parameters := object(readJSON(t, "workflows/parameters.json"))
	for _, workflow := range workflowNames(t) {
		steps, text := stepsOf(t, workflow), read(t, workflowPath(workflow))
		for name, s := range steps {
			for before := range object(at(s.value, "runAfter")) {
				if s.siblings[before] == nil || before == name {
					t.Errorf("%s: %s runs after %s, which is not beside it", workflow, name, before)
				}
			}
		}
		for _, name := range arguments(text, "(?:body|outputs)") {
			if steps[name].value == nil {
				t.Errorf("%s reads the missing action %s", workflow, name)
			}
		}
		for _, name := range arguments(text, "parameters") {
			if parameters[name] == nil {
				t.Errorf("%s reads the missing parameter %s", workflow, name)
			}
		}
	}
	host := resources(t)["azurerm_logic_app_standard.this"]
	for _, path := range glob(t, "workflows/*.json") {
		for _, name := range arguments(read(t, path), "appsetting") {
			if setting(host, name) == "" {
				t.Errorf("%s reads %s, which the module does not set", path, name)
			}
		}
	}
}

func TestEveryCallUsesTheManagedIdentity(t *testing.T) {
	for _, workflow := range workflowNames(t) {
		for name, s := range stepsOf(t, workflow) {
			if s.kind() != "Http" {
				continue
			}
			equal(t, name+"'s authentication", at(s.value, "inputs", "authentication"), map[string]any{
				"type": "ManagedServiceIdentity", "identity": "@parameters('callerIdentity')", "audience": "@parameters('gateAudience')",
			})
			// By default a call is repeated, and a 202 is polled until it looks like a 200.
			equal(t, name+"'s retries", at(s.value, "inputs", "retryPolicy", "type"), "none")
			equal(t, name+"'s options", at(s.value, "operationOptions"), "DisableAsyncPattern")
		}
	}
	identity := map[string]any{"type": "ManagedServiceIdentity", "identity": "@appsetting('CALLER_IDENTITY')"}
	var connections []string
	for kind, group := range object(readJSON(t, "workflows/connections.json")) {
		for name, connection := range object(group) {
			connections = append(connections, kind+"."+name)
			want := maps.Clone(identity)
			if name == "gate" {
				want["audience"] = "@appsetting('GATE_AUDIENCE')"
			}
			equal(t, name+"'s authentication", at(connection, "authentication"), want)
		}
	}
	slices.Sort(connections)
	equal(t, "connections", connections, []string{"agentConnections.model", "agentMcpConnections.gate"})
}

func TestChildActsOnlyWhenAllowed(t *testing.T) {
	steps := stepsOf(t, child)
	got := map[string]string{}
	for name, s := range steps {
		switch s.kind() {
		case "If":
		case "Response":
			got[s.within+name] = fmt.Sprint("allow ", at(s.value, "inputs", "body", "allow"))
		default:
			got[s.within+name] = fmt.Sprint(at(s.value, "inputs", "uri"))
		}
	}
	equal(t, "what the child does, and where", got, map[string]string{
		"Ask_the_gate":                                  "@{parameters('gateUrl')}/api/pep_evaluate",
		"If_allowed/Run_the_report":                     "@{parameters('gateUrl')}/v1/tools/sentinel_health",
		"If_allowed/If_reported/Answer_with_the_report": "allow true",
		"If_allowed/If_reported/else/Answer_no_report":  "allow false",
		"If_allowed/else/Answer_denied":                 "allow false",
		"Answer_no_decision":                            "allow false",
	})
	equal(t, "the report's arguments", at(steps["Run_the_report"].value, "inputs", "body"), map[string]any{})
	equal(t, "the report's condition", conditions(t, steps["If_reported"]), map[string]any{
		"@outputs('Run_the_report')?['statusCode']": 200.0, "@body('Run_the_report')?['state']": "succeeded",
	})
	for name, want := range map[string]map[string]any{
		"If_allowed":         {"Ask_the_gate": []any{"SUCCEEDED"}},
		"If_reported":        {"Run_the_report": []any{"SUCCEEDED", "FAILED", "TIMEDOUT"}},
		"Answer_no_decision": {"If_allowed": []any{"FAILED", "TIMEDOUT", "SKIPPED"}},
	} {
		equal(t, name+" runs after", at(steps[name].value, "runAfter"), want)
	}
}

// conditions returns the values that an If demands, all at once.
func conditions(t *testing.T, s step) map[string]any {
	t.Helper()
	demands := map[string]any{}
	terms, _ := at(s.value, "expression", "and").([]any)
	for _, term := range terms {
		sides, _ := at(term, "equals").([]any)
		if len(sides) != 2 {
			t.Fatalf("%v is not an equality", term)
		}
		demands[fmt.Sprint(sides[0])] = sides[1]
	}
	return demands
}

func TestChildMatchesTheConfiguration(t *testing.T) {
	var tools any
	gatetest.Check(t, yaml.Unmarshal([]byte(read(t, "tools.yaml")), &tools))
	pep := object(at(tools, "always", "sentinel_health", "pep"))
	steps := stepsOf(t, child)

	sent := object(at(steps["Ask_the_gate"].value, "inputs", "body"))
	equal(t, "inputs", sent["inputs"], map[string]any{})
	for _, key := range []string{"inputs", "logicAppRunId", "correlationId"} {
		delete(sent, key)
	}
	equal(t, "the request", sent, pep)

	want := map[string]any{"@outputs('Ask_the_gate')?['statusCode']": 200.0, "@body('Ask_the_gate')?['allow']": true}
	for _, field := range []string{"toolName", "operation", "workspace", "queryId"} {
		want["@body('Ask_the_gate')?['"+field+"']"] = pep[field]
	}
	equal(t, "the condition", conditions(t, steps["If_allowed"]), want)
}

func TestParentsHaveNoToolButTheGate(t *testing.T) {
	equal(t, "workflows", slices.Sorted(slices.Values(workflowNames(t))), []string{child, "soc-agent", "soc-agent-mcp"})
	for parent, acts := range map[string][]string{"soc-agent": {"Agent", "Call_the_child"}, "soc-agent-mcp": {"Agent"}} {
		steps := stepsOf(t, parent)
		maps.DeleteFunc(steps, func(_ string, s step) bool { return s.kind() == "Response" })
		equal(t, parent+"'s actions", slices.Sorted(maps.Keys(steps)), acts)

		agent := steps["Agent"].value
		equal(t, parent+"'s tools", len(object(at(agent, "tools"))), 1)
		equal(t, parent+"'s model", at(agent, "inputs", "modelConfigurations", "model1", "referenceName"), "model")
		if turns, _ := at(agent, "limit", "count").(float64); turns < 1 || turns > 20 {
			t.Errorf("%s may take %v turns", parent, turns)
		}
		if text := read(t, workflowPath(parent)); strings.Contains(text, "agentParameter") || strings.Contains(text, "triggerBody") {
			t.Errorf("%s passes on words from the model or its caller", parent)
		}
	}
	equal(t, "the child", at(stepsOf(t, "soc-agent")["Call_the_child"].value, "inputs", "host", "workflow", "id"), child)
	equal(t, "the MCP server", at(stepsOf(t, "soc-agent-mcp")["Agent"].value, "tools", "Gate", "inputs", "connectionReference", "connectionName"), "gate")
}
