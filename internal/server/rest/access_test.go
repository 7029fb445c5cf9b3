package rest_test

import (
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// lineFor returns a request for a pattern that names real things.
func lineFor(pattern, action, task string) string {
	return strings.NewReplacer("actions/{id}", "actions/"+action, "tasks/{id}", "tasks/"+task, "tools/{name}", "tools/post", "lists/{name}", "lists/payees", "people/{name}", "people/alice").Replace(pattern)
}

func admits(operation *openapi3.Operation, kind string) bool {
	return slices.ContainsFunc(*operation.Security, func(r openapi3.SecurityRequirement) bool {
		_, listed := r[kind]
		return listed
	})
}

// onlyDecides reports whether a route answers in another contract's words. Package pep tests whom those turn away.
func onlyDecides(operation *openapi3.Operation) bool {
	return slices.Contains(operation.Tags, "decisions")
}

func TestOnlyTheDocumentedCallersGetIn(t *testing.T) {
	t.Parallel()
	f := start(t)
	agent := f.Agent("payables")
	held := hold(agent, "A-1")
	bodies := map[string]string{"POST /v1/signatures": f.signature(t, held), "POST /v1/tasks": `{"role":"payables"}`, "POST /v1/mentions": `{"text":"Northwind"}`}
	tokens := map[string]string{"agent": agent.Grant.Token, "workload": f.token(t, "nightly"), "person": f.token(t, "alice")}
	for pattern, operation := range operations(t) {
		for kind, token := range tokens {
			if len(*operation.Security) == 0 || admits(operation, kind) || onlyDecides(operation) {
				continue
			}
			t.Run(kind+" "+pattern, func(t *testing.T) {
				got := f.send(t, token, lineFor(pattern, held, agent.Grant.ID), bodies[pattern]).want(t, 403, "")
				if got.Reason.Code != "not_permitted" {
					t.Errorf("got %s", got.body)
				}
			})
		}
	}
	for _, kind := range []string{"agent", "workload"} {
		f.send(t, tokens[kind], "GET /v1/actions?id="+held, "").want(t, 403, "not_permitted")
		for _, tool := range []string{
			"gate.freeze", "gate.unfreeze", "gate.settle", "gate.list_add.payees", "gate.list_remove.payees",
			"gate.list_import.payees", "gate.apply", "gate.invite", "gate.enrol_key", "gate.revoke_key", "gate.recover",
			"gate.override", "gate.paid_import",
		} {
			f.send(t, tokens[kind], "POST /v1/tools/"+tool, `{}`).want(t, 403, "denied not_permitted")
		}
	}
	f.send(t, tokens["agent"], "GET /v1/actions/"+held, "").want(t, 202, "held")
}

func TestOtherTasksActionsAreNotThere(t *testing.T) {
	t.Parallel()
	f := start(t)
	owner := f.Agent("payables")
	path := "/v1/actions/" + hold(owner, "A-1")
	for name, token := range map[string]string{
		"another role":     f.Agent("reader").Grant.Token,
		"another starter":  f.AgentOf("weekly", client.TaskRequest{Role: "payables"}).Grant.Token,
		"other bindings":   f.AgentOf("nightly", client.TaskRequest{Role: "payables", Bindings: map[string]string{"week": "2"}}).Grant.Token,
		"another workload": f.token(t, "weekly"),
	} {
		t.Run(name, func(t *testing.T) {
			f.send(t, token, "GET "+path, "").want(t, 404, "not_found")
			f.send(t, token, "DELETE "+path, "").want(t, 404, "not_found")
		})
	}
	f.send(t, f.token(t, "bob"), "DELETE "+path, "").want(t, 403, "not_permitted")
	f.send(t, f.Agent("payables").Grant.Token, "GET "+path, "").want(t, 202, "held")
}

func TestDeadTokensOpenNothing(t *testing.T) {
	t.Parallel()
	f := start(t)
	expired, expiredPerson := f.Agent("payables"), f.token(t, "alice")
	held := hold(expired, "A-1")
	f.Advance(16 * time.Minute)
	revoked := f.Agent("payables").Grant
	_, err := f.As("alice").RevokeTask(t.Context(), revoked.ID)
	gatetest.Check(t, err)
	good := f.token(t, "alice")
	for name, authorization := range map[string]string{
		"none":           "",
		"nonsense":       "Bearer nonsense",
		"wrong scheme":   "Basic " + good,
		"unsigned":       "Bearer " + good[:strings.LastIndexByte(good, '.')+1],
		"another gate's": "Bearer " + start(t).token(t, "alice"),
		"expired":        "Bearer " + expired.Grant.Token,
		"expired person": "Bearer " + expiredPerson,
		"revoked":        "Bearer " + revoked.Token,
	} {
		for pattern, operation := range operations(t) {
			if len(*operation.Security) == 0 {
				continue
			}
			got := f.send(t, "", lineFor(pattern, held, revoked.ID), `{}`, header("Authorization", authorization))
			if got.status != http.StatusUnauthorized || !onlyDecides(operation) && got.Reason.Code != "unauthenticated" || got.header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s, %s: got %d %s", name, pattern, got.status, got.body)
			}
		}
	}
	if n := f.posts.Load(); n != 0 {
		t.Errorf("the upstream had %d requests", n)
	}
}

func TestHostAndOriginOnEveryRoute(t *testing.T) {
	t.Parallel()
	f := start(t)
	agent := f.Agent("payables")
	held, size := hold(agent, "A-1"), f.logSize(t)
	for pattern := range operations(t) {
		t.Run(pattern, func(t *testing.T) {
			line := lineFor(pattern, held, agent.Grant.ID)
			f.send(t, agent.Grant.Token, line, `{}`, host("other.example")).want(t, 403, "not_permitted Host")
			f.send(t, agent.Grant.Token, line, `{}`, header("Origin", "https://other.example")).want(t, 403, "not_permitted origins")
		})
	}
	if now := f.logSize(t); now != size {
		t.Errorf("the log grew from %d to %d entries", size, now)
	}
}

func TestStrangersCostNoDisk(t *testing.T) {
	t.Parallel()
	f := start(t)
	agent := f.Agent("payables")
	held := hold(agent, "A-1")
	fileSizes := func() map[string]int64 {
		sizes := map[string]int64{}
		gatetest.Check(t, filepath.Walk(f.Dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				sizes[path] = info.Size()
			}
			return err
		}))
		return sizes
	}
	entries, files := f.logSize(t), fileSizes()
	for pattern := range operations(t) {
		for _, token := range []string{"", "nonsense"} {
			for _, body := range []string{`{}`, `{`, `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, f.signIn(t, "mallory", f.host(), f.challenge(t))} {
				f.send(t, token, lineFor(pattern, held, agent.Grant.ID), body)
			}
		}
	}
	if now := fileSizes(); !maps.Equal(now, files) {
		t.Errorf("the files went from %v to %v", files, now)
	}
	if now := f.logSize(t); now != entries {
		t.Errorf("the log grew from %d to %d entries", entries, now)
	}
}
