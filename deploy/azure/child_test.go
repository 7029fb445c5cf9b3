package azure_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

// A run plays the child's calls and conditions against a real gate.
type run struct {
	t          *testing.T
	steps      map[string]step
	url, token string
	// answers holds each call's status and body under the expression that reads it.
	answers map[string]any
}

func startRun(t *testing.T) (*run, *azuretest.Cloud) {
	t.Helper()
	cloud, err := azuretest.Start()
	gatetest.Check(t, err)
	t.Cleanup(cloud.Close)
	for name, value := range cloud.Environment() {
		t.Setenv(name, value)
	}
	issuer := issuertest.Start()
	t.Cleanup(issuer.Close)

	var byGrant any
	gatetest.Check(t, yaml.Unmarshal([]byte(read(t, "tools.yaml")), &byGrant))
	tools, err := yaml.MarshalWithOptions(at(byGrant, "always"), yaml.Flow(true))
	gatetest.Check(t, err)
	g := gatetest.Start(t, fmt.Sprintf(`
name: soc.example/gate
people: { lead: { ssh_keys: [{{sk lead}}] } }
governance: { signers: lead }
workloads: { logic_app: { entra: %s } }
connectors: { soc: %s }
roles: { soc: { tools: [sentinel_health], started_by: logic_app } }
tools: %s`, issuer.Entra(), cloud.Connector(), tools))
	return &run{t, stepsOf(t, child), g.URL, issuer.V2(time.Now()).Token(), map[string]any{}}, cloud
}

func (r *run) call(name string) {
	r.t.Helper()
	inputs := at(r.steps[name].value, "inputs")
	body, err := json.Marshal(at(inputs, "body"))
	gatetest.Check(r.t, err)
	body = regexp.MustCompile(`"@[^"]*"`).ReplaceAll(body, []byte(`"run-1"`))
	url := strings.Replace(fmt.Sprint(at(inputs, "uri")), "@{parameters('gateUrl')}", r.url, 1)
	request, err := http.NewRequestWithContext(r.t.Context(), fmt.Sprint(at(inputs, "method")), url, bytes.NewReader(body))
	gatetest.Check(r.t, err)
	request.Header.Set("Authorization", "Bearer "+r.token)
	for key, value := range object(at(inputs, "headers")) {
		request.Header.Set(key, fmt.Sprint(value))
	}
	response, err := http.DefaultClient.Do(request)
	gatetest.Check(r.t, err)
	defer response.Body.Close()

	var fields map[string]any
	gatetest.Check(r.t, json.NewDecoder(response.Body).Decode(&fields))
	r.answers[fmt.Sprintf("@outputs('%s')?['statusCode']", name)] = float64(response.StatusCode)
	for key, value := range fields {
		r.answers[fmt.Sprintf("@body('%s')?['%s']", name, key)] = value
	}
}

func (r *run) holds(name string) bool {
	for expression, want := range conditions(r.t, r.steps[name]) {
		if r.answers[expression] != want {
			return false
		}
	}
	return true
}

func TestApprovedPath(t *testing.T) {
	r, cloud := startRun(t)
	if r.call("Ask_the_gate"); !r.holds("If_allowed") {
		t.Fatalf("not allowed: %v", r.answers)
	}
	equal(t, "requests after the decision", len(cloud.Requests()), 0)
	if r.call("Run_the_report"); !r.holds("If_reported") {
		t.Fatalf("no report: %v", r.answers)
	}
	for key, value := range object(at(r.steps["Answer_with_the_report"].value, "inputs", "body")) {
		if expression, reads := value.(string); reads && r.answers[expression] == nil {
			t.Errorf("the answer's %s reads %s, which the gate did not send", key, expression)
		}
	}
}

func TestDeniedPath(t *testing.T) {
	r, cloud := startRun(t)
	object(at(r.steps["Ask_the_gate"].value, "inputs", "body"))["customQuery"] = "SecurityIncident | take 1"
	r.call("Ask_the_gate")
	equal(t, "allowed", r.holds("If_allowed"), false)
	equal(t, "the reason", r.answers["@body('Ask_the_gate')?['reason']"], "unexpected field detected: ['customQuery']")
	equal(t, "requests", len(cloud.Requests()), 0)
}
