package pep_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const access = "POST /access/v1/evaluation"

func evaluation(tool, arguments string) string {
	return fmt.Sprintf(`{"subject":{"type":"user","id":"alice"},"action":{"name":%q},"resource":{"type":"tool","id":"1","properties":%s},"context":{},"later":1}`, tool, arguments)
}

func TestEvaluations(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	alice, err := s.As("alice").Session(t.Context())
	gatetest.Check(t, err)
	app, bound := s.LogicApp(), s.AgentOf("nightly", client.TaskRequest{Role: "soc", Bindings: map[string]string{"id": "7"}}).Grant.Token
	for _, test := range []struct{ token, body, want string }{
		{app, evaluation("incident", `{"id":8}`), "allowed"},
		{app, strings.Replace(evaluation("health", "X"), `,"properties":X`, "", 1), "allowed"},
		{bound, evaluation("incident", `{"id":7}`), "allowed"},
		{bound, evaluation("incident", `{"id":8}`), "denied not_permitted bound"},
		{app, evaluation("incident", `{"id":"7"}`), "denied invalid_argument"},
		{app, evaluation("health", `{"customQuery":"x"}`), "denied unexpected_field"},
		{app, evaluation("health", `[]`), "denied"},
		{app, evaluation("isolate", `{}`), "denied signature_required"},
		{app, evaluation("gate.freeze", `{}`), "denied not_permitted"},
		{alice.Token, evaluation("gate.freeze", `{}`), "denied signature_required"},
	} {
		reply := s.Send(test.token, access, test.body, "X-Request-ID", "r-1\xff").Want(t, 200)
		var got struct {
			Decision bool `json:"decision"`
			Context  struct {
				ID     string         `json:"id"`
				Reason *client.Reason `json:"reason"`
			} `json:"context"`
		}
		gatetest.Check(t, json.Unmarshal([]byte(reply.Body), &got))
		detail := recorded(t, s, got.Context.ID, test.want)
		if got.Decision != (test.want == "allowed") || got.Decision != (got.Context.Reason == nil) || reply.Header.Get("X-Request-ID") != "r-1\xff" {
			t.Errorf("%s: got %v", test.body, reply)
		}
		if fmt.Sprint(detail.Context) != "map[request_id:r-1\ufffd resource:tool:1 subject:user:alice]" {
			t.Errorf("the log has %q", detail.Context)
		}
	}
	if held, err := s.As("alice").Actions(t.Context(), client.Filter{States: []string{client.Held}}); err != nil || len(held) > 0 {
		t.Errorf("held: %v, %v", held, err)
	}
	s.WantUpstream(0)
	s.Verify("alice")
}

func TestMalformedEvaluations(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	token, good := s.Agent("soc").Grant.Token, evaluation("health", `{"customQuery":"x"}`)
	for _, edit := range [][2]string{
		{good, ""}, {good, "[]"}, {good, "null"}, {`"subject"`, `"who"`}, {`"id":"1"`, `"id":1`}, {`"name"`, `"Name"`},
		{`"properties"`, `"Properties"`}, {`"x"}`, `"x"},"properties":{}`}, {`"properties"`, `"properties":{},"PROPERTIES"`},
	} {
		size := s.LogSize()
		s.Send(token, access, strings.Replace(good, edit[0], edit[1], 1)).Want(t, 400, "malformed_request")
		if s.LogSize() != size+1 {
			t.Errorf("%q was not recorded", edit[1])
		}
	}
	s.Send(token, access, good+strings.Repeat(" ", 1<<20)).Want(t, 413)
	s.Send("", "GET /.well-known/authzen-configuration", "").Want(t, 200, `"access_evaluation_endpoint":"`+s.Origin+`/access/v1/evaluation"`)
	s.WantUpstream(0)
	s.Verify("alice")
}

func TestAYesUsesUpAKey(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t, "    effect: read\n    with: { method: GET, path: \"/incidents", "    effect: reversible\n    unique: [id]\n    with: { method: POST, path: \"/incidents")
	s.Send(s.LogicApp(), access, evaluation("incident", `{"id":7}`)).Want(t, 200, `"decision":true`)
	s.Send(s.LogicApp(), access, evaluation("incident", `{"id":7}`)).Want(t, 200, `"decision":false`, "duplicate")
	s.Send(s.LogicApp(), "POST /v1/tools/incident", `{"id":7}`).Want(t, 403, "duplicate")
	s.WantUpstream(0)
	s.Verify("alice")
}
