package http_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestArgumentsOnlyFillInValues(t *testing.T) {
	t.Parallel()
	api := serve(t, nil)
	f := start(t, api.URL)
	for _, c := range []struct{ tool, arguments, want string }{
		{"get", `{"id":21000000}`, "GET /items/21000000"},
		{"get", `{"id":21e6}`, "GET /items/21000000"},
		{"get", `{"id":9007199254740993,"q":9007199254740993}`, "GET /items/9007199254740993?q=9007199254740993"},
		{"get", `{"id":true,"q":1.10}`, "GET /items/true?q=1.10"},
		{"get", `{"id":"a b+c","q":"a b+c"}`, "GET /items/a%20b%2Bc?q=a%20b%2Bc"},
		{"get", `{"id":"a/b"}`, "GET /items/a%2Fb"},
		{"get", `{"id":"%2e%2e%2fadmin"}`, "GET /items/%252e%252e%252fadmin"},
		{"get", `{"id":"1?admin=1#x","q":"1&admin=1#x"}`, "GET /items/1%3Fadmin%3D1%23x?q=1%26admin%3D1%23x"},
		{"get", `{"id":"//me@other.example"}`, "GET /items/%2F%2Fme%40other.example"},
		{"get", `{"id":"é\r\nHost: x\u0000"}`, "GET /items/%C3%A9%0D%0AHost%3A%20x%00"},
		{"get", `{"id":"v1..2","q":["../a",2]}`, "GET /items/v1..2?q=..%2Fa&q=2"},
		{"get", `{"id":1,"q":null}`, "GET /items/1"},
		{"pair", `{"a":"{b}","b":"{a}"}`, "GET /%7Bb%7D/%7Ba%7D"},
		{"search", `{"x&tenant":"b","method":"DELETE"}`, "GET /search?method=DELETE&tenant=acme&x%26tenant=b"},
		{"post", `{"id":1,"q":[9007199254740993,1.10]}`, `POST /items/1 {"q":[9007199254740993,1.10]}`},
		{"delete", `{"id":1,"q":"a"}`, "DELETE /items/1?q=a"},
		{"file", `{"name":"a\",\"owner\":\"b"}`, `POST /files?tenant=acme {"name":"a\",\"owner\":\"b","owner":"acme"}`},
	} {
		f.run("succeeded", c.tool, c.arguments)
		api.want(t, c.want)
	}
}

func TestFormsAndStyles(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Content-Type")) })
	const input = "input: { type: object, properties: { a: { additionalProperties: true }, ids: {}, deep: { additionalProperties: true }, dry: {} } }"
	f := startTools(t, fmt.Sprintf("url: %q", api.URL),
		"form: { use: api.request, with: { method: POST, path: /f, form: true, body: { by: gate }, in_query: [dry], styles: { deep: brackets, ids: commas } }, "+input+" }",
		"json: { use: api.request, effect: reversible, with: { method: PATCH, path: /j, in_query: [deep], styles: { deep: brackets } }, "+input+" }")
	held := f.agent.Expect("held", "form", `{"a":["x&by=me","é"],"ids":[9007199254740993,2],"deep":{"z":[{"n":1.10},null,"b"],"e":{}},"dry":true}`)
	detail, err := f.As("alice").Detail(t.Context(), held.ID)
	if gatetest.Check(t, err); !strings.Contains(fmt.Sprint(detail.Lines), "9007199254740993,2") {
		t.Errorf("the signer reads %v", detail.Lines)
	}
	if got := f.Sign("succeeded", "alice", held.ID)[0].Result; string(got) != `"application/x-www-form-urlencoded"` {
		t.Errorf("it was sent as %s", got)
	}
	api.want(t, "POST /f?dry=true a=x%26by%3Dme&a=%C3%A9&by=gate&deep%5Bz%5D%5B0%5D%5Bn%5D=1.10&deep%5Bz%5D%5B2%5D=b&ids=9007199254740993%2C2")
	f.run("succeeded", "json", `{"a":{"b":1},"deep":{"b":1}}`)
	api.want(t, `PATCH /j?deep%5Bb%5D=1 {"a":{"b":1}}`)
	for arguments, want := range map[string]string{
		`{"a":{"b":1}}`: "must be text", `{"ids":["1,2"]}`: "comma", `{"deep":{"a][b":1}}`: "bracket", `{"deep":{"":1}}`: "bracket",
		`{"deep":{"` + strings.Repeat("n", 400_000) + `":[` + strings.Repeat("[],", 100_000) + `1]}}`: "limit",
	} {
		f.run("denied invalid_argument "+want, "form", arguments)
	}
	api.want(t)
}

func TestBasePathKeepsArgumentsEscaped(t *testing.T) {
	t.Parallel()
	api := serve(t, nil)
	for base, want := range map[string]string{"/v2/": "/v2", "/my api": "/my%20api", "/données": "/donn%C3%A9es"} {
		start(t, api.URL+base).run("succeeded", "get", `{"id":"1/delete"}`)
		api.want(t, "GET "+want+"/items/1%2Fdelete")
	}
}

