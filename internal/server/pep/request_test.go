package pep

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/config"
)

// Nothing but the approved request passes, however it is spelled.
func FuzzRequest(f *testing.F) {
	const approved = `{"agentName":"a","toolName":"t","operation":"o","workspace":"prod","queryId":"q","inputs":{}}`
	candidates := []candidate{{"soc", &config.Tool{PEP: &config.PEPSpec{AgentName: "a", ToolName: "t", Operation: "o", Workspace: "prod", QueryID: "q"}}}}
	for _, edit := range [][2]string{
		{"", ""}, {approved, "null"}, {"{}", `{"a":[{"KQL":1}]}`}, {"inputs", "Inputs"}, {"prod", `pro\u0064`}, {"prod", `\ud800`},
		{"{}", `{},"customQuery\n":"x"`}, {"{}", `{},"logicAppRunId":1e999`}, {"{}", `{},"correlationId":[{}]`}, {`"prod"`, `"test","workspace":"prod"`},
	} {
		f.Add([]byte(strings.Replace(approved, edit[0], edit[1], 1)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		asked, fault := parseRequest(body)
		_, mismatch := asked.choose(candidates)
		if fault = cmp.Or(fault, mismatch, asked.checkInputs()); fault != nil {
			if string(body) == approved || strings.ContainsAny(fault.Message, "\r\n") {
				t.Errorf("%q is denied: %q", body, fault.Message)
			}
			return
		}
		for name := range asked.context() {
			delete(asked, name)
		}
		var got, want map[string]any
		rest, err := json.Marshal(asked)
		if cmp.Or(err, json.Unmarshal(rest, &got), json.Unmarshal([]byte(approved), &want)) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is allowed", body)
		}
	})
}
