package rest_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
	"github.com/countersign-gate/countersign/internal/server/pep"
	"github.com/countersign-gate/countersign/internal/server/rest"
)

func TestDocumentIsValid(t *testing.T) {
	gatetest.Check(t, document(t).Validate(t.Context()))
	for name, schema := range document(t).Components.Schemas {
		if more := schema.Value.AdditionalProperties.Has; len(schema.Value.Properties) > 0 && (more == nil || *more) {
			t.Errorf("the schema %s is not closed", name)
		}
	}
}

func TestDocumentHasExactlyTheRoutes(t *testing.T) {
	routes := rest.Routes(nil)
	maps.Copy(routes, pep.Routes(nil, nil))
	delete(routes, "/v1/") // it only says that there is no such route
	want := []string{"POST /mcp"}
	for pattern := range routes {
		want = append(want, strings.Replace(pattern, "...}", "}", 1))
	}
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(operations(t))); !slices.Equal(got, want) {
		t.Errorf("the document has\n%q\nand the gate\n%q", got, want)
	}
}

func TestDocumentHasEveryStateAndCode(t *testing.T) {
	// The codes are constants, so only their source lists them all.
	source, err := os.ReadFile("../../action/reason.go")
	gatetest.Check(t, err)
	var codes []string
	for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllSubmatch(source, -1) {
		codes = append(codes, string(match[1]))
	}
	for name, want := range map[string]any{"State": action.States, "Code": codes} {
		if got := document(t).Components.Schemas[name].Value.Enum; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: the document has\n%v\nand the gate\n%v", name, got, want)
		}
	}
}

