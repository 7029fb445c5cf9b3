package mcp_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestBadEnvelopeIsRefusedAndRecordedOnce(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		good := call(version, "echo", `{"text":"a"}`)
		plain := good
		plain.contentType = "text/plain"
		for _, c := range []struct {
			name   string
			post   post
			status int
			want   string
		}{
			{"batch", good.with(good.body, "["+good.body+","+good.with(`"id":1`, `"id":2`).body+"]"), 400, "malformed_request batches"},
			{"batch of one", good.with(good.body, " \n["+good.body+"]"), 400, "malformed_request batches"},
			{"two messages", good.with(good.body, good.body+good.body), 400, "malformed_request trailing"},
			{"two methods", good.with(`"method"`, `"method":"tools/list","method"`), 400, `malformed_request duplicate key "method"`},
			{"two names", good.with(`"name"`, `"name":"list_invoices","n\u0061me"`), 400, `malformed_request duplicate key "name"`},
			{"two sets of arguments", good.with(`"arguments"`, `"arguments":{"text":"a"},"arguments"`), 400, `malformed_request duplicate key "arguments"`},
			{"two sets of params", good.with(`"params"`, `"params":{},"params"`), 400, `malformed_request duplicate key "params"`},
			{"arguments in the wrong case", good.with(`"arguments"`, `"Arguments"`), 400, `malformed_request "Arguments"`},
			{"a second name in another case", good.with(`"name"`, `"NAME":"pay","name"`), 400, `malformed_request "NAME"`},
			{"method in the wrong case", good.with(`"method"`, `"Method"`), 400, `malformed_request "Method"`},
			{"name that is not text", good.with(`"echo"`, `7`), 400, "malformed_request"},
			{"notification", good.with(`"id":1,`, ""), 400, "malformed_request"},
			{"null id", good.with(`"id":1`, `"id":null`), 400, "malformed_request"},
			{"absurd id", good.with(`"id":1`, `"id":1e9999999`), 400, "malformed_request 308"},
			{"another JSON-RPC", good.with(`"2.0"`, `"1.0"`), 400, "malformed_request"},
			{"invalid UTF-8", good.with(`"a"`, "\"\xff\""), 400, "malformed_request UTF-8"},
			{"nested without end", good.with(`"a"`, strings.Repeat("[", 20_000)), 400, "malformed_request 64"},
			{"too large", good.with(`"a"`, `"`+strings.Repeat("a", 1<<20)+`"`), 413, "too_large 1 MiB"},
			{"not sent as JSON", plain, 415, "malformed_request"},
		} {
			t.Run(c.name, func(t *testing.T) {
				if r := f.denied(t, c.post, c.want); r.status != c.status {
					t.Errorf("got %d %.300s; want %d", r.status, r.body, c.status)
				}
			})
		}
		f.Verify("alice")
	})
}

func TestHeadersMustMatchTheBody(t *testing.T) {
	t.Parallel()
	f := start(t)
	for name, headers := range map[string][2]string{
		"another method": {"tools/list", "echo"},
		"no method":      {"", "echo"},
		"another name":   {"tools/call", "list_invoices"},
		"no name":        {"tools/call", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := call(newest, "echo", `{}`)
			p.method, p.name = headers[0], headers[1]
			if r := f.denied(t, p, "malformed_request"); r.status != http.StatusBadRequest || r.Error.Code != -32020 {
				t.Errorf("got %d %s; want 400 and -32020", r.status, r.body)
			}
		})
	}
	if r := f.denied(t, call("1999-01-01", "echo", `{}`), "malformed_request"); r.status != http.StatusBadRequest {
		t.Errorf("an unknown version got %d %s", r.status, r.body)
	}
}

func TestRevokedTokenIs401(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		_, err := f.alice.RevokeTask(t.Context(), f.agent.Grant.ID)
		gatetest.Check(t, err)
		for _, r := range []*reply{f.send(t, rpc(version, "tools/list")), f.denied(t, call(version, "echo", `{}`), "unauthenticated revoked")} {
			if r.status != http.StatusUnauthorized {
				t.Errorf("got %d %s", r.status, r.body)
			}
		}
	})
}

func TestCallByAPersonOrWorkloadIsRefusedAndRecorded(t *testing.T) {
	t.Parallel()
	f := start(t)
	for key, tool := range map[string]string{"alice": "gate.freeze", "nightly": "echo"} {
		session, err := f.As(key).Session(t.Context())
		gatetest.Check(t, err)
		p := call(newest, tool, `{}`)
		p.token = session.Token
		if r := f.denied(t, p, "not_permitted MCP is for agents"); r.status != http.StatusForbidden {
			t.Errorf("%s got %d %s", key, r.status, r.body)
		}
	}
}
