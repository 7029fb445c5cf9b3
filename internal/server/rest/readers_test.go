package rest_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/rest"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// Each route is tried, whenever it was added: a GET must answer, and nothing else may change anything.
func TestAReaderSeesEverythingAndChangesNothing(t *testing.T) {
	t.Parallel()
	f := start(t, "lists:", "audit: { readers: [dave] }\nlists:")
	agent := f.Agent("payables")
	held, sent := hold(agent, "A-1"), hold(agent, "B-2")
	f.Sign("submitted", "alice", sent)
	runs, err := f.Core().Runs(t.Context(), principal(t, f, "alice"), "", 1)
	gatetest.Check(t, err)
	token, size := f.token(t, "dave"), f.Core().View().Size
	approval := encode(t, f.Signature("dave", f.Statement("dave", held), held))
	bodies := map[string]string{"POST /v1/signatures": approval, "POST /v1/tasks": `{"role":"payables"}`, "POST /v1/mentions": `{"text":"Northwind"}`}
	// The rest of what is not a GET is refused.
	answers := map[string]int{
		"GET /v1/actions/{id}": http.StatusAccepted, "POST /v1/mentions": http.StatusOK, "GET /v1/runs/{run}/file": http.StatusForbidden, "GET /v1/actions/{id}/source": http.StatusNotFound,
	}
	// These sign in, only work out an answer, or are read by the export below.
	apart := []string{"/v1/", "POST /v1/sessions", "POST /oauth/token", "POST /v1/replays", "GET /v1/log/tile/{path...}", "GET /v1/log/entries"}
	for pattern := range rest.Routes(f.Core()) {
		if slices.Contains(apart, pattern) {
			continue
		}
		want, special := answers[pattern]
		if !special && strings.HasPrefix(pattern, "GET ") {
			want = http.StatusOK
		} else if !special {
			want = http.StatusForbidden
		}
		if got := f.Send(token, strings.ReplaceAll(lineFor(pattern, held, agent.Grant.ID), "{run}", runs[0].ID), bodies[pattern]); got.Status != want {
			t.Errorf("%s answered %d %.200s; want %d", pattern, got.Status, got.Body, want)
		}
	}
	for name, tool := range f.Core().View().Config.Tools {
		arguments, ownKeys := map[string]string{"gate.invite": `{"person":"alice"}`, "gate.revoke_key": `{"key":"` + principal(t, f, "alice").Key + `"}`}[name]
		if !ownKeys {
			arguments = "{}"
		}
		f.Send(token, "POST /v1/tools/"+tool.Name, arguments).Want(t, http.StatusForbidden, "not_permitted")
	}
	refusal := f.Statement("dave", held)
	refusal.Decision = signature.Refuse
	f.Send(token, "POST /v1/signatures", encode(t, f.Signature("dave", refusal, held))).Want(t, http.StatusForbidden)
	dir, _ := f.Export("dave")
	if files, err := os.ReadDir(dir); len(files) == 0 || len(f.Outbox()) != 1 {
		t.Errorf("the export has %v (%v), and the outbox %d files", files, err, len(f.Outbox()))
	}
	for index := size; index < f.Core().View().Size; index++ {
		e, err := f.Core().EntryAt(t.Context(), principal(t, f, "alice"), index)
		if gatetest.Check(t, err); e.Facts.Rejected == nil && (e.Facts.Proposed == nil || e.Facts.Proposed.State != "denied") {
			t.Errorf("entry %d is more than a refused attempt: %s", index, encode(t, e.Facts))
		}
	}
}

func principal(t *testing.T, f *fixture, key string) state.Principal {
	caller, err := f.Core().Authenticate(f.token(t, key))
	gatetest.Check(t, err)
	who, err := f.Core().Admit(t.Context(), caller)
	gatetest.Check(t, err)
	return who
}
