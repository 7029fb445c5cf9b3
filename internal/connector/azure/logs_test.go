package azure_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestAQueryIsFixedQuotedAndMarked(t *testing.T) {
	f := start(t)
	made := f.run("succeeded", "beats", `{"host":"a\";\n\\😀","most":9007199254740993}`)
	sent := f.cloud.Requests()
	wantRequests(t, sent, 1)
	var body struct {
		Query    string `json:"query"`
		Timespan string `json:"timespan"`
	}
	gatetest.Check(t, json.Unmarshal([]byte(sent[0].Body), &body, json.RejectUnknownMembers(true)))
	want := "// countersign decisionId=" + made.ID + `
let param_host = "a\";\u000A\\\uD83D\uDE00";
let param_most = long(9007199254740993);
let param_others = dynamic([]);
Heartbeat | where Computer == param_host or Computer in (param_others) | take param_most
| take 101`
	if body.Query != want || body.Timespan != "PT86400S" {
		t.Errorf("sent %s over %s; want %s", body.Query, body.Timespan, want)
	}
	for name, value := range map[string]string{"X-Ms-App": "countersign", "Cache-Control": "no-store", "Prefer": "wait=60"} {
		wantText(t, sent[0].Header.Get(name), value)
	}
}

func TestCellsKeepTheirValues(t *testing.T) {
	f := start(t)
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	f.cloud.Script(http.MethodPost, "/query", azuretest.Table("l:long, d:dynamic, word:dynamic, none:dynamic, b:bool, r:real, s:string, deep:dynamic",
		[]any{int64(9007199254740993), `{"id": 9223372036854775807}`, "plain", nil, 1, "NaN", "[1]", deep}))
	wantText(t, f.report("beats", `{}`, 1, "").Rows[0],
		`{"l":9007199254740993,"d":{"id":9223372036854775807},"word":"plain","none":null,"b":true,"r":"NaN","s":"[1]","deep":"[[[`)

	f.cloud.Script(http.MethodPost, "/query", ok(`{"tables":[{"columns":[{"name":"s","type":"string"}],"rows":[["a\ud800b"]]}]}`))
	wantText(t, f.report("beats", `{}`, 1, "").Rows[0], "a\uFFFDb")
}

func TestWhatIsCutSaysSo(t *testing.T) {
	f := start(t)
	f.report("exact", `{}`, 3, "")
	f.report("short", `{}`, 2, "more rows than the 2 shown")

	f.cloud.Script(http.MethodPost, "/query", azuretest.Table("Text:string", []any{"a" + strings.Repeat("é", 5000)}))
	wantText(t, f.report("beats", `{}`, 1, "a value of Text is cut").Rows[0], `é…"`)

	f.cloud.Script(http.MethodPost, "/query", azuretest.Table("Text:string", slices.Repeat([][]any{{strings.Repeat("a", 2000)}}, 90)...))
	f.report("beats", `{}`, 32, "within 64 KiB")
}

func TestNoRowsIsNotHealth(t *testing.T) {
	f := start(t)
	f.cloud.Script(http.MethodPost, "/query", azuretest.Table("Resource:string"))
	made := f.run("succeeded", "health", `{}`)
	wantText(t, made.Result, "No rows does not mean that all is well", `"rows":[]`)
	wantText(t, strings.Join(made.Warnings, "\n"), "No rows does not mean that all is well")
}

func TestPartOfAnAnswerFails(t *testing.T) {
	f := start(t)
	const table = `{"columns":[{"name":"n","type":"long"}],"rows":[[1]]}`
	const partial = `{"code":"PartialError","details":[{"code":"EngineError","innererror":{"code":"-1","message":"too large"}}]}`
	for _, c := range []struct {
		reply azuretest.Reply
		want  string
	}{
		{ok(`{"tables":[` + table + `],"error":` + partial + `}`), "PartialError, EngineError, -1: too large"},
		{ok(""), "empty"},
		{ok(`{"tables":[]}`), "not what it documents"},
		{ok(`{"tables":[{"columns":[{"name":"n"}]}]}`), "not what it documents"},
		{ok(`{"tables":[{"columns":[{"name":"n"}],"rows":[[1,2]]}]}`), "not what it documents"},
		{ok(`{"tables":[` + table + `,` + table + `]}`), "several tables"},
		{ok(strings.Repeat(" ", 17<<20)), "larger than 16 MiB"},
		{azuretest.Reply{Status: http.StatusNoContent}, "holds no data"},
		{azuretest.Reply{Status: http.StatusPartialContent, Body: `{"tables":[` + table + `]}`}, "only part"},
		{azuretest.Reply{Status: http.StatusFound, Header: http.Header{"Location": {f.cloud.URL + "/logs/moved"}}}, "never followed"},
		{azuretest.Fault(http.StatusForbidden, "InsufficientAccessError", "no"), "check the roles"},
		{azuretest.Reply{}, "no answer came"},
	} {
		before := len(f.cloud.Requests())
		f.cloud.Script(http.MethodPost, "/query", c.reply)
		if made := f.run("failed upstream "+c.want, "health", `{}`); made.Result != nil {
			t.Errorf("a failure has the result %s", made.Result)
		}
		wantRequests(t, f.cloud.Requests(), before+1)
	}
}

func TestAThrottledReadIsTriedAFewTimes(t *testing.T) {
	f := start(t)
	f.cloud.Script(http.MethodPost, "/query", throttled("0"), throttled("0"))
	f.report("health", `{}`, 3, "")
	wantRequests(t, f.cloud.Requests(), 3)

	f.cloud.Script(http.MethodPost, "/query", throttled("0"), throttled("0"), throttled("0"), throttled("120"))
	f.run("failed upstream 429", "health", `{}`)
	wantRequests(t, f.cloud.Requests(), 6)
	f.run("failed upstream call again in 2m0s", "health", `{}`)
	wantRequests(t, f.cloud.Requests(), 7)
}
