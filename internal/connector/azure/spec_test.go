//go:build e2e

package azure_test

import (
	"bytes"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

func readCorpus(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(corpus.Path(t, "azure/"+name))
	gatetest.Check(t, err)
	return content
}

func decode[T any, Text ~string | ~[]byte](t *testing.T, text Text) (v T) {
	t.Helper()
	gatetest.Check(t, json.Unmarshal([]byte(text), &v))
	return v
}

// A spec is one of Microsoft's Swagger files.
type spec struct {
	t        *testing.T
	compiler *jsonschema.Compiler
	paths    map[string]map[string]jsontext.Value
}

type schemaRef struct {
	Schema struct {
		Ref string `json:"$ref"`
	} `json:"schema"`
}

var (
	// The shared files that a spec refers to are not in the corpus.
	outsideRef = regexp.MustCompile(`"\$ref":"\.[^"]*"`)
	// Two specs type free-form values more narrowly than the services send them: cells, and an entity's additionalData.
	corrections = strings.NewReplacer(
		`"items":{"type":"array","items":{"type":"string"}}`, `"items":{"type":"array"}`,
		`"additionalProperties":{"type":"object"}`, `"additionalProperties":true`)
	pathParameter = regexp.MustCompile(`\{\w+\}`)
)

func loadSpec(t *testing.T, name string) *spec {
	t.Helper()
	source := jsontext.Value(readCorpus(t, name))
	gatetest.Check(t, source.Compact())
	text := corrections.Replace(outsideRef.ReplaceAllString(string(source), `"x-outside":true`))
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	gatetest.Check(t, err)
	s := &spec{t: t, compiler: jsonschema.NewCompiler()}
	s.compiler.DefaultDraft(jsonschema.Draft4)
	gatetest.Check(t, s.compiler.AddResource("urn:spec", document))
	s.paths = decode[struct {
		Paths map[string]map[string]jsontext.Value `json:"paths"`
	}](t, text).Paths
	return s
}

func (s *spec) validate(ref, body string) error {
	schema, err := s.compiler.Compile("urn:spec" + ref)
	gatetest.Check(s.t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	gatetest.Check(s.t, err)
	return schema.Validate(value)
}

// checkReply fails the test unless the spec has the request's path and method, and its reply's status and body.
func (s *spec) checkReply(r azuretest.Request) {
	path, _, _ := strings.Cut(strings.TrimPrefix(r.URI, "/v1"), "?")
	for template, methods := range s.paths {
		if regexp.MustCompile("^" + pathParameter.ReplaceAllString(template, "[^/]+") + "$").MatchString(path) {
			operation := decode[struct {
				Responses map[string]schemaRef `json:"responses"`
			}](s.t, methods[strings.ToLower(r.Method)])
			if ref := operation.Responses[strconv.Itoa(r.Reply.Status)].Schema.Ref; ref != "" {
				gatetest.Check(s.t, s.validate(ref, r.Reply.Body))
				return
			}
		}
	}
	s.t.Errorf("the spec has no %d for %s %s", r.Reply.Status, r.Method, path)
}

func exercise(t *testing.T) *azuretest.Cloud {
	t.Helper()
	f := start(t)
	for _, c := range everyCall {
		f.run("succeeded", c[0], c[1])
	}
	return f.cloud
}

func TestTheExchangesFitTheSpecs(t *testing.T) {
	logs, sentinel := loadSpec(t, "loganalytics/spec-v1.json"), loadSpec(t, "sentinel/spec-Incidents-2021-04-01.json")
	health := loadSpec(t, "resourcehealth/spec-2018-07-01.json")
	for _, r := range exercise(t).Requests(azuretest.Logs, azuretest.ARM) {
		s, definition := sentinel, "Incident"
		switch {
		case r.Service == azuretest.Logs:
			s, definition = logs, "queryBody"
		case strings.Contains(r.URI, "/events?"):
			s = health
		case strings.Contains(r.URI, "/comments/"):
			definition = "IncidentComment"
		}
		if s.checkReply(r); r.Body != "" {
			gatetest.Check(t, s.validate("#/definitions/"+definition, r.Body))
		}
	}
	if sentinel.validate("#/definitions/Incident", `{"properties":{"title":"t","severity":"High","status":"Shut"}}`) == nil {
		t.Error("the check passes a status that does not exist")
	}
}

func TestGraphRepliesFitTheMetadata(t *testing.T) {
	types := decode[struct {
		Fields     map[string]string `json:"incident"`
		Statuses   []string          `json:"incidentStatus"`
		Severities []string          `json:"alertSeverity"`
	}](t, readCorpus(t, "graph/security-types-v1.0.json"))
	f := start(t)
	f.report("defender", `{}`, 2, "")
	for _, r := range f.cloud.Requests(azuretest.Graph) {
		for _, incident := range decode[struct {
			Value []map[string]string `json:"value"`
		}](t, r.Reply.Body).Value {
			unknown := func(name string) bool { return name != "id" && types.Fields[name] == "" }
			if slices.ContainsFunc(slices.Collect(maps.Keys(incident)), unknown) ||
				!slices.Contains(types.Statuses, incident["status"]) || !slices.Contains(types.Severities, incident["severity"]) {
				t.Errorf("%v does not fit Graph's metadata", incident)
			}
		}
	}
}

// example returns the body of one of a spec example's responses.
func example(t *testing.T, name string, status int) azuretest.Reply {
	t.Helper()
	responses := decode[struct {
		Responses map[int]exampleReply `json:"responses"`
	}](t, readCorpus(t, name)).Responses
	return azuretest.Reply{Status: status, Body: string(responses[status].Body)}
}

type exampleReply struct {
	Status int            `json:"status"`
	Body   jsontext.Value `json:"body"`
}

func (e exampleReply) reply() azuretest.Reply {
	return azuretest.Reply{Status: e.Status, Body: string(bytes.TrimPrefix(e.Body, []byte("null")))}
}

func TestExamplesOfReads(t *testing.T) {
	f := start(t)
	f.cloud.Script(http.MethodPost, "/query", example(t, "loganalytics/oms-post-example.json", http.StatusOK),
		ok(string(readCorpus(t, "synthetic/loganalytics-all-types.json"))), ok(string(readCorpus(t, "synthetic/loganalytics-partial-200.json"))))
	wantText(t, f.report("beats", `{}`, 2, "").Rows[0], `"TotalBatches":`)
	wantText(t, f.report("beats", `{}`, 1, "").Rows[0], `"d":{"assignedTo":null}`, `"l":9007199254740993`, `"m":"1.50"`)
	f.run("failed upstream PartialError", "beats", `{}`)
	for _, e := range decode[[]exampleReply](t, readCorpus(t, "loganalytics/error-examples.json")) {
		f.cloud.Script(http.MethodPost, "/query", e.reply())
		f.run("failed upstream", "health", `{}`)
	}

	f.cloud.Script(http.MethodGet, graphList, ok(string(readCorpus(t, "graph/list-incidents-example.json"))))
	wantText(t, f.report("defender", `{}`, 1, "").Rows[0], "Multi-stage incident", "TruePositive")

	// This example's nextLink is a placeholder.
	f.cloud.Script(http.MethodGet, "/events", example(t, "resourcehealth/Events_ListBySubscriptionId-2018-07-01.json", http.StatusOK))
	wantText(t, f.report("advisories", `{}`, 1, "was not followed").Rows[0], "BC_1-FXZ", `{"Virtual Machines":["West US"]}`)
}

func TestExamplesOfWrites(t *testing.T) {
	f := start(t)
	list := example(t, "sentinel/GetIncidents.json", http.StatusOK)
	f.cloud.Script(http.MethodGet, "/incidents", list, list)
	f.cloud.Script(http.MethodPut, "/comments/", example(t, "sentinel/CreateIncidentComment.json", http.StatusCreated))
	f.run("succeeded", "comment", `{"incident":3177,"message":"Some message"}`)

	open := example(t, "sentinel/GetIncidentById.json", http.StatusOK)
	f.cloud.Script(http.MethodGet, "/incidents/", ok(strings.Replace(open.Body, `"Closed"`, `"Active"`, 1)))
	f.cloud.Script(http.MethodPut, "/incidents/", example(t, "sentinel/CreateIncident.json", http.StatusOK))
	f.run("succeeded", "close", `{"incident":3177,"classification":"Undetermined"}`)
	put := f.writes()[1].Body
	wantText(t, put, "0300bf09", "john.doe@contoso.com", "This is a demo incident", "firstActivityTimeUtc")
	if stale := regexp.MustCompile("classificationReason|incidentUrl|createdTimeUtc").FindString(put); stale != "" {
		t.Errorf("%s was sent back", stale)
	}

	defender := decode[struct {
		Request map[string]string `json:"isolateRequest"`
		Errors  []exampleReply    `json:"errors"`
	}](t, readCorpus(t, "defender/examples.json"))
	for _, e := range defender.Errors {
		f.cloud.Script(http.MethodPost, "/isolate", e.reply())
		f.run("failed upstream answered "+strconv.Itoa(e.Status), "isolate", laptop)
	}
	sent := decode[map[string]string](t, f.cloud.Requests(azuretest.Defender)[0].Body)
	if defender.Request["Comment"] = sent["Comment"]; !maps.Equal(sent, defender.Request) {
		t.Errorf("sent %v; want %v", sent, defender.Request)
	}
}