func TestEveryRouteAnswersAsDocumented(t *testing.T) {
	t.Parallel()
	issuer := issuertest.Start()
	t.Cleanup(issuer.Close)
	f := start(t, "workloads:", "workloads:\n  app: { entra: "+issuer.Entra()+" }", "started_by: [nightly] }", "started_by: [nightly, app] }")
	federated := issuer.V2(f.Now()).Token()
	agent := f.AgentOf("nightly", client.TaskRequest{Role: "payables", Instruction: "Pay what is due.", Bindings: map[string]string{"week": "1"}})
	read := agent.Expect("succeeded", "list_invoices", `{}`).ID
	held := agent.Expect("held", "pay", `{"iban":"`+gatetest.Northwind+`","amount":"1.00","currency":"EUR","invoice":"A-1","agent_note":"due"}`).ID
	agent.Expect("denied", "no_such_tool", `{`)
	signed, replayed := f.signature(t, hold(agent, "A-2")), f.signature(t, held)
	a, w, p, task := agent.Grant.Token, f.token(t, "nightly"), f.token(t, "alice"), agent.Grant.ID
	sourced := f.payInvoice(t, agent, "B-1", "Pay the other account")
	paid, statement := f.run(t, sourced)
	waiting, _ := f.run(t, hold(agent, "C-77"))
	const nobody = "00000000000000000000000000"
	const evaluation = `{"subject":{"type":"a","id":"1"},"action":{"name":"list_invoices"},"resource":{"type":"b","id":"2"}}`
	huge := strings.Repeat(" ", 1<<20+1)

	succeeded := map[string]bool{}
	for _, c := range []struct {
		status            int
		token, line, body string
	}{
		{200, "", "GET /healthz", ""},
		{200, "", "GET /readyz", ""},
		{200, "", "GET /openapi.json", ""},
		{200, "", "GET /v1/challenge", ""},
		{201, "", "POST /v1/sessions", f.signIn(t, "alice", f.host(), f.challenge(t))},
		{400, "", "POST /v1/sessions", `{"Challenge":""}`},
		{401, "", "POST /v1/sessions", `{}`},
		{413, "", "POST /v1/sessions", huge},

		{200, a, "GET /v1/tools", ""},
		{200, w, "GET /v1/tools", ""},
		{200, p, "GET /v1/tools", ""},
		{200, a, "POST /v1/tools/list_invoices", ""},
		{200, a, "GET /v1/actions/" + read, ""},
		{400, a, "GET /v1/actions/" + read + "?wait=soon", ""},
		{404, a, "GET /v1/actions/" + nobody, ""},
		{404, a, "GET /v1/actions/seven", ""},

		{200, "", "POST /oauth/token", exchangeForm(federated, "binding", "week=1")},
		{413, "", "POST /oauth/token", huge},
		{200, federated, "POST /v1/tools/list_invoices?role=reader", ""},
		{403, federated, "POST /v1/tools/list_invoices?role=payables", ""},
		{200, federated, "POST /api/pep_evaluate", `{"toolName":[1],"logicAppRunId":"1"}`},
		{200, federated, "POST /access/v1/evaluation", evaluation},
		{200, w, "POST /access/v1/evaluation", evaluation},
		{400, a, "POST /access/v1/evaluation", `{}`},
		{413, a, "POST /access/v1/evaluation", huge},
		{200, "", "GET /.well-known/authzen-configuration", ""},

		{200, a, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
		{202, a, "POST /mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`},
		{400, a, "POST /mcp", `[]`},
		{400, a, "POST /mcp", `{}`},
		{413, a, "POST /mcp", huge},

		{200, p, "GET /v1/actions", ""},
		{200, p, "GET /v1/actions?state=held&state=denied&limit=2&task=" + task, ""},
		{400, p, "GET /v1/actions?state=asleep", ""},
		{400, p, "GET /v1/actions?limit=1001", ""},
		{404, p, "GET /v1/actions?id=" + nobody, ""},
		{413, p, "GET /v1/actions?" + strings.Repeat("id="+held+"&", 1001), ""},
		{200, p, "GET /v1/actions/" + held + "/detail", ""},
		{404, p, "GET /v1/actions/" + nobody + "/detail", ""},

		{200, a, "DELETE /v1/actions/" + held, ""},
		{404, a, "DELETE /v1/actions/" + nobody, ""},
		{409, a, "DELETE /v1/actions/" + held, ""},
		{200, p, "POST /v1/signatures", signed},
		{403, p, "POST /v1/signatures", signed},
		{403, p, "POST /v1/signatures", `null`},
		{400, p, "POST /v1/signatures", `{"statement":"?"}`},
		{404, p, "POST /v1/signatures", `{"actions":["` + nobody + `"]}`},
		{409, p, "POST /v1/signatures", replayed},
		{413, p, "POST /v1/signatures", huge},

		{200, p, "GET /v1/actions/" + sourced + "/detail", ""},
		{200, p, "GET /v1/actions/" + sourced + "/source", ""},
		{404, p, "GET /v1/actions/" + held + "/source", ""},
		{200, p, "GET /v1/runs", ""},
		{200, p, "GET /v1/runs?limit=1&before=" + waiting, ""},
		{400, p, "GET /v1/runs?limit=0", ""},
		{404, p, "GET /v1/runs/%FF", ""},
		{200, p, "GET /v1/runs/" + paid + "/file", ""},
		{403, f.token(t, "erin"), "GET /v1/runs/" + paid + "/file", ""},
		{403, f.token(t, "erin"), "POST /v1/statements", statement},
		{400, p, "POST /v1/statements", "<Document/>"},
		{400, p, "POST /v1/statements", ""},
		{400, p, "POST /v1/statements?connector=inbox", statement},
		{200, p, "POST /v1/statements?name=%FF", statement},
		{200, p, "GET /v1/statements", ""},
		{200, p, "GET /v1/runs/" + paid, ""},
		{409, p, "GET /v1/runs/" + paid + "/file", ""},
		{409, p, "POST /v1/runs/" + paid + "/cancel", ""},
		{202, p, "POST /v1/runs/" + waiting + "/cancel", ""},
		{409, p, "GET /v1/runs/" + waiting + "/file", ""},
		{200, p, "GET /v1/payments?failed=true", ""},
		{200, p, "GET /v1/payments?format=csv&from=2020-01-01", ""},
		{400, p, "GET /v1/payments?format=xlsx", ""},
		{400, p, "GET /v1/payments?failed=perhaps", ""},
		{400, p, "GET /v1/payments?to=1.2.2027", ""},

		{200, p, "GET /v1/lists/payees", ""},
		{400, p, "GET /v1/lists/payees?limit=0", ""},
		{404, p, "GET /v1/lists/friends", ""},
		{404, p, "GET /v1/lists/%FF", ""},
		{200, p, "GET /v1/people", ""},
		{201, p, "POST /v1/people/bob/invitations", ""},
		{201, f.token(t, "recovery"), "POST /v1/people/bob/invitations", ""},
		{400, p, "POST /v1/people/nobody/invitations", ""},
		{400, p, "POST /v1/people/%FF/invitations", ""},
		{403, f.token(t, "bob"), "POST /v1/people/alice/invitations", ""},
		{200, p, "GET /v1/config", ""},
		{200, p, "POST /v1/replays", fmt.Sprintf(`{"config":%q}`, strings.Replace(string(f.Core().View().Config.Stored), `"payables":`, `"other":`, 1))},
		{409, p, "POST /v1/replays", `{"action":"` + read + `"}`},
		{200, w, "GET /v1/log", ""},
		{200, w, "GET /v1/log?since=1", ""},
		{200, w, "GET /v1/log/checkpoint", ""},
		{200, w, "GET /v1/log/tile/0%2F000.p%2F1", ""},
		{404, w, "GET /v1/log/tile/0%2F999", ""},
		{200, w, "GET /v1/log/rotations", ""},
		{202, p, "POST /v1/log/rotations", ""},
		{200, a, "GET /v1/actions/" + read + "/receipt", ""},
		{200, p, "GET /v1/actions/" + read + "/bundle?whole=true", ""},
		{200, p, "GET /v1/actions.csv?payee=Northwind", ""},
		{200, p, "GET /v1/events", ""},
		{200, p, "POST /v1/mentions", `{"text":"Northwind"}`},
		{400, p, "POST /v1/mentions", `{"text":"N"}`},
		{200, p, "GET /v1/log/entries?size=3", ""},
		{400, p, "GET /v1/log/entries", ""},
		{400, p, "GET /v1/log/entries?size=1000000", ""},

		{201, w, "POST /v1/tasks", `{"role":"reader","ttl":"1m","bindings":{"week":"2"},"instruction":"Look."}`},
		{400, w, "POST /v1/tasks", `{"role":"reader","ttl":"0s"}`},
		{400, w, "POST /v1/tasks", `{"role":"reader","role":"payables"}`},
		{403, w, "POST /v1/tasks", `{"role":"root"}`},
		{413, w, "POST /v1/tasks", huge},
		{201, w, "POST /v1/tasks/" + task + "/tokens", ""},
		{404, w, "POST /v1/tasks/" + nobody + "/tokens", ""},
		{200, w, "DELETE /v1/tasks/" + task, ""},
		{404, w, "DELETE /v1/tasks/" + nobody, ""},
		{409, w, "POST /v1/tasks/" + task + "/tokens", ""},
		{200, w, "GET /v1/tasks?all=true", ""},
	} {
		if got := f.send(t, c.token, c.line, c.body); got.status != c.status {
			t.Errorf("%.80s %.40s: got %d %.300s; want %d", c.line, c.body, got.status, got.body, c.status)
		}
		if c.status < http.StatusMultipleChoices {
			succeeded[patternOf(t, f.request(t, "", c.line, ""))] = true
		}
	}
	for pattern := range operations(t) {
		if !succeeded[pattern] {
			t.Errorf("no case makes %s succeed", pattern)
		}
	}
	f.Verify("alice")
}

// The other tests meet only the fields that their cases happen to fill.
func TestDocumentHasEveryField(t *testing.T) {
	for _, v := range []any{
		client.Action{}, client.Detail{}, client.Hold{}, client.Source{}, client.Event{}, client.Tool{}, client.Task{}, client.TaskRequest{},
		client.Grant{}, client.Session{}, client.Signature{}, client.ListEntry{}, client.Member{}, client.MemberKey{}, client.Invitation{},
		client.SourceFile{}, client.Stated{}, client.Hidden{}, client.Summary{}, client.Run{}, client.RunFile{},
		client.Statement{}, client.Import{}, client.Unreadable{}, client.Statements{}, client.Payment{},
		client.ReplayRequest{}, client.Replay{}, client.VerdictChange{}, client.Verdict{},
		client.Origin{}, client.LogEvent{}, client.EventPage{}, client.Mention{},
	} {
		var want []string
		kind := reflect.TypeOf(v)
		for _, field := range reflect.VisibleFields(kind) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				want = append(want, name)
			}
		}
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(document(t).Components.Schemas[kind.Name()].Value.Properties)); !slices.Equal(got, want) {
			t.Errorf("%s: the document has\n%q\nand the gate\n%q", kind.Name(), got, want)
		}
	}
}

