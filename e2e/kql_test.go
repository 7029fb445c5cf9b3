//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

// kqlGate takes the connector.
const kqlGate = `
name: test.example/gate
people:
  alice: { groups: [admins], ssh_keys: [{{sk alice}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
connectors:
  soc: %s
tools:
  health:    { use: soc.sentinel_health }
  audit:     { use: soc.sentinel_audit }
  incidents: { use: soc.sentinel_incidents }
  defender:  { use: soc.defender_incidents }
  typed:
    use: soc.query
    with: { kql: "print param_text, param_texts, param_whole, param_wholes, param_ratio, param_flag // a comment at the end" }
    input:
      type: object
      properties:
        text:   { type: string }
        texts:  { type: array, items: { type: string } }
        whole:  { type: integer }
        wholes: { type: array, items: { type: integer } }
        ratio:  { type: number }
        flag:   { type: boolean }
roles:
  soc: { tools: [health, audit, incidents, defender, typed], started_by: [nightly] }
`

type kqlColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A kqlAnalysis is what kql-check.mjs prints for one query.
type kqlAnalysis struct {
	Problems []string    `json:"problems"`
	Columns  []kqlColumn `json:"columns"`
	Strings  []string    `json:"strings"`
}

// kqlTables returns Microsoft's tables, and those that the deployment makes of the gate's streams.
func kqlTables(t *testing.T) map[string][]kqlColumn {
	t.Helper()
	read := func(path string) map[string][]kqlColumn {
		content, err := os.ReadFile(path)
		gatetest.Check(t, err)
		return decode[map[string][]kqlColumn](t, string(content))
	}
	tables := read(corpus.Path(t, "azure/tables/columns.json"))
	for stream, columns := range read("../deploy/azure/streams.json") {
		tables[stream+"_CL"] = append(columns, kqlColumn{"TimeGenerated", "datetime"})
	}
	return tables
}

func analyseKQL(t *testing.T, queries ...string) []kqlAnalysis {
	t.Helper()
	save := func(v any) string {
		file := filepath.Join(t.TempDir(), "input.json")
		encoded, err := json.Marshal(v)
		gatetest.Check(t, err)
		gatetest.Check(t, os.WriteFile(file, encoded, 0o600))
		return file
	}
	node := exec.CommandContext(t.Context(), "node", "kql-check.mjs", save(kqlTables(t)), save(queries))
	node.Stderr = t.Output()
	printed, err := node.Output()
	gatetest.Check(t, err)
	return decode[[]kqlAnalysis](t, string(printed))
}

func wantValidKQL(t *testing.T, queries ...string) []kqlAnalysis {
	t.Helper()
	found := analyseKQL(t, queries...)
	for i, query := range queries {
		if len(found[i].Problems) > 0 {
			t.Errorf("%q in:\n%s", found[i].Problems, query)
		}
	}
	return found
}

// sendKQL makes each call, a tool and its arguments, through a gate. It returns the queries that left, and the stand-in's answers.
func sendKQL(t *testing.T, calls ...[2]string) (queries, answers []string) {
	t.Helper()
	cloud, err := azuretest.Start()
	gatetest.Check(t, err)
	t.Cleanup(cloud.Close)
	for name, value := range cloud.Environment() {
		t.Setenv(name, value)
	}
	agent := gatetest.Start(t, fmt.Sprintf(kqlGate, cloud.Connector())).Agent("soc")
	for _, c := range calls {
		agent.Expect("succeeded", c[0], c[1])
	}
	for _, r := range cloud.Requests(azuretest.Logs) {
		queries, answers = append(queries, decode[map[string]string](t, r.Body)["query"]), append(answers, r.Reply.Body)
	}
	if len(queries) != len(calls) {
		t.Fatalf("%d calls made %d queries", len(calls), len(queries))
	}
	return queries, answers
}

func TestKQLThatShipsIsValid(t *testing.T) {
	queries, answers := sendKQL(t, [][2]string{
		{"health", `{}`}, {"audit", `{}`}, {"incidents", `{}`}, {"incidents", `{"incident":41}`}, {"defender", `{"incident":41}`},
	}...)
	files, err := filepath.Glob("../internal/connector/azure/queries/*.kql")
	if err != nil || len(files) != len(queries) {
		t.Fatalf("%d queries ship and %d were sent (%v); add the missing call", len(files), len(queries), err)
	}
	for i, found := range wantValidKQL(t, queries...) {
		answered := decode[map[string][]struct {
			Columns []kqlColumn `json:"columns"`
		}](t, answers[i])["tables"][0].Columns
		if !slices.Equal(found.Columns, answered) {
			t.Errorf("the query gives %v, and the stand-in %v", found.Columns, answered)
		}
	}
}

