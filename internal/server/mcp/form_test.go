package mcp_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

var varying = regexp.MustCompile(`[0-9a-z]{26}|\d{4}-\d\d-\d\dT[\d:.]+Z`)

func normal(t *testing.T, r *reply) string {
	t.Helper()
	body := jsontext.Value(varying.ReplaceAllString(r.body, "_"))
	gatetest.Check(t, body.Canonicalize())
	return http.StatusText(r.status) + string(body)
}

// The first call of a form goes through the SDK, and the second does not.
func TestRepeatedFormGetsTheAnswerOfTheSDK(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		held := call(version, "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A1"))
		same := func(p post) {
			t.Helper()
			if first, second := normal(t, f.send(t, p)), normal(t, f.send(t, p)); first != second {
				t.Errorf("the SDK answers\n%s\nand the gate\n%s", first, second)
			}
		}
		for _, p := range []post{
			call(version, "echo", `{"text":"<é\u2028>","size":1.50}`).with(`"id":1`, `"id":"a\"b"`), held, call(version, "nothing", `{}`), call(version, "action_status", `{"id":"x"}`),
			held.with("META", `"_meta":{"io.modelcontextprotocol/protocolVersion":"`+newest+`","io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}},`),
		} {
			same(p)
		}
		f.AroundCommit(func(func() error) error { return gatetest.ErrDisk })
		same(call(version, "list_invoices", `{}`))
	})
}

func TestAcceptedFormLetsNoOtherThrough(t *testing.T) {
	t.Parallel()
	f := start(t)
	good := call(newest, "echo", `{}`)
	f.send(t, good).says(t, false, "")
	meta := func(members string) post { return good.with("META", `"_meta":{`+members+`},`) }
	const version, capabilities = `"io.modelcontextprotocol/protocolVersion":"` + newest + `"`, `"io.modelcontextprotocol/clientCapabilities":`
	for name, p := range map[string]post{
		"another JSON-RPC":     good.with(`"2.0"`, `"1.0"`),
		"no id":                good.with(`"id":1,`, `"other":1,`),
		"an id that is a list": good.with(`"id":1`, `"id":[1]`),
		"no capabilities":      meta(version),
		"wrong capabilities":   meta(version + "," + capabilities + `"all"`),
		"wrong client":         meta(version + "," + capabilities + `{},"io.modelcontextprotocol/clientInfo":"me"`),
		"another version":      meta(`"io.modelcontextprotocol/protocolVersion":"2025-11-25",` + capabilities + `{}`),
		"another name":         {version: newest, method: good.method, name: "pay", body: good.body},
		"another method":       {version: newest, method: "tools/list", name: good.name, body: good.body},
		"another type":         {version: newest, method: good.method, name: good.name, body: good.body, contentType: "text/plain"},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				f.denied(t, p, "malformed_request")
			}
		})
	}
}
