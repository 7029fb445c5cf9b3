package azure_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestWhatIsNotAllowedReachesNothing(t *testing.T) {
	f := start(t)
	for _, c := range [][3]string{
		{"denied unexpected_field", "health", `{"customQuery":"SigninLogs"}`},
		{"denied unexpected_field", "incidents", `{"workspace":"other"}`},
		{"denied unexpected_field", "beats", `{"kql":"SigninLogs"}`},
		{"denied malformed_request", "incidents", `{"incident":41,"incident":42}`},
		{"denied malformed_request", "health", `{`},
		{"denied invalid_argument", "incidents", `{"incident":"41 or true"}`},
		{"denied invalid_argument", "incidents", `{"incident":0}`},
		{"denied invalid_argument 64 bits", "beats", `{"most":9223372036854775808}`},
		{"denied invalid_argument", "isolate", `{"incident":41,"host_name":"x","machine":"../other"}`},
		{"denied invalid_argument host_name", "isolate", `{"incident":41,"machine":"` + azuretest.Laptop + `"}`},
		{"denied invalid_argument give IncorrectAlertLogic or InaccurateData", "close", `{"incident":41,"classification":"FalsePositive"}`},
		{"denied invalid_argument leave it out", "close", `{"incident":41,"classification":"Undetermined","reason":"InaccurateData"}`},
		{"held", "close", verdict},
		{"held", "isolate", laptop},
		{"held", "release", laptop},
	} {
		f.agent.Expect(c[0], c[1], c[2])
	}
	f.Agent("reader").Expect("denied not_permitted", "comment", remark)
	stranger, err := client.WithToken(f.URL, "not-a-token")
	gatetest.Check(t, err)
	_, err = stranger.Call(t.Context(), "health", []byte(`{}`))
	gatetest.WantError(t, err, "unauthenticated")
	wantRequests(t, f.cloud.Requests(), 0)
	wantRequests(t, f.cloud.Requests(azuretest.Identity), 0)
}

func TestWithoutAnIdentityNothingIsSent(t *testing.T) {
	f := start(t)
	t.Setenv("IDENTITY_HEADER", "wrong")
	f.Restart()
	for _, c := range everyCall {
		f.run("failed upstream the identity endpoint answered 400", c[0], c[1])
	}
	f.Stop()
	t.Setenv("IDENTITY_HEADER", "")
	_, err := app.Open(t.Context(), f.Options)
	wantText(t, fmt.Sprint(err), "IDENTITY_ENDPOINT and IDENTITY_HEADER")
	wantRequests(t, f.cloud.Requests(), 0)
}

func TestABoundTaskTouchesOnlyItsIncident(t *testing.T) {
	f := start(t)
	f.agent = f.AgentOf("nightly", client.TaskRequest{Role: "soc", Bindings: map[string]string{"incident": "42"}})
	for _, c := range everyCall {
		f.run("denied not_permitted bound", c[0], c[1])
	}
	f.run("denied not_permitted bound", "alerts", `{}`)
	wantRequests(t, f.cloud.Requests(), 0)

	f.run("succeeded", "alerts", `{"incident":42}`)
	wantText(t, f.cloud.Requests()[0].Body, "let param_incident = long(42);")
	wantText(t, f.report("incidents", `{"incident":42.0}`, 1, "").Rows[0], "Password spray")
	// Defender has an incident 42 too, which is another one.
	f.run("failed upstream has none in Defender XDR", "defender", `{"incident":42}`)
	f.run("failed upstream does not name that machine", "isolate", `{"incident":42,"host_name":"laptop-17","machine":"`+azuretest.Laptop+`"}`)
	wantRequests(t, f.cloud.Requests(azuretest.Graph, azuretest.Defender), 0)
	f.Verify("alice")
}

func TestARuleCanDemandABinding(t *testing.T) {
	f := start(t)
	f.run("denied rule only for one incident", "alerts", `{"incident":42}`)
	wantRequests(t, f.cloud.Requests(), 0)
}

func TestAMisspeltIncidentDoesNotLeaveATaskUnbound(t *testing.T) {
	f := start(t)
	_, err := f.As("nightly").StartTask(t.Context(), client.TaskRequest{Role: "reader", Bindings: map[string]string{"Incident": "42"}})
	gatetest.WantError(t, err, "invalid_argument would narrow nothing")
}

func TestTokensStayInTheGate(t *testing.T) {
	f := start(t)
	var shown strings.Builder
	for _, c := range everyCall {
		shown.Write(f.run("succeeded", c[0], c[1]).Result)
	}
	wantRequests(t, f.cloud.Requests(azuretest.Identity), 4)

	sent := f.cloud.Requests(azuretest.Logs)[0].Header.Get("Authorization")
	f.cloud.Script(http.MethodPost, "/query", azuretest.Fault(http.StatusForbidden, "Denied", sent), azuretest.Table("Echo:string", []any{sent}))
	f.run("failed upstream Bearer [redacted]", "health", `{}`)
	wantText(t, f.report("health", `{}`, 1, "").Rows[0], "Bearer [redacted]")

	dir, _ := f.Export("alice")
	gatetest.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(os.DirFS(dir), path)
		shown.Write(content)
		return err
	}))
	wantText(t, shown.String(), "[redacted]")
	for _, secret := range f.cloud.Secrets() {
		if strings.Contains(shown.String(), secret) {
			t.Errorf("%s is in a result or in the log", secret)
		}
	}
	f.Verify("alice")
}