func TestUnknownRoutesAnswerAReason(t *testing.T) {
	t.Parallel()
	f := start(t)
	for line, want := range map[string]string{
		"GET /v1/":              "404 not_found []",
		"GET /v1/transfers":     "404 not_found []",
		"POST /v1/tools/pay/":   "404 not_found []",
		"POST /v1/tools/":       "404 not_found []",
		"GET /v1/tools/pay":     "405 malformed_request [POST]",
		"PUT /v1/actions/seven": "405 malformed_request [DELETE, GET, HEAD]",
	} {
		response, err := transport.RoundTrip(f.request(t, "", line, ""))
		gatetest.Check(t, err)
		var refusal client.Error
		gatetest.Check(t, errors.Join(json.UnmarshalRead(response.Body, &refusal), response.Body.Close()))
		if got := fmt.Sprintf("%d %s [%s]", response.StatusCode, refusal.Reason.Code, response.Header.Get("Allow")); got != want {
			t.Errorf("%s: got %s; want %s", line, got, want)
		}
	}
}

func TestSuspensionAnswersAsDocumented(t *testing.T) {
	t.Parallel()
	f := &fixture{Gate: gatetest.StartPayables(t, "ttl: 1h", "ttl: 1h, suspend_after: 1")}
	agent, alice := f.Agent("payables"), f.token(t, "alice")
	held := hold(agent, "A-1")
	agent.Expect("denied not_permitted", "no_such_tool", `{}`)
	f.send(t, agent.Grant.Token, "POST /v1/tools/list_invoices", "").want(t, 403, "denied suspended")
	if d := into[client.Detail](t, f.send(t, alice, "GET /v1/actions/"+held+"/detail", "")); d.Task.State != "suspended" || !d.Hold.ByItself {
		t.Errorf("the task is %s, and the hold %+v", d.Task.State, d.Hold)
	}
}

// signature returns alice's approval of an action, which the gate has not seen.
func (f *fixture) signature(t *testing.T, id string) string {
	t.Helper()
	alice := f.As("alice")
	kept := new(keeper)
	alice.Transport = kept
	details, err := alice.Details(t.Context(), []string{id})
	gatetest.Check(t, err)
	if _, err := alice.Sign(t.Context(), details); kept.signature.Len() == 0 {
		t.Fatal(err)
	}
	return kept.signature.String()
}

// A keeper passes on every request but a signature.
type keeper struct{ signature bytes.Buffer }

func (k *keeper) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path != "/v1/signatures" {
		return transport.RoundTrip(r)
	}
	_, err := k.signature.ReadFrom(r.Body)
	return nil, errors.Join(err, errors.New("kept back"))
}