func TestArgumentsThatWouldChangeTheRequestAreDenied(t *testing.T) {
	t.Parallel()
	api := serve(t, nil)
	f := start(t, api.URL)
	for _, id := range []string{`""`, `"."`, `".."`, `"/"`, `"../admin"`, `"a/../../admin"`, `"..\\admin"`, `"..;/admin"`, `null`, `[1]`, `{}`} {
		f.run("denied invalid_argument id: goes into the", "get", `{"id":`+id+`}`)
	}
	for _, c := range []struct{ tool, arguments, want string }{
		{"get", `{"id":1,"q":[[1]]}`, `invalid_argument "q"`},
		{"get", `{"id":1,"url":"https://other.example"}`, "unexpected_field url"},
		{"get", `{"id":"` + strings.Repeat("é", 2000) + `"}`, "invalid_argument 8192"},
		{"search", `{"tenant":"other"}`, "invalid_argument fixed"},
		{"search", `{"TENANT":"other"}`, "invalid_argument fixed"},
		{"file", `{"owner":null}`, "invalid_argument fixed"},
		{"file", `{"Owner":"other"}`, "invalid_argument fixed"},
		{"search", `{"tenant[]":"other"}`, "invalid_argument fixed"},
		{"search", `{"` + strings.Repeat("n", 400_000) + `":[` + strings.Repeat("1,", 200_000) + `1]}`, "invalid_argument 8192"},
		{"file", `{"tenant":"other"}`, "invalid_argument fixed"},
	} {
		f.run("denied "+c.want, c.tool, c.arguments)
	}
	api.want(t)
}

func TestFixedHeadersAreSent(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["X-Tenant"], r.Header["Authorization"])
	})
	// The agent's own token, which it sent to the gate, must stop there.
	if got := start(t, api.URL).run("succeeded", "search", `{"X-Tenant":"other"}`); string(got.Result) != `"[acme] []"` {
		t.Errorf("the upstream saw %s", got.Result)
	}
}

func TestUndeclaredEffectWaitsForASignature(t *testing.T) {
	t.Parallel()
	api := serve(t, nil)
	f := start(t, api.URL)
	held := f.agent.Expect("held signature_required", "signed", `{"id":"a b","agent_note":"it is only a GET"}`)
	api.want(t)
	detail, err := f.As("alice").Detail(t.Context(), held.ID)
	gatetest.Check(t, err)
	if want := []client.Line{{Label: "method", Value: "GET"}, {Label: "url", Value: api.URL + "/items/a%20b"}}; !slices.Equal(detail.Lines, want) {
		t.Errorf("the signer reads %v; want %v", detail.Lines, want)
	}
	f.Sign("succeeded", "alice", held.ID)
	api.want(t, "GET /items/a%20b")
}

func TestUnsafeConfigurationDoesNotLoad(t *testing.T) {
	good := new(gatetest.Keys).Fill(fmt.Sprintf(configuration, `url: "https://api.example"`))
	for _, c := range []struct{ from, to, want string }{
		{"https://api.example", "http://api.example", "use https"},
		{"type: http", "type: http, bearer: hunter2", "bearer"},
		{"type: http", "type: http, headers: { Host: { env: HOST } }", "not a header that can be set"},
		{"type: http", "type: http, timeout: 0s", "above zero"},
		{`path: "/{a}/{b}"`, `path: "{a}/{b}"`, "write a path"},
		{"path: /search", `path: "/search?all=1"`, "write a path"},
		{"method: DELETE", "method: CONNECT", "name the method"},
		{"required: [a, b]", "required: [a]", "{b} must be a required argument"},
		{"X-Tenant: acme", "Authorization: hunter2", "credentials go on the connector"},
		{"method: POST, path: /files", "method: GET, path: /files", "has no body"},
		{`path: "/{a}/{b}"`, `path: "/{a}/{b}", query: { A: 1 }`, "has a fixed value"},
		{"type: http", `type: http, oauth: { token_url: "http://login.example", client_id: a, client_secret: { env: S } }`, "use https"},
		{"type: http", `type: http, oauth: { token_url: "https://login.example", client_id: a, client_secret: hunter2 }`, "never a value"},
		{"type: http", "type: http, bearer: { env: A }, headers: { authorization: { env: B } }", "keep one"},
		{"path: /search", "path: /search, form: true", "has no body"},
		{"method: PUT", "method: PUT, in_query: [p]", "no such argument"},
		{"method: PUT", "method: PUT, styles: { p: commas }", "no such argument"},
		{"method: PUT", "method: PUT, styles: { q: pipes }", "write brackets"},
		{"body: { owner: acme }", "form: true, body: { owner: { id: 1 } }", "must be text"},
		{"path: /files", "path: /files, idempotency: { header: K, remember_for: 1h }", "unknown key"},
		{"path: /files", "path: /files, idempotency: { remembered_for: 1h }", "name the header"},
		{"path: /search", "path: /search, idempotency: { header: x-tenant }", "another value"},
		{"path: /files", "path: /files, lookup: { path: /latest, field: s, succeeded: ok }", "must name its request"},
		{"path: /files", `path: /files, lookup: { path: "/{idempotency_key}", field: s, succeeded: ok }`, "needs idempotency"},
		{"method: PUT", `method: PUT, lookup: { path: "/{q}", field: s, succeeded: ok }`, "{q} must be a required argument"},
		{"method: PUT", `method: PUT, lookup: { path: "/{id}", succeeded: ok }`, "write a field"},
		{"method: PUT", `method: PUT, lookup: { path: "/{id}", field: s, succeeded: ok, failed: ok }`, "listed once"},
		{"path: /files", `path: /files, result: { redact: ["$.email"] }`, "write a field"},
		{"path: /files", "path: /files, result: { redact: [users.0.email] }", "take no index"},
		{"path: /files", "path: /files, result: { pick: [] }", "list the fields"},
	} {
		_, err := config.Parse([]byte(strings.Replace(good, c.from, c.to, 1)), t.TempDir(), app.Kinds)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v; want %q", c.to, err, c.want)
		}
	}
}