func TestKQLInTheDocsIsValid(t *testing.T) {
	page, err := os.ReadFile("../docs/azure.md")
	gatetest.Check(t, err)
	proof := regexp.MustCompile("(?s)```kusto\n(.*?)```").FindSubmatch(page)
	own := regexp.MustCompile(`kql: \|\n((?: {8}.*\n)+)`).FindSubmatch(page)
	if proof == nil || own == nil {
		t.Fatal("the page has lost one of its two queries")
	}
	wantValidKQL(t, string(proof[1]), `let param_host = "";`+string(own[1]))
	if strings.HasPrefix(string(proof[1]), "// countersign") || !strings.Contains(string(proof[1]), `startswith "// countersign decisionId=`) {
		t.Error("the proof could match its own text")
	}
}

func TestKQLDetectionsAreValid(t *testing.T) {
	files, err := filepath.Glob("../deploy/azure/detections/*.kql")
	if err != nil || files == nil {
		t.Fatalf("there are no detections (%v)", err)
	}
	var queries []string
	for _, file := range files {
		query, err := os.ReadFile(file)
		gatetest.Check(t, err)
		queries = append(queries, string(query))
	}
	for i, found := range wantValidKQL(t, queries...) {
		if !slices.Contains(found.Columns, kqlColumn{"Gate", "string"}) {
			t.Errorf("%s does not say which gate: %v", files[i], found.Columns)
		}
	}
}

func TestKQLCheckFindsMistakes(t *testing.T) {
	found := analyseKQL(t, "SentinelHealth | project Statuss", "NoSuchTable", `print "open`, "CountersignEvents_CL | project Arguments")
	wantText(t, fmt.Sprint(found[3].Problems), "Arguments")
	wantText(t, fmt.Sprint(found[0].Problems), "Statuss")
	wantText(t, fmt.Sprint(found[1].Problems), "NoSuchTable")
	wantText(t, fmt.Sprint(found[2].Problems), "KS")
}

func TestKQLParametersKeepTheirTypes(t *testing.T) {
	queries, _ := sendKQL(t, [][2]string{
		{"typed", `{}`},
		{"typed", `{"text":"","texts":[],"whole":-9223372036854775808,"wholes":[1e3,-2],"ratio":-1.5E-7,"flag":true}`},
		{"typed", `{"whole":7.0,"ratio":3,"flag":false}`},
	}...)
	for _, found := range wantValidKQL(t, queries...) {
		var types []string
		for _, c := range found.Columns {
			types = append(types, c.Type)
		}
		wantText(t, strings.Join(types, " "), "string dynamic long dynamic real bool")
	}
}

func TestKQLStringsRoundTrip(t *testing.T) {
	pieces := []string{`"`, `'`, `\`, `\u0041`, "```", `@"`, `h"`, "//", ";", "|", "]", "\n", "\r", "\t", "\x00", "\x7f", "\u2028", "\ufeff", "é", "😀", " ", "a"}
	random := func() (text string) {
		for range rand.IntN(12) {
			text += pieces[rand.IntN(len(pieces))]
			if rand.IntN(4) == 0 {
				text += string(rand.Int32N(0x110000))
			}
		}
		return text
	}
	var calls [][2]string
	var sent [][]string
	for range 100 {
		texts := make([]string, 20)
		for i := range texts {
			texts[i] = random()
		}
		arguments, err := json.Marshal(struct {
			Text  string   `json:"text"`
			Texts []string `json:"texts"`
		}{texts[0], texts[1:]})
		gatetest.Check(t, err)
		calls, sent = append(calls, [2]string{"typed", string(arguments)}), append(sent, texts)
	}
	queries, _ := sendKQL(t, calls...)
	for i, found := range wantValidKQL(t, queries...) {
		if !slices.Equal(found.Strings, sent[i]) {
			t.Errorf("sent %q, and the parser read %q", sent[i], found.Strings)
		}
	}
}
