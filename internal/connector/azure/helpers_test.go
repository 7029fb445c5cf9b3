package azure_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// preamble takes the connector.
const preamble = `
name: test.example/gate
people:
  alice: { groups: [admins], ssh_keys: [{{sk alice}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
connectors:
  soc: %s
tools:
`

const tools = `
  health:     { use: soc.sentinel_health }
  audit:      { use: soc.sentinel_audit }
  incidents:  { use: soc.sentinel_incidents }
  defender:   { use: soc.defender_incidents }
  advisories: { use: soc.health_advisories }
  machines:   { use: soc.incident_machines }
  short:      { use: soc.sentinel_health, with: { rows: 2, timespan: 1h } }
  exact:      { use: soc.sentinel_health, with: { rows: 3 } }
  newest:     { use: soc.defender_incidents, with: { rows: 1 } }
  beats:
    use: soc.query
    with: { kql: "Heartbeat | where Computer == param_host or Computer in (param_others) | take param_most;" }
    input:
      type: object
      properties: { host: { type: string }, others: { type: array, items: { type: string } }, most: { type: integer } }
  alerts:
    use: soc.query
    with: { kql: "SecurityIncident | where IncidentNumber == param_incident | project AlertIds" }
    input: { type: object, properties: { incident: { type: integer } } }
    rules: [{ when: '!("incident" in task.bindings)', then: deny, because: only for one incident }]
  comment: { use: soc.comment_incident }
  close:   { use: soc.close_incident }
  isolate: { use: soc.isolate_machine }
  release: { use: soc.release_machine }
roles:
  soc:
    tools: [health, audit, incidents, defender, advisories, machines, short, exact, newest, beats, alerts, comment, close, isolate, release]
    started_by: [nightly]
  reader: { tools: [health], started_by: [nightly] }
`

const (
	laptop  = `{"incident":41,"host_name":"laptop-17","machine":"` + azuretest.Laptop + `"}`
	verdict = `{"incident":41,"classification":"TruePositive"}`
	remark  = `{"incident":41,"message":"Looked at it."}`
)

// everyCall is a good call of each operation.
var everyCall = [][2]string{
	{"health", `{}`}, {"audit", `{}`}, {"incidents", `{}`}, {"incidents", `{"incident":41}`}, {"defender", `{}`},
	{"defender", `{"incident":41}`}, {"advisories", `{}`}, {"machines", `{"incident":41}`}, {"beats", `{"host":"a"}`},
	{"comment", remark}, {"isolate", laptop}, {"release", laptop}, {"close", verdict},
}

type fixture struct {
	*gatetest.Gate
	cloud *azuretest.Cloud
	agent *gatetest.Agent
	t     *testing.T
}

func startCloud(t *testing.T) *azuretest.Cloud {
	t.Helper()
	cloud, err := azuretest.Start()
	gatetest.Check(t, err)
	t.Cleanup(cloud.Close)
	return cloud
}

// start takes more of the connector's settings, like "timeout: 1s".
func start(t *testing.T, settings ...string) *fixture {
	t.Helper()
	cloud := startCloud(t)
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", "")
	for name, value := range cloud.Environment() {
		t.Setenv(name, value)
	}
	connector := strings.Replace(cloud.Connector(), "type: azure", strings.Join(append(settings, "type: azure"), ", "), 1)
	g := gatetest.Start(t, fmt.Sprintf(preamble, connector)+tools)
	return &fixture{g, cloud, g.Agent("soc"), t}
}

// run calls a tool, has the action signed if it is held, and ends the test unless it is then as wanted.
func (f *fixture) run(want, tool, arguments string) *client.Action {
	f.t.Helper()
	made, err := f.agent.Call(f.t.Context(), tool, []byte(arguments))
	gatetest.Check(f.t, err)
	if made.State == client.Held {
		_, err := f.TrySign("alice", made.ID)
		gatetest.Check(f.t, err)
	}
	if made.Pending() {
		return f.Await(want, "alice", made.ID)
	}
	gatetest.Want(f.t, made, want)
	return made
}

type report struct {
	Complete bool             `json:"complete"`
	Gaps     []string         `json:"incomplete_because"`
	Note     string           `json:"note"`
	Count    int              `json:"count"`
	Rows     []jsontext.Value `json:"rows"`
}

// report fails the test unless a read gives so many rows, and is complete or else says and warns that it has this gap.
func (f *fixture) report(tool, arguments string, rows int, gap string) (r report) {
	f.t.Helper()
	made := f.run("succeeded", tool, arguments)
	gatetest.Check(f.t, json.Unmarshal(made.Result, &r))
	if r.Count != rows || len(r.Rows) != rows || r.Complete != (gap == "") {
		f.t.Fatalf("%s gave %.600s; want %d rows and the gap %q", tool, made.Result, rows, gap)
	}
	wantText(f.t, strings.Join(r.Gaps, "\n"), gap)
	wantText(f.t, strings.Join(made.Warnings, "\n"), gap)
	return r
}

// writes returns the requests that could change something.
func (f *fixture) writes() []azuretest.Request {
	return slices.DeleteFunc(f.cloud.Requests(), func(r azuretest.Request) bool {
		return r.Method == http.MethodGet || r.Service == azuretest.Logs || strings.Contains(r.URI, "/entities?")
	})
}

func wantRequests(t *testing.T, got []azuretest.Request, want int) {
	t.Helper()
	if len(got) != want {
		t.Fatalf("there were %d requests; want %d: %+v", len(got), want, got)
	}
}

func wantText[Text ~string | ~[]byte](t *testing.T, text Text, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("there is no %q in %s", part, text)
		}
	}
}

func ok(body string) azuretest.Reply { return azuretest.Reply{Status: http.StatusOK, Body: body} }

func throttled(seconds string) azuretest.Reply {
	return azuretest.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {seconds}}}
}
